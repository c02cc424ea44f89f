"""A one-stage detector for real time."""

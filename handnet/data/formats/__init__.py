"""A reader for each way of storing labels. It reads no image, and judges no class."""

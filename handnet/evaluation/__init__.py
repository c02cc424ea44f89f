"""Scoring detections, and showing them."""

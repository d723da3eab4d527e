"""Frames and connections past the limits, while an honest agent goes on working."""

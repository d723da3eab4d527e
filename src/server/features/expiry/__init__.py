"""Erases the stored conversations of coding agents once they are 90 days old."""

"""Concurrent histories, checked for an order that one plain graph would explain."""

"""Rounds of `kill -9` under load."""

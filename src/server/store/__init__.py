"""Durability: the event log, checkpoints, and which graphs are in memory."""

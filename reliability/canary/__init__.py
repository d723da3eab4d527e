"""Unique words in one agent's private graphs, and another agent that tries to come by them."""

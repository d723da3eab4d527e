"""Conversations between agents, and the records that they leave."""

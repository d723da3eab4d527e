"""Asks each shard its part of a search or a context, and puts the answers together."""

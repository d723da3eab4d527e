"""The shard map, moving graphs, and mirrors."""

"""What runs in an embedding worker. The daemon imports none of it."""

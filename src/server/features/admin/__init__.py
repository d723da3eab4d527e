"""Status, checkpoints, shutdown, and operations on the caller's own connection."""

"""History and erasure."""

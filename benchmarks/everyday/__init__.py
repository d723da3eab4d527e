"""A benchmark of everyday questions about one user's year."""

"""Text to vectors, in a worker process."""

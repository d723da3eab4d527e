"""Waiting, sharing the event loop, and work in threads and child processes."""

"""The public API, written once for async and blocking callers."""

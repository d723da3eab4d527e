"""The index process: a copy of the searched graphs, and all that is computed from it."""

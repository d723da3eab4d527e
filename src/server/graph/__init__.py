"""The graph in memory: planning, applying, listing and snapshots. It does no I/O."""

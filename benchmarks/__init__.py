"""Benchmarks of Epigraph, alone and beside its peers."""

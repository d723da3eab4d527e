"""Tools for those who work on Epigraph. They are not installed with it."""

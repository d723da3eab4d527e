"""The graph in memory, and the operations on its nodes and edges."""

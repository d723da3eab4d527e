"""Reads files into a graph as documents and passages, and keeps the two in step."""

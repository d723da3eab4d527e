"""Reads files into a graph as documents and passages, and keeps the two in step."""

from ...shared.install import require_full_package

require_full_package("reading documents")

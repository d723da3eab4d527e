"""Imports every module that holds handlers, which is what registers them."""
# ruff: noqa: F401

from . import catalog, feeds, service
from .channels import inbox, membership, messages, records
from .compute import traversal
from .directory import operations
from .graph import batches, reads, writes

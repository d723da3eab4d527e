"""Imports every module that holds handlers, which is what registers them."""
# ruff: noqa: F401

from . import catalog, feeds, service
from .channels import closing, inbox, membership, messages, records
from .compute import operations as compute
from .compute import traversal
from .directory import operations as directory
from .epistemic import ledger
from .graph import batches, forgetting, reads, reconcile, scanning, writes
from .history import erasure, replacing, revisions, travel
from .intent import operations as intent
from .search import operations as search
from .shards import operations as shards
from .taxonomy import operations as taxonomy

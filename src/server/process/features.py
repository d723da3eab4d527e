"""Imports every module that holds handlers, which is what registers them."""
# ruff: noqa: F401

from ..features.admin import operations as service
from ..features.channels import closing, inbox, membership, messages, records
from ..features.compute import operations as compute
from ..features.compute import traversal
from ..features.directory import grants as catalog
from ..features.directory import operations as directory
from ..features.elements import batches, forgetting, reads, reconcile, scanning, writes
from ..features.elements import superseding as replacing
from ..features.feeds import ledger
from ..features.feeds import operations as feeds
from ..features.history import erasure, revisions, travel
from ..features.intent import operations as intent
from ..features.search import operations as search
from ..features.shards import operations as shards
from ..features.taxonomy import operations as taxonomy

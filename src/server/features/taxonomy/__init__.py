"""Taxonomies of intents: the tree, the ledger, and the caches that spare a model."""

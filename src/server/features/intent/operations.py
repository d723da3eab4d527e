"""Imports the modules that hold the intent graph's handlers."""

from . import events, listings, plans, projections, work  # noqa: F401

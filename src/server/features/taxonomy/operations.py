"""Imports the modules that hold the taxonomy's handlers."""

from . import adopting, classifying, deciding, listings, shaping  # noqa: F401

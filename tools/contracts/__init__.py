"""Generates the contract package and docs/operations.md from the code."""

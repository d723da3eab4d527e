"""Generates the contract package from the code."""

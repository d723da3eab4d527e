"""Generates the contract package and its reference page from the code."""

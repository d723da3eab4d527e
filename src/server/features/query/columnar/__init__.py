"""Runs the first operators of a plan on whole columns, with NumPy.

It gives the same rows as the engine, and leaves to the engine whatever it cannot do exactly.
"""

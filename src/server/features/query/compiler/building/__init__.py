"""Builds the syntax tree from the parser's tree.

Each method of a builder is named after a rule of the grammar, and takes that rule's children.
"""

"""Splits source code at its definitions, with tree-sitter's grammars."""

import re
from collections.abc import Iterator
from functools import cache
from importlib import import_module
from itertools import pairwise

from tree_sitter import Language, Node, Parser

from .passages import MAX_HEADING_CHARS, PASSAGE_CHARS, Document, Passage, split

_FUNCTION = re.compile(r"(?:^|_)(?:function|method|constructor)(?:$|_(?:def|decl|item|expr))")
_CONTAINER = re.compile(
    r"(?:^|_)(?:class|struct|union|enum|interface|trait|impl|record|mod|module|namespace)"
    r"(?:$|_(?:definition|declaration|item|specifier))|^type_(?:spec|definition|alias_decl|item)"
)
# These only add something to the definition inside them, such as a decorator or `export`.
_WRAPPER = re.compile(
    r"decorated_definition|export_statement|template_declaration|type_declaration"
    r"|lexical_declaration|variable_declaration"
)
# These hold definitions but have no name of their own.
_TRANSPARENT = re.compile(r"preproc_(?:if|ifdef|else|elif)|linkage_specification|declaration_list")
_PREAMBLE = re.compile(r"comment|attribute_item|decorator")
_MAX_DEPTH = 8


def read_code(grammar: str, text: str) -> Document:
    """Returns a passage for each definition, or several for a long one, and for what lies between.

    `grammar` is `module:function`. A class that is too long for one passage is split at its
    methods. A definition's comments and decorators stay with it.
    """
    root = Parser(_language(grammar)).parse(text.encode()).root_node
    lines = text.split("\n")
    headings = dict([(0, ""), *_boundaries(root, [], 0)])  # a later one on the same line wins
    passages = [
        Passage(piece.text, headings[start], piece.line)
        for start, end in pairwise([*sorted(headings), len(lines)])
        for piece in split("\n".join(lines[start:end]), start + 1)
        if any(map(str.isalnum, piece.text))  # and not just the brace that closes a class
    ]
    return Document(passages)


@cache
def _language(grammar: str) -> Language:
    module, _, function = grammar.partition(":")
    return Language(getattr(import_module(f"tree_sitter_{module}"), function or "language")())


def _boundaries(parent: Node, path: list[str], depth: int) -> Iterator[tuple[int, str]]:
    """Yields the line at which each section below `parent` starts, and the section's heading."""
    preamble_start, last_row = None, -2
    for node in parent.named_children if depth < _MAX_DEPTH else ():
        first_row = node.start_point[0]
        if preamble_start is None or first_row > last_row + 1:
            preamble_start = first_row
        is_trailing = first_row == last_row  # such as a comment at the end of a line of code
        last_row = node.end_point[0] - (node.end_point[1] == 0)
        if _PREAMBLE.search(node.type) and not is_trailing:
            continue
        start, preamble_start = preamble_start, None
        if _TRANSPARENT.fullmatch(node.type):
            yield from _boundaries(node, path, depth + 1)
        elif (definition := _definition(node)) and (name := _name(definition)):
            yield start, " > ".join([*path, name])
            body = definition.child_by_field_name("body")
            is_long = node.end_byte - node.start_byte > PASSAGE_CHARS
            if body and is_long and _CONTAINER.search(definition.type):
                yield from _boundaries(body, [*path, name], depth + 1)
            yield last_row + 1, " > ".join(path)


def _definition(node: Node) -> Node | None:
    """Returns the function, class or type that a statement defines, if it defines one."""
    if node.type == "variable_declarator":  # as in `const add = (a, b) => a + b`
        value = node.child_by_field_name("value")
        return node if value and _FUNCTION.search(value.type) else None
    if _WRAPPER.fullmatch(node.type):
        return next(filter(None, map(_definition, node.named_children)), None)
    return node if _FUNCTION.search(node.type) or _CONTAINER.search(node.type) else None


def _name(definition: Node) -> str:
    node = definition
    while inner := node.child_by_field_name("declarator"):  # C nests a name in its declarators
        node = inner
    if node is definition:
        found = node.child_by_field_name("name") or node.child_by_field_name("type")
        if not found:
            return ""
        node = found
    return " ".join((node.text or b"").decode().split())[:MAX_HEADING_CHARS]

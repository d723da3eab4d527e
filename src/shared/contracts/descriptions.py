"""Reads the description of each field, which is the docstring on the line below it.

Python does not keep those docstrings, so they are parsed from the source. That takes a few
milliseconds for a module, so callers do it only when they show help or build a schema.
"""

import ast
import inspect
import sys
from functools import cache
from itertools import pairwise

# Fields that mean the same wherever they appear. A field's own docstring overrides these.
_COMMON = {
    "graph": "The graph's name, such as `agent:coder`.",
    "cause": "Why the change is made. The graph's history keeps it.",
    "limit": "The most items to return.",
    "cursor": "The cursor of the previous page, to get the next one.",
    "extensions": "Optional data. A receiver ignores the keys that it does not know.",
}


def field_descriptions(cls: type) -> dict[str, str]:
    """Returns the descriptions of a class's fields by name, those of its bases included.

    A class that mirrors another, as a JSON body mirrors its operation, names it in `declaration`
    and gets its descriptions too.
    """
    mirrored = getattr(cls, "declaration", None)
    descriptions = field_descriptions(mirrored) if mirrored else dict(_COMMON)
    for ancestor in reversed(cls.__mro__):
        descriptions |= _descriptions_in(ancestor.__module__).get(ancestor.__name__, {})
    return descriptions


def description_of(declared: object) -> str:
    """Returns the docstring of a class or a function as one line. It is not inherited."""
    return _one_line(getattr(declared, "__doc__", None) or "")


@cache
def _descriptions_in(module: str) -> dict[str, dict[str, str]]:
    """Returns the field descriptions of each class at the top level of one of our modules."""
    if not module.startswith("epigraph."):
        return {}
    tree = ast.parse(inspect.getsource(sys.modules[module]))
    return {
        node.name: {
            field.target.id: _one_line(str(below.value.value))
            for field, below in pairwise(node.body)
            if isinstance(field, ast.AnnAssign) and isinstance(field.target, ast.Name)
            if isinstance(below, ast.Expr) and isinstance(below.value, ast.Constant)
        }
        for node in tree.body
        if isinstance(node, ast.ClassDef)
    }


def _one_line(text: str) -> str:
    return " ".join(text.split())

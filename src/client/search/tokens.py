"""Counting tokens."""

import os
from bisect import bisect_right
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path

from ...shared.errors import InvalidRequest
from ...shared.model_files import fetch

Count = Callable[[str], int]
Tokenizer = str | os.PathLike[str] | Count | None
"""A model on the Hugging Face Hub, a tokenizer.json or its folder, or a function that counts."""

BYTES = "utf-8 bytes"
"""The default. Each token of a byte-level tokenizer stands for one byte or more, so none of them
can count more than this does, and it needs no data."""


def counter(tokenizer: Tokenizer) -> tuple[str, Count]:
    """With its name."""
    if tokenizer is None:
        return BYTES, lambda text: len(text.encode())
    if callable(tokenizer):
        return getattr(tokenizer, "__name__", "the caller's"), tokenizer
    return os.fspath(tokenizer), _load(os.fspath(tokenizer))


def most_that_fit(below: int, budget: int, tokens_of: Callable[[int], int]) -> int | None:
    """A number of parts that is within the budget, and as large as bisection finds.

    More text is not always more tokens, so the answer is counted before it is given.
    """
    bound = bisect_right(range(below), budget, key=tokens_of)
    return next((parts for parts in reversed(range(bound)) if tokens_of(parts) <= budget), None)


@lru_cache(4)
def _load(name: str) -> Count:
    import tokenizers

    path = Path(name).absolute()
    try:
        if not path.is_file():
            path = fetch(str(path) if path.is_dir() else name, "tokenizer.json")
        loaded = tokenizers.Tokenizer.from_file(path)
        loaded.truncation = loaded.padding = None  # either would falsify the count
        encode = loaded.compile().encode
    except Exception as error:  # the hub's errors have no common base
        raise InvalidRequest(f"cannot load the tokenizer {name!r}: {error}") from None
    return lambda text: len(encode(text, add_special_tokens=False).ids)

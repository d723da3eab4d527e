"""Counting tokens."""

import os
import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path

from ...shared.errors import InvalidRequest
from ...shared.model_files import fetch, load_tokenizer

Count = Callable[[str], int]
Tokenizer = str | os.PathLike[str] | Count | None
"""A model on the Hugging Face Hub, a tokenizer.json or its folder, or a function that counts."""

GPT2 = "gpt2"
"""The default. The tokenizers of newer models give most texts fewer tokens than it does."""

# No token of GPT-2's goes on past the end of a run of letters or of digits.
_PIECE = re.compile(r"[\W_]*(?:[^\W\d_]+|\d+)|[\W_]+")
_LINE = re.compile(r"[\W_]*+[^\n]*[^\W_]|[\W_]+")  # as far as its last piece goes
_SHORT_LINE_CHARS = 2000
_PIECE_CHARS = 256  # a longer piece is cut, with a token allowed for each cut


def count_tokens(text: str) -> int:
    """As GPT-2 counts them, with no download."""
    return sum(
        (_tokens_in_short_line if len(line) <= _SHORT_LINE_CHARS else _tokens_in_line)(line)
        for line in _LINE.findall(text)
    )


def _tokens_in_line(line: str) -> int:
    total = 0
    for piece in _PIECE.findall(line):
        if len(piece) <= _PIECE_CHARS:
            total += _tokens_in(piece)
        else:
            starts = range(0, len(piece), _PIECE_CHARS)
            total += sum(_tokens_in(piece[at : at + _PIECE_CHARS]) + 1 for at in starts)
    return total


_tokens_in_short_line = lru_cache(512)(_tokens_in_line)  # fitting a budget counts each many times


@lru_cache(8192)
def _tokens_in(piece: str) -> int:
    """The splitter has GPT-2's vocabulary built in, but only tells whether a text fits a size."""
    from semantic_text_splitter import TextSplitter

    # It never splits a lone character. NUL makes a second, and is always a token of its own.
    data = piece.encode(errors="replace")
    text = data.decode() + "\0"

    def fits(tokens: int) -> bool:
        return len(TextSplitter.from_tiktoken_model(GPT2, tokens + 1, trim=False).chunks(text)) == 1

    return 1 if fits(1) else bisect_left(range(len(data)), True, lo=2, key=fits)


def counter(tokenizer: Tokenizer) -> tuple[str, Count]:
    """With its name."""
    if tokenizer is None:
        return GPT2, count_tokens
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
    path = Path(name).absolute()
    try:
        if not path.is_file():
            path = fetch(str(path) if path.is_dir() else name, "tokenizer.json")
        encode = load_tokenizer(path).encode
    except Exception as error:  # the hub's errors have no common base
        raise InvalidRequest(f"cannot load the tokenizer {name!r}: {error}") from None
    return lambda text: len(encode(text, add_special_tokens=False).ids)

"""Counting tokens."""

import math
import os
import re
from bisect import bisect_right
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path

from ...shared.errors import InvalidRequest
from ...shared.model_files import fetch, load_tokenizer

Count = Callable[[str], int]
Tokenizer = str | os.PathLike[str] | Count | None
"""A model on the Hugging Face Hub, a tokenizer.json or its folder, or a function that counts."""

ESTIMATE = "estimate of GPT-2"

# After each letter, the letters that follow it often in English.
_FOLLOWERS = """
    a:b-ik-npr-y b:aeiloruy c:acehiklortu d:adegiorsu e:ac-gil-tv-y f:aefilortuy g:aehinors
    h:aeinot i:a-gk-pr-tv j:eo k:eins l:adeilopstuy m:abdeimopsuy n:ac-giklnos-vy o:a-ik-pr-w
    p:aehilopr-uy q:u r:acdegikmnor-vy s:acehikopstuy t:acehilor-uwy u:a-egilmnpr-t v:aei
    w:aehinor x:pt y:eiost z:z
"""
_PUNCTUATION = r"[!-/:-@\[-`{-~]"
_SCRIPT_COSTS = {
    "\x80-\u024f": 2.54,  # an accented Latin letter also breaks its word
    "\u0370-\u06ff": 1.54,  # Greek, Cyrillic, Hebrew and Arabic
    "\u0900-\u0e7f": 2.16,  # Indic scripts and Thai
    "\u3001\u3002\u3040-\u30ff": 1.12,  # kana and the ideographic comma and full stop
    "\u4e00-\u9fff": 2.51,  # Han
    "\uac00-\ud7af": 3.17,  # Hangul
}
# What each match adds. The costs are fitted so that the sum is about 15% above GPT-2's count, on
# chat, manuals, Python, JavaScript, C, JSON and programs' messages in twenty languages.
_COSTS = (
    {
        "[A-Z]?[a-z]+|[A-Z]+(?![a-z])": 1.03,
        "[A-Z]": 0.21,
        "(?<![ a-zA-Z])[a-zA-Z]{4}": 0.43,  # the vocabulary has most words only after a space
        "[a-zA-Z]{5}": 0.19,
        "[a-zA-Z]{8}": 0.19,
        "[a-zA-Z]{11}": 1.24,
        # An English word is mostly one token. Four signs of other words, then one of English:
        "(?:{})(?=[a-z])".format(
            "|".join(f"{it[0]}(?![{it[2:]}])" for it in _FOLLOWERS.split())
        ): 1.02,
        "[b-df-hj-np-tv-xz]{4}": 0.43,
        r"[a-z]{2}[aiou]\b": 1.53,
        r"[a-z]{3}(?:en|em|ie|ung|ar|os|as|an|ir|ur)\b": 3.64,
        r" (?:the|and|of|to|that|is|it|you|for|with|my|was|this|have|are|be|not|what|or)\b": -0.49,
        "[0-9]{1,2}": 0.96,
        r"[\0-\x1f\x7f]| (?!\S)": 1.07,
        _PUNCTUATION: 0.3,
        f"{_PUNCTUATION}+": 0.64,
        r'":"|","|":|\{"|"\}': -0.55,
    }
    | {f"[{script}]": cost for script, cost in _SCRIPT_COSTS.items()}
)
_OTHER_SCRIPTS = rf"[^\0-\x7f{''.join(_SCRIPT_COSTS)}]+"


def estimate_tokens(text: str) -> int:
    """A little more than GPT-2's count, which newer tokenizers stay under. It needs no data."""
    estimate = sum(cost * len(re.findall(pattern, text)) for pattern, cost in _COSTS.items())
    others = "".join(re.findall(_OTHER_SCRIPTS, text))
    return min(math.ceil(estimate) + _size(others), _size(text))


def _size(text: str) -> int:
    """No token is shorter than a byte."""
    return len(text.encode(errors="replace"))


def counter(tokenizer: Tokenizer) -> tuple[str, Count]:
    """With its name."""
    if tokenizer is None:
        return ESTIMATE, estimate_tokens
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

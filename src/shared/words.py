"""Splits text into terms: the form in which words are compared, everywhere in the project.

A term has no letter case and no accents, and an English word is reduced to its stem. A query has
no syntax, so it is split as stored text is.
"""

import re
import unicodedata
from functools import cache

from Stemmer import Stemmer  # type: ignore[import-not-found]

# Patterns are compiled on first use: those with large character classes would slow every start.
_compiled = cache(re.compile)

# Scripts that put no spaces between words: Thai, Lao, Myanmar, Khmer, kana, Han; and Hangul,
# whose words carry their particles.
_UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
    "\U00020000-\U0003134f"
)
# To `re`, the vowel signs of Indic scripts are not letters.
_LETTER = rf"(?:[^\W_{_UNSPACED}]|[\u0900-\u0963\u0966-\u0dff])"
_WORD = rf"{_LETTER}++(?:(?:\+\+|#)(?![^\W\d]))?"
_COMPOUND = rf"(?<!{_LETTER}){_LETTER}++(?:(?:[-_./:@]|\+\+){_LETTER}++)+"
_UNSPACED_RUN = f"[{_UNSPACED}]+"
_EMOJI = "[\U0001f1e6-\U0001f1ff]{2}|[\u2300-\u23ff\u2600-\u27bf\u2b00-\u2bff\U0001f000-\U0001faff]"
_CASE_CHANGE = r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z0-9])(?=[A-Z][a-z]{2})"
_GROUPED_NUMBER = (
    r"(?<![\d.,])\d{1,3}(?:(?:,\d\d)*(?:[,_'\u2019\u066c]\d{3})+(?!\d)|(?:\.\d{3}){2}(?!\.?\d))"
)

# Marks that people leave out when they type, and characters that they cannot see.
_IGNORED = (
    "[\u0300-\u036f"  # accents
    "\u0591-\u05bd\u05bf\u05c1\u05c2\u05c4\u05c5\u05c7"  # Hebrew points
    "\u0610-\u061a\u0640\u064b-\u065f\u0670\u06d6-\u06ed"  # Arabic vowels, hamza and tatweel
    "\xad\u061c\u200c-\u200f\u202a-\u202e\u2060-\u2069\ufeff"  # soft hyphens, joiners, directions
    "\ufe00-\ufe0f\U0001f3fb-\U0001f3ff]"  # emoji's styles and skin tones
)
# Letters that Unicode does not decompose, each with what is typed in its place.
_TYPED_AS = str.maketrans(
    dict(zip("łøıđðħŧŋəœæþ", [*"loiddhtne", "oe", "ae", "th"], strict=True))
    | dict(zip("\u0671\u0649\u06cc\u06a9\u0629", "\u0627\u064a\u064a\u0643\u0647", strict=True))
    | {chr(zero + digit): str(digit) for zero in (0x660, 0x6F0) for digit in range(10)}
)

# The stemmer's cache is turned off, because a purged word could stay in it.
_stem = Stemmer("english", 0).stemWords

_FUNCTION_WORDS = """
    a an the this that these those some any each
    i me my we us our you your he him his she her it its they them their
    what which who whom whose when where why how
    am is are was were be been being do does did have has had will would shall should can could
    of in on at to for from by with about as into and or but if so than then there s t
"""
_STOP_TERMS = frozenset(_stem(_FUNCTION_WORDS.split()))


def terms_of(text: str) -> list[str]:
    """Returns the terms of a text, each as often as it occurs.

    `camelCase` and `src/main.py` give their parts and also the whole. Scripts that have no spaces
    give each character and each pair of characters.
    """
    plain = text.isascii()
    if plain and text.isalnum() and text.islower():
        return _stem([text])  # type: ignore[no-any-return]
    if not plain:
        decomposed = unicodedata.normalize("NFKD", text)
        text = unicodedata.normalize("NFC", _compiled(_IGNORED).sub("", decomposed))
    text = _compiled(_GROUPED_NUMBER).sub(lambda number: re.sub(r"\D", "", number[0]), text)
    words = _compiled(_WORD).findall(text)
    split_words = [*map(_compiled(_CASE_CHANGE).split, words)]
    words += [part for parts in split_words if len(parts) > 1 for part in parts]
    terms: list[str] = _stem([*map(_fold, words)]) + [
        *map(_fold, _compiled(_COMPOUND).findall(text))
    ]
    if not plain:
        terms += _compiled(_EMOJI).findall(text)
        for run in _compiled(_UNSPACED_RUN).findall(text):
            terms += [*run, *map(str.__add__, run, run[1:])]
    return terms


def content_terms(text: str) -> set[str]:
    """Returns the distinct terms of a text, without English function words such as "the"."""
    return {*terms_of(text)} - _STOP_TERMS


def query_terms(query: str) -> list[str]:
    """Returns a query's distinct terms. Function words count only if it has no other words."""
    terms = list(dict.fromkeys(terms_of(query)))
    return [term for term in terms if term not in _STOP_TERMS] or terms


def _fold(word: str) -> str:
    return word.lower() if word.isascii() else word.casefold().translate(_TYPED_AS)

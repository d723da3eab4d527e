"""Text to the terms that keywords match. A query has no syntax: it is cut as stored text is."""

import re
import unicodedata

from Stemmer import Stemmer  # type: ignore[import-not-found]

# Scripts that put no spaces between words: Thai, Lao, Myanmar, Khmer, kana, Han; and Hangul,
# whose words carry their particles.
_UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
    "\U00020000-\U0003134f"
)
# To `re`, the vowel signs of Indic scripts are not letters.
_LETTER = rf"(?:[^\W_{_UNSPACED}]|[\u0900-\u0963\u0966-\u0dff])"
_WORD = re.compile(rf"{_LETTER}++(?:(?:\+\+|#)(?![^\W\d]))?")
_COMPOUND = re.compile(rf"(?<!{_LETTER}){_LETTER}++(?:(?:[-_./:@]|\+\+){_LETTER}++)+")
_UNSPACED_RUN = re.compile(f"[{_UNSPACED}]+")
_EMOJI = re.compile(
    "[\U0001f1e6-\U0001f1ff]{2}|[\u2300-\u23ff\u2600-\u27bf\u2b00-\u2bff\U0001f000-\U0001faff]"
)
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z0-9])(?=[A-Z][a-z]{2})")
_GROUPED_NUMBER = re.compile(
    r"(?<![\d.,])\d{1,3}(?:(?:,\d\d)*(?:[,_'\u2019\u066c]\d{3})+(?!\d)|(?:\.\d{3}){2}(?!\.?\d))"
)

# What people leave out when they type, or cannot see.
_IGNORED = re.compile(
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

_stem = Stemmer("english", 0).stemWords  # with no cache, in which a purged word could stay

_FUNCTION_WORDS = """
    a an the this that these those some any each
    i me my we us our you your he him his she her it its they them their
    what which who whom whose when where why how
    am is are was were be been being do does did have has had will would shall should can could
    of in on at to for from by with about as into and or but if so than then there s t
"""
_STOP_TERMS = frozenset(_stem(_FUNCTION_WORDS.split()))


def terms_of(text: str) -> list[str]:
    """Stems; `camelCase` and `src/main.py` whole as well; unspaced scripts in ones and twos."""
    plain = text.isascii()
    if plain and text.isalnum() and text.islower():
        return _stem([text])  # type: ignore[no-any-return]
    if not plain:
        text = unicodedata.normalize("NFC", _IGNORED.sub("", unicodedata.normalize("NFKD", text)))
    text = _GROUPED_NUMBER.sub(lambda number: re.sub(r"\D", "", number[0]), text)
    words = _WORD.findall(text)
    words += [part for word in words if len(parts := _HUMP.split(word)) > 1 for part in parts]
    terms: list[str] = _stem([*map(_fold, words)]) + [*map(_fold, _COMPOUND.findall(text))]
    if not plain:
        terms += _EMOJI.findall(text)
        for run in _UNSPACED_RUN.findall(text):
            terms += [*run, *map(str.__add__, run, run[1:])]
    return terms


def query_terms(query: str) -> list[str]:
    """Each once. Function words count only in a query that has no others."""
    terms = list(dict.fromkeys(terms_of(query)))
    return [term for term in terms if term not in _STOP_TERMS] or terms


def _fold(word: str) -> str:
    return word.lower() if word.isascii() else word.casefold().translate(_TYPED_AS)

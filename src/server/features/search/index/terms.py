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
_WORD = re.compile(rf"{_LETTER}++(?:(?:\+\+|#)(?!\w))?")
_COMPOUND = re.compile(rf"(?<!{_LETTER}){_LETTER}++(?:[-_./:@]{_LETTER}++)+")
_UNSPACED_RUN = re.compile(f"[{_UNSPACED}]+")
_ACCENT = re.compile("[\u0300-\u036f]")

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
    """Stems; names such as `src/main.py` whole as well; unspaced scripts in ones and twos."""
    text, runs = text.casefold(), []
    if not text.isascii():
        bare = _ACCENT.sub("", unicodedata.normalize("NFKD", text))
        text = unicodedata.normalize("NFC", bare).casefold()
        runs = _UNSPACED_RUN.findall(text)
    terms: list[str] = _stem(_WORD.findall(text)) + _COMPOUND.findall(text)
    for run in runs:
        terms += [*run, *map(str.__add__, run, run[1:])]
    return terms


def query_terms(query: str) -> list[str]:
    """Each once. Function words count only in a query that has no others."""
    terms = list(dict.fromkeys(terms_of(query)))
    return [term for term in terms if term not in _STOP_TERMS] or terms

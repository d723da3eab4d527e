"""How well messages answer a query, each judged together with those around it.

A message's score is a weighted sum of signals. `benchmarks/fit_ranker.py` fits the weights, one
set for keywords alone and one for keywords with vectors. The signals that read words know English
only, and are zero in other languages.
"""

import re
from collections.abc import Callable, Iterable

import numpy as np

from .....shared.words import terms_of
from .documents import Document
from .selection import Selection
from .table import Array

SENT_BY = "\0"
"""Before a term, makes it one of a sender's name. No text gives it."""

# Each signal's weight with keywords alone, and with vectors too.
MATCHES = {
    "keywords": (3.1, 2.2),
    "keywords of the question before": (2.8, 1.5),
    "keywords of 5 messages": (3.1, 2.7),
    "keywords of 11 messages": (3.1, 2.4),
    "meaning": (0.0, 4.0),
    "meaning of the question before": (0.0, 2.3),
    "meaning of the next": (0.0, 1.2),
    "best meaning in the conversation": (0.0, 4.0),
    "in the named month": (4.1, 3.8),
    "near the named day": (3.7, 3.8),
}
# These say nothing of what a message is about, so they count only along with a match.
PRIORS = {
    "sender is named": (1.1, 0.9),
    "length": (0.3, 0.6),
    "ends in a question": (-0.8, -0.6),
    "first person": (0.6, 0.5),
    "tells a time": (0.5, 0.5),
    "tells a time that is asked for": (2.0, 2.0),
}
WITH_KEYWORDS, WITH_VECTORS = (
    {name: pair[column] for name, pair in (MATCHES | PRIORS).items()} for column in (0, 1)
)
_SURE_MATCH = 0.2  # from this score on, the priors count in full

_ASKS, _ENDS_ASKING, _FIRST_PERSON, _TELLS_TIME = (1 << bit for bit in range(4))
_TRAITS = {
    _ASKS: re.compile("[?\uff1f\u061f]"),
    _ENDS_ASKING: re.compile(r"[?\uff1f\u061f]\W{0,4}\Z"),
    _FIRST_PERSON: re.compile(r"\b(?:i|me|my|we|our)\b"),
    _TELLS_TIME: re.compile(
        r"\b(?:(?:yester|to|mon|tues|wednes|thurs|fri|satur|sun)day|tonight|tomorrow|ago|last|next"
        r"|recently|weekend|(?:week|month|year)s?)\b"
    ),
}
_ASKS_TIME = re.compile(r"^\W*(?:when|how long)\b|\b(?:what|which) (?:year|month|day|date)", re.I)

_MONTHS = """
    january february march april may june july august september october november december
""".split()  # noqa: SIM905
_MONTH = "|".join(f"{name[:3]}(?:{name[3:]})?" for name in _MONTHS)
_DAY = r"\d\d?(?=(?:st|nd|rd|th)?\b)"
_DATE = re.compile(
    rf"\b(?:(?P<before>{_DAY})\w* (?:of )?)?(?P<month>{_MONTH})\b\.?"
    rf"(?: (?P<after>{_DAY})\w*)?(?:,? ?(?P<year>\d{{4}})\b)?",
    re.IGNORECASE | re.ASCII,
)
_NUMERIC_DATE = re.compile(r"\b(\d{4})-(\d\d)(?:-(\d\d))?\b|\b(\d\d?)\.(\d\d?)\.(\d{4})\b")
_SENDER_CHARS = 128
_TOLD_WITHIN_DAYS = 7  # people tell of a thing up to about a week after it

Saturate = Callable[[Array, Array], Array]
"""BM25's share for a term, from its counts and the lengths of what holds it."""


def traits_of(text: str) -> int:
    text = text.lower()
    return sum(trait for trait, pattern in _TRAITS.items() if pattern.search(text))


def sender_terms(document: Document) -> set[str]:
    sender = document.properties.get("sender")
    return {*terms_of(sender[:_SENDER_CHARS])[:_SENDER_CHARS]} if isinstance(sender, str) else set()


class Messages:
    """Those of a selection, in the order in which they were sent, conversation by conversation."""

    def __init__(self, selection: Selection) -> None:
        places = np.flatnonzero(selection["conversation"])
        order = np.lexsort((selection["position"][places], selection["graph"][places]))
        self.places = places = places[order]
        conversations = selection["graph"][places].astype(np.int64) << 32
        conversations |= selection["conversation"][places]
        self._opens = np.diff(conversations, prepend=0) != 0
        self._starts = np.flatnonzero(self._opens)
        self._sizes = np.diff(self._starts, append=len(places))
        self._ranks = np.full(len(selection) + 1, len(places))
        self._ranks[places] = np.arange(len(places))
        self._lengths = selection.lengths[places]
        self._traits = selection["traits"][places]
        self._days = (selection["time"][places] // 86400).astype("datetime64[D]")
        self._windows = {reach: self._window(reach) for reach in (2, 5)}

    @staticmethod
    def of(selection: Selection) -> "Messages":
        if Messages not in selection.cache:
            selection.cache[Messages] = Messages(selection)
        messages: Messages = selection.cache[Messages]
        return messages

    def keyword_signals(
        self, keywords: Array, terms: Iterable[tuple[float, Array, Array]], saturate: Saturate
    ) -> dict[str, Array]:
        """`terms` has each term's weight, the places that hold it, and how often they do."""
        own = keywords[self.places]
        signals = {"keywords": own, "keywords of the question before": self._of_question(own)}
        sums = {reach: np.zeros(len(own), np.float32) for reach in self._windows}
        for weight, places, counts in terms:
            totals = np.zeros(len(own) + 2, np.float32)
            totals[self._ranks.take(places) + 1] = counts
            totals = np.cumsum(totals[:-1])
            for reach, (starts, ends, lengths) in self._windows.items():
                sums[reach] += weight * saturate(totals.take(ends) - totals.take(starts), lengths)
        return signals | {f"keywords of {2 * reach + 1} messages": sums[reach] for reach in sums}

    def meaning_signals(self, cosines: Array) -> dict[str, Array]:
        own = cosines[self.places]
        best = np.maximum.reduceat(own, self._starts).repeat(self._sizes)
        return {
            "meaning": own,
            "meaning of the question before": self._of_question(own),
            "meaning of the next": np.roll(own * ~self._opens, -1),
            "best meaning in the conversation": best,
        }

    def date_signals(self, query: str) -> dict[str, Array]:
        if not (date := _date_in(query)):
            return {}
        year, month, day = date
        signals = {}
        # With no year, it is the last time that the month began before the message.
        months = self._days.astype("datetime64[M]").astype(int)
        named = (year - 1970) * 12 + month - 1 if year else months - (months - month + 1) % 12
        start, end = (np.asarray(named + n).astype("M8[M]").astype("M8[D]") for n in (0, 1))
        signals["in the named month"] = (start <= self._days) & (
            self._days < end + _TOLD_WITHIN_DAYS
        )
        if day:
            later = (self._days - start).astype(int) - (day - 1)
            near = (later >= -1) & (later <= _TOLD_WITHIN_DAYS)
            signals["near the named day"] = near / (1 + np.abs(later) / 4)
        return signals

    def priors(self, query: str, senders: Array | None, mean_length: float) -> dict[str, Array]:
        tells_time = self._has(_TELLS_TIME)
        signals = {
            "length": np.log(np.clip(self._lengths / mean_length, 0.2, 3)),
            "ends in a question": self._has(_ENDS_ASKING),
            "first person": self._has(_FIRST_PERSON),
            "tells a time": tells_time,
        }
        if _ASKS_TIME.search(query):
            signals["tells a time that is asked for"] = tells_time
        if senders is not None:
            signals["sender is named"] = senders[self.places]
        return signals

    def _has(self, trait: int) -> Array:
        has: Array = self._traits & trait != 0
        return has

    def _of_question(self, values: Array) -> Array:
        before: Array = np.roll(values * self._has(_ASKS), 1) * ~self._opens
        return before

    def _window(self, reach: int) -> tuple[Array, Array, Array]:
        """Where each message's window starts and ends, and its length for each message of it."""
        first, ranks = self._starts.repeat(self._sizes), np.arange(len(self.places))
        starts = np.maximum(ranks - reach, first)
        ends = np.minimum(ranks + reach + 1, first + self._sizes.repeat(self._sizes))
        totals = np.append(0, np.cumsum(self._lengths, dtype=np.float64))
        return starts, ends, ((totals[ends] - totals[starts]) / (2 * reach + 1)).astype(np.float32)


def combine(signals: dict[str, Array], weights: dict[str, float]) -> Array:
    """Scaled so that a perfect match scores about 1, as it does for any other node."""
    unit = sum(weights[name] for name in signals if name.startswith(("keywords", "mean", "best")))
    match, prior = (
        sum(signals[name] * np.float32(weights[name] / unit) for name in group if name in signals)
        for group in (MATCHES, PRIORS)
    )
    scores: Array = match + np.maximum(prior * np.minimum(match / _SURE_MATCH, 1), -match / 2)
    return scores


def _date_in(query: str) -> tuple[int, int, int] | None:
    """The year, month and day that a query names. A year or day that it leaves out is 0."""
    if found := _NUMERIC_DATE.search(query):
        year, month, day = found.groups()[:3] if found[1] else found.groups()[:2:-1]
        return (int(year), int(month), int(day or 0)) if 1 <= int(month) <= 12 else None
    for found in _DATE.finditer(query):
        name, day, year = found["month"], found["before"] or found["after"], found["year"]
        # Alone, "may" is a verb and "Jan" a name.
        is_plain = name.lower() in _MONTHS and name.lower() not in ("may", "march")
        if day or year or is_plain or re.search(r"\b(?:in|of|last) $", query[: found.start()]):
            month = [each[:3] for each in _MONTHS].index(name[:3].lower()) + 1
            return int(year or 0), month, int(day or 0)
    return None

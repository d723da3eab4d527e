"""The second stage: what is known of a message besides its own match.

An answer seldom repeats the words of its question, so a message is judged together with those
around it. Each signal is an array with one value for each message, and `fusion` weighs them.
"""

import weakref
from collections.abc import Iterator
from functools import cached_property

import numpy as np

from .. import wording
from ..columns import Array
from ..selection import Selection
from ..wording import Cues
from .candidates import KeywordMatch, saturate
from .dates import DAY_SECS, NamedTime

Signals = dict[str, Array]
_WindowCounts = tuple[int, Array | slice, Array]
"""A window's reach, the indexes of some messages, and a term's count in the window of each."""

_WINDOWS = (2, 5)  # messages on each side
_RARE = 40  # if fewer than one message in so many holds a term, it is quicker to count near those
_RARE_OVERHEAD = 100  # what that costs besides, as a number of holders
_TOLD_WITHIN_DAYS = 7  # people tell of a thing up to about a week after it
_AROUND_DAYS = 20


class Messages:
    """The messages of a selection, conversation by conversation and in the order of sending."""

    def __init__(self, selection: Selection) -> None:
        rows = np.flatnonzero(selection["conversation"])
        order = np.lexsort((selection["number"][rows], selection["conversation"][rows]))
        self.rows = rows = rows[order]
        """Each message's row in the selection."""
        self.indexes = np.full(len(selection) + 1, len(rows))
        """The reverse of `rows`. A row that is no message has the index after the last."""
        self.indexes[rows] = np.arange(len(rows))
        self._selection: Selection = weakref.proxy(selection)  # see `Selection.cache`
        self._is_first = np.diff(selection["conversation"][rows], prepend=0) != 0
        self._starts = np.flatnonzero(self._is_first)
        self._sizes = np.diff(self._starts, append=len(rows))
        self._first = self._starts.repeat(self._sizes)
        self._end = self._first + self._sizes.repeat(self._sizes)
        self._lengths = selection.lengths[rows]
        self._traits = selection["traits"][rows]
        self._windows = {reach: self._window(reach) for reach in _WINDOWS}

    def __len__(self) -> int:
        return len(self.rows)

    @staticmethod
    def of(selection: Selection) -> "Messages":
        """Returns the selection's messages, which all its queries share."""
        if Messages not in selection.cache:
            selection.cache[Messages] = Messages(selection)
        messages: Messages = selection.cache[Messages]
        return messages

    def around(self, indexes: Array, reach: int) -> Array:
        """Returns the indexes from `reach` before each message to `reach` after it, as a matrix.
        Where its conversation has no such message, the nearest one stands in."""
        near = indexes[:, None] + np.arange(-reach, reach + 1)
        return np.clip(near, self._first[indexes, None], self._end[indexes, None] - 1)

    def keyword_signals(self, keywords: KeywordMatch) -> Signals:
        """Returns the BM25 of each message, of the question before it, and of its windows."""
        own = keywords.scores[self.rows]
        signals = {"keywords": own, "keywords of the question before": self._of_question(own)}
        sums = {reach: np.zeros(len(own), np.float32) for reach in _WINDOWS}
        for term, weight in keywords.weights.items():
            postings = keywords.postings[term]
            is_rare = (len(postings) + _RARE_OVERHEAD) * _RARE < len(self)
            count_in = self._count_near_holders if is_rare else self._count_everywhere
            for reach, at, counts in count_in(self.indexes.take(postings.rows), postings.counts):
                lengths = self._windows[reach][2][at]
                sums[reach][at] += weight * saturate(counts, lengths, keywords.mean_length)
        return signals | {f"keywords of {2 * reach + 1} messages": sums[reach] for reach in sums}

    def meaning_signals(self, cosines: Array) -> Signals:
        """Returns the cosine of each message, of those beside it, and of its conversation."""
        own = cosines[self.rows]
        best = np.maximum.reduceat(own, self._starts).repeat(self._sizes)
        return {
            "meaning": own,
            "meaning of the question before": self._of_question(own),
            "meaning of the next": np.roll(own * ~self._is_first, -1),
            "best meaning in the conversation": best,
        }

    def date_signals(self, named: NamedTime) -> Signals:
        """Returns how well each message's time fits the period that the query names."""
        times = np.nan_to_num(self._selection["time"][self.rows])
        grace = _TOLD_WITHIN_DAYS * DAY_SECS
        first, last = named.date
        days_after = np.floor(np.maximum(times - last + DAY_SECS, 0) / DAY_SECS)
        days_before = np.ceil(np.maximum(first - times, 0) / DAY_SECS)
        days_away = (days_after + days_before).astype(np.float32)
        signals: Signals = {
            "in the period": (named.start <= times) & (times < named.end),
            "in the period or just after": (named.start <= times) & (times < named.end + grace),
            "around the date": days_away <= _AROUND_DAYS,
        }
        if last - first <= grace:
            is_near = (days_before <= 1) & (days_after <= _TOLD_WITHIN_DAYS)
            signals["near the day"] = is_near / (1 + days_away / 4)
        return signals

    def priors(self, cues: Cues, named_senders: Array | None) -> Signals:
        """Returns the signals that say how likely a message is to matter, whatever its subject."""
        signals = {**self._priors_of_any_query}
        if cues.asks_for_time:
            signals["tells a time that is asked for"] = self.have(wording.TELLS_TIME)
        if cues.asks_assistant:
            del signals["sender's usual length"], signals["first person"]
            signals["sender is named"] = self.have(wording.OF_ASSISTANT)
        elif cues.first_person:
            signals["the user's own"] = self.have(wording.OF_USER)
        if not cues.looks_back:
            signals["standing instruction"] = self.have(wording.INSTRUCTION)
            signals["standing preference"] = self.have(wording.PREFERENCE)
        if named_senders is not None:
            signals["sender is named"] = named_senders[self.rows]
        return signals

    def have(self, trait: int) -> Array:
        """Returns whether each message has a trait."""
        have: Array = self._traits & trait != 0
        return have

    @cached_property
    def _priors_of_any_query(self) -> Signals:
        # An assistant writes several times as much as its user, and so matches more by chance.
        # Lengths are compared within one graph, so that sharding does not change them.
        lengths = np.maximum(self._lengths, 1)
        senders, graphs = self._selection["sender"][self.rows], self._selection["graph"][self.rows]
        senders_mean, graphs_mean = _group_means(senders, lengths), _group_means(graphs, lengths)
        relative_length = np.log(np.clip(lengths / senders_mean, 0.2, 3))
        with_assistant = self.have(wording.OF_USER | wording.OF_ASSISTANT)
        turns_before = np.arange(len(self), dtype=np.float32) - self._first.astype(np.float32)
        return {
            "length, between people": relative_length * ~with_assistant,
            "length, with an assistant": relative_length * with_assistant,
            "sender's usual length": np.log(np.clip(senders_mean / graphs_mean, 0.1, 3)),
            "early in its conversation": 1 / (1 + turns_before / 2),
            "ends in a question": self.have(wording.ENDS_IN_QUESTION) & ~with_assistant,
            "first person": self.have(wording.FIRST_PERSON),
            "tells a time": self.have(wording.TELLS_TIME),
        }

    @cached_property
    def follows_question(self) -> Array:
        """Whether each message answers a question. An assistant's all do, so they do not count."""
        follows: Array = np.roll(self.have(wording.HAS_QUESTION), 1) & ~self._is_first
        follows &= ~self.have(wording.OF_ASSISTANT)
        return follows

    def _count_everywhere(self, holders: Array, counts: Array) -> Iterator[_WindowCounts]:
        """Yields how often each message's windows hold a term, given how often its holders do."""
        totals = np.zeros(len(self) + 2, np.float32)
        totals[holders + 1] = counts
        totals = np.cumsum(totals[:-1])
        for reach, (starts, ends, _) in self._windows.items():
            yield reach, slice(None), totals.take(ends) - totals.take(starts)

    def _count_near_holders(self, holders: Array, counts: Array) -> Iterator[_WindowCounts]:
        """Like `_count_everywhere`, for only the windows that hold the term. Some come twice."""
        is_message = holders < len(self)
        holders, counts = holders[is_message, None], counts[is_message, None]
        for reach in _WINDOWS:
            near = holders + np.arange(-reach, reach + 1)
            is_inside = (self._first[holders] <= near) & (near < self._end[holders])
            at, totals = near[is_inside], np.zeros(len(self), np.float32)
            np.add.at(totals, at, np.broadcast_to(counts, near.shape)[is_inside])
            yield reach, at, totals.take(at)

    def _of_question(self, values: Array) -> Array:
        before: Array = np.roll(values, 1) * self.follows_question
        return before

    def _window(self, reach: int) -> tuple[Array, Array, Array]:
        """Returns where each message's window starts and ends, and its messages' mean length."""
        indexes = np.arange(len(self))
        starts = np.maximum(indexes - reach, self._first)
        ends = np.minimum(indexes + reach + 1, self._end)
        totals = np.append(0, np.cumsum(self._lengths, dtype=np.float64))
        return starts, ends, ((totals[ends] - totals[starts]) / (2 * reach + 1)).astype(np.float32)


def _group_means(groups: Array, values: Array) -> Array:
    """Returns, for each value, the mean of the values in its group."""
    _, numbers, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    means: Array = (np.bincount(numbers, values) / sizes).astype(np.float32)[numbers]
    return means

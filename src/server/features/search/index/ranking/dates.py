"""What a node gains or loses through time, when the words of a query speak of it.

A node's time is its `at`, or else that of its last write. Times are seconds since 1970.
"""

from typing import NamedTuple

import numpy as np

from ......shared.periods import Period
from .. import wording
from ..columns import Array
from ..selection import Selection
from ..wording import Cues

DAY_SECS = 86400

_STRONG = 0.7  # of the best score: a node that scores this much is about the same thing
_OUTSIDE_FACTOR = 0.5
_LOOSELY_OUTSIDE_FACTOR = 0.8  # if the node has no date of its own, or the period is only a hint
_CLEARLY_BETTER = 1.25
_ORDERED_MESSAGES = 5
_NEAREST_IN_TIME = 3
_NEAREST_FACTOR = 0.8  # high enough to come before the background of `user_facts`
_MINOR, _SAID = 0.5, 0.7  # in a timeline, against 1 for what happened in the period


class NamedTime(NamedTuple):
    """The period that a query names, once its year is settled."""

    start: float
    end: float
    date: tuple[float, float]
    """The start and end of the date itself, which "since" or "before" turns into the period."""
    is_firm: bool
    """False if the period may only be the setting, as in "What shall I cook tonight?"."""


def settle_year(
    period: Period, cues: Cues, selection: Selection, matches: Array, now: float
) -> NamedTime:
    """Returns the period in the likeliest year in which some node matches the query well."""
    start, end = period.start.timestamp(), period.end.timestamp()
    date = period.named[0].timestamp(), period.named[1].timestamp()
    if period.other_years:
        least = 0 if cues.wants_timeline else _STRONG * matches.max(initial=0)
        times = selection["time"][(matches >= least) & selection.have(wording.DATED)]
        is_held = (selection.held_between(start, end) & (matches >= least))[
            selection.have(wording.DATED)
        ].any()
        for first, last in () if is_held else period.other_years:
            if ((first.timestamp() <= times) & (times < last.timestamp())).any():
                start, end = date = first.timestamp(), last.timestamp()
                break
    is_firm = cues.looks_back or cues.wants_timeline or date[1] <= now or date[0] < start < now
    return NamedTime(start, end, date, is_firm)


def prefer_period(
    selection: Selection, scores: Array, named: NamedTime, relevant: Array, mentioning: Array
) -> None:
    """Lowers the nodes outside the period, in place. Messages have date signals instead.

    If a relevant node is inside the period, dated nodes outside it are left out, unless they
    match clearly better. The nodes in `mentioning` hold the date's words, and count as inside.
    """
    is_node = selection["conversation"] == 0
    inside = selection.held_between(named.start, named.end)
    outside = is_node & ~inside & ~mentioning
    is_firmly_outside = outside & selection.have(wording.DATED) & named.is_firm
    is_firmly_outside &= ~(
        selection.have(wording.MAY_LAST)
        & (selection["time"] < named.start)
        & ~selection.have(wording.STATE)
    )
    best_inside = scores[inside & relevant & selection.have(wording.DATED)].max(initial=0)
    scores[is_firmly_outside & (scores < _CLEARLY_BETTER * best_inside)] = 0
    scores[outside] *= np.where(
        is_firmly_outside[outside], _OUTSIDE_FACTOR, _LOOSELY_OUTSIDE_FACTOR
    )


def timeline(selection: Selection, named: NamedTime, changes_first: bool) -> Array:
    """Returns scores that list a period in the order of time: first what happened in it, then
    what the user or other people said, then what ended or was only written in it.

    With `changes_first`, the states that began in it come before all those.
    """
    times, is_message = selection["time"], selection["conversation"] != 0
    began = (named.start <= times) & (times < named.end)
    is_minor = ~began | ~selection.have(wording.DATED) | selection.have(wording.OF_ASSISTANT)
    levels = np.where(is_minor, _MINOR, np.where(is_message, _SAID, 1))
    if changes_first:
        still_holds = selection.have(wording.STATE) & (selection["end"] == np.inf)
        levels += 0.25 * (began & (still_holds | selection.have(wording.MAY_LAST)))
    # Each day after the named date costs a little, and all of them together less than one level.
    days = np.nan_to_num(times - named.date[0]) / DAY_SECS
    lateness = 0.5 + np.arctan(days / 100) / np.pi
    ended = (named.start < selection["end"]) & (selection["end"] < named.end)
    is_shown = (began | ended) & ~selection.have(wording.BARE)
    scores: Array = (levels - 0.2 * lateness) * is_shown
    return scores


def order_occurrences(selection: Selection, scores: Array, order: int, now: float) -> None:
    """Swaps the scores of the strongest dated hits, so that the latest (1) or first (-1) leads."""
    is_past = selection.have(wording.DATED) & (selection["time"] <= now)
    is_strong = is_past & (scores > 0) & (scores >= _STRONG * scores.max(initial=0))
    is_message = selection["conversation"] != 0
    # Many messages score alike, and few of those tell of the thing itself.
    messages = selection.best(scores * (is_strong & is_message), _ORDERED_MESSAGES)
    rows = np.concatenate([np.flatnonzero(is_strong & ~is_message), messages])
    in_order = rows[selection.in_order_of_time(rows)[::order]]
    scores[in_order] = np.sort(scores[rows]) * (1 + 1e-5 * np.arange(len(rows)))


def lift_nearest_in_time(
    selection: Selection, scores: Array, anchors: Array, direction: int
) -> Array:
    """Raises the facts just before (-1) or after (1) the first anchor, and returns their rows."""
    is_fact = selection.have(wording.FACT)
    if not len(anchors):
        return anchors
    distances = (selection["time"] - selection["time"][anchors[0]]) * direction
    in_graph = selection["graph"] == selection["graph"][anchors[0]]
    rows = np.flatnonzero(is_fact & in_graph & (distances > 0))
    rows = rows[np.argsort(distances[rows], kind="stable")[:_NEAREST_IN_TIME]]
    floors = scores[anchors[0]] * (_NEAREST_FACTOR - 0.02 * np.arange(len(rows)))
    scores[rows] = np.maximum(scores[rows], floors)
    return rows


def current_facts(selection: Selection, now: float) -> Array:
    """Returns scores that list the facts which hold now, if any is about the user.

    The user's come first. Among those the pinned lead, then states, and then the latest events.
    The user's entity is listed too, for its observations.
    """
    is_current = (
        selection.have(wording.FACT) & (selection["time"] <= now) & (selection["end"] > now)
    )
    is_current |= selection.have(wording.OF_USER) & ~selection.have(wording.FACT | wording.DATED)
    if not (is_current & selection.have(wording.OF_USER)).any():
        return np.zeros(len(selection))
    age_in_years = np.nan_to_num(np.abs(now - selection["time"])) / (365 * DAY_SECS)
    traits = (
        (wording.OF_USER, 0.25),
        (wording.PINNED, 0.1),
        (wording.STATE | wording.MAY_LAST, 0.1),
    )
    merit = sum(selection.have(trait) * weight for trait, weight in traits)
    scores: Array = (0.45 + merit + 0.1 / (1 + age_in_years)) * is_current
    return scores

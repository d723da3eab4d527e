"""What a user's facts gain when the user asks about their own life.

Facts are few and short, and one seldom repeats the words of the question: "What is my job?" is
answered by "Works at Initech". So the best of them are shown even if messages match more closely.
Each function raises scores in place, and returns the rows that it has made relevant.
"""

import re

import numpy as np

from ..columns import Array
from ..corpus import Corpus
from ..selection import Selection
from ..wording import FACT, MAY_LAST, OF_USER, STATE, USER

_BEST_FACTS = 5
_LEAST_COSINE = 0.1  # below this, even the nearest fact is about something else
_NEAR_BEST = 0.5  # of the best fact's score or cosine
_BACKGROUND_FACTS = 20
_DOUBTFUL_PENALTY = 0.15  # taken from the cosine
_LEADING_FACTS = 3  # whose names are followed
_FACTS_PER_NAME = 6
_MAX_DEGREE = 200  # a node with more edges than this is too general to follow
_NAME = re.compile(r"\b[A-Z][\w'-]+(?: [A-Z][\w'-]+)?")


def lift_best_facts(
    selection: Selection, scores: Array, cosines: Array | None, allowed: Array
) -> Array:
    """Puts the best facts just below the best hit, in the order that they had.

    Those are the facts that score highest, and the user's facts that are nearest in meaning,
    since a word that is shared by chance can outweigh the meaning of so short a text.
    """
    is_fact = selection.have(FACT) & allowed & (scores > 0)
    rows = selection.best(scores * is_fact, _BEST_FACTS)
    if not len(rows):
        return rows
    rows = rows[scores[rows] >= _NEAR_BEST * scores[rows[0]]]
    if cosines is not None:
        nearest = selection.best(cosines * (is_fact & selection.have(OF_USER)), _BEST_FACTS)
        rows = np.union1d(rows, nearest)
        rows = rows[cosines[rows] >= max(_LEAST_COSINE, _NEAR_BEST * cosines[rows].max())]
    rows = rows[np.argsort(-scores[rows], kind="stable")]
    scores[rows] = np.maximum(scores[rows], scores.max() * (0.99 - 0.02 * np.arange(len(rows))))
    return rows


def lift_facts_of_names(corpus: Corpus, selection: Selection, scores: Array, best: Array) -> Array:
    """Raises the facts about whoever the best facts name.

    "Where does my sister live?" finds "Has a sister called Priya", and then Priya's own facts.
    """
    lifted = [best[:0]]
    for row in best[:_LEADING_FACTS].tolist():
        replica, slot = corpus.locate(selection.docs[row])
        graph, document = replica.graph, replica.with_continuations(slot)[slot]
        written = _NAME.findall(str(document.properties.get("text", "")))
        names = {each for name in written for each in (name, *name.split())}
        slots = {
            graph.slots.get(it, -1) for name in names for it in (name, name.lower(), name.upper())
        }
        slots |= {*graph.edges.targets[slot]}
        for named in sorted(slots - {-1}):
            if graph.ids[named].lower() != USER and replica.degree(named) <= _MAX_DEGREE:
                rows = selection.rows[[replica.docs[it] for it in graph.edges.sources[named]]]
                rows = rows[rows < len(selection)]
                rows = rows[selection.have(FACT)[rows] & (rows != row)]
                rows = rows[np.argsort(-scores[rows], kind="stable")[:_FACTS_PER_NAME]]
                floors = scores[row] * (0.85 - 0.03 * np.arange(len(rows)))
                scores[rows] = np.maximum(scores[rows], floors)
                lifted.append(rows)
    return np.concatenate(lifted)


def lift_predecessors(selection: Selection, scores: Array, best: Array) -> Array:
    """Raises the facts that the best ones ended, to just below those."""
    earlier, later = selection.successors
    is_wanted = np.isin(later, best)
    rows: Array = earlier[is_wanted]
    np.maximum.at(scores, rows, 0.995 * scores[later[is_wanted]])
    return rows


def lift_background(selection: Selection, scores: Array, cosines: Array, held: Array) -> Array:
    """Raises the user's states that `held`, nearest in meaning first, to follow the good hits.

    A small model does not see that "Rents a studio" answers "Where was I living?". A user has few
    states at a time, so a context that has room for them shows them all.
    """
    is_state = selection.have(FACT) & selection.have(OF_USER) & selection.have(STATE | MAY_LAST)
    # A past-tense fact that has ended is often an event to which the caller gave too broad a key.
    is_doubtful = ~selection.have(MAY_LAST) & (selection["end"] < np.inf)
    merits = cosines + 1 - _DOUBTFUL_PENALTY * is_doubtful
    rows = selection.best(merits * (is_state & held), _BACKGROUND_FACTS)
    floors = max(scores.max(initial=0), 0.1) * (0.7 - 0.01 * np.arange(len(rows)))
    scores[rows] = np.maximum(scores[rows], floors)
    return rows


def lift_plans(selection: Selection, scores: Array, now: float) -> Array:
    """Raises the facts that lie in the future, the soonest first."""
    rows = np.flatnonzero(selection.have(FACT) & (selection["time"] > now))
    rows = rows[selection.in_order_of_time(rows)][:_BEST_FACTS]
    floors = max(scores.max(initial=0), 0.1) * (0.9 - 0.03 * np.arange(len(rows)))
    scores[rows] = np.maximum(scores[rows], floors)
    return rows

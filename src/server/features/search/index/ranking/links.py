"""What a node gains or loses through other nodes. Each function changes the scores in place."""

from collections import defaultdict

import numpy as np

from ......shared.contracts.search import Subtree
from ......shared.filters import matcher
from ......shared.properties import pack, unpack
from .....graph.adjacency import Adjacency
from ..columns import Array
from ..corpus import Corpus
from ..selection import Selection

_ENDED_FACTOR = 0.5

_SPREADING_HITS = 32
# The share of a node's score that is split between its neighbours. A single neighbour gets half of
# it.
_SPREAD = 2 / 3
_LEAST_SHARE = 0.05  # so a score travels two steps along a chain, and a hub passes none on
_LEAST_PASSED_ON = _LEAST_SHARE * 2 / _SPREAD

_FACT_LIFT = 0.1  # The share of a fact's score that is added to the message that it came from.


def fold_continuations(selection: Selection, scores: Array) -> None:
    """Gives a node the best score of the parts that continue it. The parts themselves get none."""
    parts, owners = selection.continuations
    if len(parts):
        np.maximum.at(scores, owners, scores[parts])
        scores[parts] = 0


def lift_sources(selection: Selection, scores: Array) -> None:
    """Raises each message by a share of the score of the best fact that cites it."""
    facts, messages = selection.citations
    if len(facts):
        lifts = np.zeros(len(scores), np.float32)
        np.maximum.at(lifts, messages, scores[facts])
        scores += lifts * _FACT_LIFT


def put_successors_first(selection: Selection, scores: Array, time: float) -> None:
    """Lowers the nodes that had ended by `time`, and lets what replaced them match in their stead.

    The node that holds at that time scores as the best of its chain of predecessors does. Each
    of those scores a little less than the one after it.
    """
    if not selection.has_endings:
        return
    ended = selection["end"] <= time
    sources, targets = selection.successors
    scores[targets[~ended[sources]]] *= _ENDED_FACTOR  # a successor that does not hold yet
    later = np.arange(len(selection))
    later[sources] = np.where(ended[sources], targets, sources)
    steps = (later != np.arange(len(selection))).astype(np.float32)
    for _ in range(len(sources).bit_length()):  # each round doubles how far along a chain it looks
        np.maximum.at(scores, later[sources], scores[sources])
        steps[sources] += steps[later[sources]]
        later[sources] = later[later[sources]]
    scores *= np.where(ended, _ENDED_FACTOR / np.sqrt(steps + ended[later] + ~ended), 1)


def match_along_successors(selection: Selection, scores: Array, direction: int) -> None:
    """Lets a node match as its successor does, if `direction` is -1, or as its predecessor, if 1.

    "Where did I live before Portland?" then finds the home that the move to Portland ended.
    """
    earlier, later = selection.successors
    givers, takers = (later, earlier) if direction < 0 else (earlier, later)
    np.maximum.at(scores, takers, scores[givers] * 1.01)


def spread_to_neighbours(corpus: Corpus, selection: Selection, scores: Array) -> None:
    """Lets the best hits raise the nodes near them in the graph, but never above themselves.

    Messages take no part: their neighbours are those of their conversation, which `signals` covers.
    """
    gains: defaultdict[int, float] = defaultdict(float)
    best_hits: dict[int, float] = {}
    hits = selection.best(scores, _SPREADING_HITS)
    hits = hits[selection["conversation"][hits] == 0]
    for doc, weight in zip(selection.docs[hits].tolist(), scores[hits].tolist(), strict=True):
        replica, start = corpus.locate(doc)
        if not replica.in_channel:
            for slot, share in _shares(replica.graph.edges, start).items():
                if neighbour := replica.docs[slot]:
                    gains[neighbour] += share * weight
                    best_hits.setdefault(neighbour, weight)
    if gains:
        rows, hit = selection.rows[[*gains]], np.array([*best_hits.values()])
        own = scores[rows]
        raised = own + np.minimum([*gains.values()], _SPREAD * hit)
        raised = np.where(own < hit, np.minimum(raised, (own + 3 * hit) / 4), raised)
        scores[rows] = np.where(selection["conversation"][rows], own, raised)
        scores[selection.continuations[0]] = 0


def add_subtree_bonuses(corpus: Corpus, selection: Selection, scores: Array, tree: Subtree) -> None:
    """Scales the scores by the query's `text_factor`, and adds the bonus of each node's tag."""
    if selection.cache.get(Subtree, (None,))[0] != tree.taxonomy:
        selection.cache[Subtree] = tree.taxonomy, _rows_by_tag(corpus, selection, tree.taxonomy)
    scores *= tree.text_factor
    for tag, rows in selection.cache[Subtree][1].items():
        scores[rows] += tree.bonuses.get(tag, 0)


def _rows_by_tag(corpus: Corpus, selection: Selection, taxonomy: str) -> dict[str, list[int]]:
    """Returns the rows that are tagged in a taxonomy, by the last id of the tag's path."""
    rows = defaultdict(list)
    if corpus.tag_keys:
        tree_key, path_key = corpus.tag_keys
        is_tagged = matcher(pack({tree_key: taxonomy}))
        for row, doc in enumerate(selection.docs.tolist()):
            replica, slot = corpus.locate(doc)
            if is_tagged(packed := replica.graph.packed[slot]):
                path = unpack(packed).get(path_key)
                rows[str(path[-1] if isinstance(path, list) and path else path)].append(row)
    return rows


def _shares(edges: Adjacency, hit: int) -> dict[int, float]:
    """Returns the share of a hit's score that reaches each node, by the shortest way."""
    shares, passing = {hit: 1.0}, [hit]
    for slot in passing:
        degree = edges.degree(slot)
        share = shares[slot] * _SPREAD / (degree if degree > 2 else 2)
        if share >= _LEAST_SHARE:
            for neighbour in (*edges.targets[slot], *edges.sources[slot]):
                if neighbour not in shares:
                    shares[neighbour] = share
                    if share >= _LEAST_PASSED_ON:
                        passing.append(neighbour)
    del shares[hit]
    return shares

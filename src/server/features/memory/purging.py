"""Finds the facts and learned messages that a purge must erase along with some nodes.

- Purging a person or thing takes the facts that are about it or mention it, and the messages of
  theirs that `learn` stored.
- Purging a message takes the facts that cite it.
- Purging a fact takes its copies: facts that were joined with it, and the other half of a fact
  that a late arrival cut in two.
- Each fact that is taken takes the stored messages that it was learned from.
"""

import re
from collections.abc import Collection, Iterator
from functools import partial

from ....shared.contracts.events import DropEdge, PutEdge, PutNode
from ....shared.contracts.memory import MESSAGE_PREFIX
from ....shared.entities.model import fold_name
from ....shared.properties import unpack
from ...concurrency.steps import finish
from ...graph.model import Graph
from ...runtime.derived import build
from ...runtime.feature import PurgeScope
from ...store.chain import Stored
from ...store.loaded_graph import LoadedGraph
from ...store.log_scan import patterns_for
from ..history.renames import follow_renames
from .index import FactIndex
from .stored import ABOUT, MENTIONS, PREFIX, SOURCE, StoredFact, decode_fact
from .subjects import aliases_in

_LEARNED_MESSAGE = re.compile(rf"{MESSAGE_PREFIX}[0-9a-f]{{16}}")

_Versions = list[tuple[str, StoredFact]]
"""Facts as they were at any time, each with its id."""


async def widen_purge(loaded: LoadedGraph, scope: PurgeScope) -> None:
    """Add the facts and messages that go with the scope's nodes."""
    assert scope.nodes is not None
    # Building the index reads every node, which a graph that never had a fact is spared.
    facts: set[str] = set()
    senders: dict[str, str] = {}
    if await scope.log.may_mention(PREFIX):
        index = await build(loaded, FactIndex)
        await finish(index.catch_up(loaded))
        await _add_stand_ins(loaded.graph, index, scope)
        facts = await _facts_to_purge(loaded.graph, index, scope)
        senders = dict(_aliases(loaded.graph, index, scope.nodes))

    senders |= {fold_name(name): name for name in (*scope.nodes, *scope.earlier)}
    pick, patterns = partial(_sent_by, senders, scope), [MESSAGE_PREFIX.encode()]
    for message, sender in await scope.log.find(pick, patterns, prefix=MESSAGE_PREFIX):
        scope.nodes.add(message)
        scope.found.add(sender)

    for _, fact in await _versions_of(scope, facts):
        sources = (assertion.source for assertion in fact.assertions)
        scope.nodes.update(filter(_LEARNED_MESSAGE.fullmatch, map(str, sources)), fact.former_ids)
    scope.nodes |= facts


async def _add_stand_ins(graph: Graph, index: FactIndex, scope: PurgeScope) -> None:
    """Add the bare entities that hold the nodes' facts under other spellings of their ids."""
    assert scope.nodes is not None
    subjects = {index.subject(graph, id) for id in scope.nodes if id in graph.slots}
    if stand_ins := subjects - scope.nodes:
        scope.nodes |= stand_ins
        await follow_renames(graph, scope)


def _aliases(graph: Graph, index: FactIndex, ids: set[str]) -> Iterator[tuple[str, str]]:
    """Yield each folded alias that stands for one of the nodes alone, with that node's id."""
    for id in ids & index.subjects.names_of.keys():
        for alias in aliases_in(graph.packed[graph.slots[id]]):
            if index.subjects.resolve(graph, alias) == id:
                yield fold_name(alias), id


async def _facts_to_purge(graph: Graph, index: FactIndex, scope: PurgeScope) -> set[str]:
    assert scope.nodes is not None
    facts = await _with_copies(scope, {id for id in scope.nodes if id.startswith(PREFIX)})
    for id in scope.nodes:
        if entries := index.by_node.get(id):
            facts.update(entry[-1] for entry in entries)
            scope.found.add(id)
    names = {*scope.nodes, *scope.earlier}
    edges = await scope.log.find(partial(_edges_from_facts, scope), [PREFIX.encode()], names)
    return facts.union(_linked(graph, edges))


async def _with_copies(scope: PurgeScope, ids: set[str]) -> set[str]:
    """Return these facts, with every other that has ever been a copy of one of them."""
    found: set[str] = set()
    while new := ids - found:
        found |= new
        versions = [fact for _, fact in await _versions_of(scope, new)]
        joined = new.union(*(fact.former_ids for fact in versions))
        pick = partial(_copies, joined, {*map(_state_of, versions)} - {None})
        ids = {*await scope.log.find(pick, [PREFIX.encode()], prefix=PREFIX)}
    return found


async def _versions_of(scope: PurgeScope, ids: Collection[str]) -> _Versions:
    if not ids:
        return []
    return await scope.log.find(lambda it: _facts_in(it, ids), patterns_for(ids), ids)


def _facts_in(stored: Stored, ids: Collection[str] | None) -> Iterator[tuple[str, StoredFact]]:
    for change in stored.event.changes:
        if type(change) is PutNode and change.id.startswith(PREFIX):
            is_wanted = ids is None or change.id in ids
            if is_wanted and (fact := decode_fact(change.packed)):
                yield change.id, fact


def _copies(ids: set[str], states: set[object], stored: Stored) -> Iterator[str]:
    """Yield the event's facts that have had one of these ids, or are of one of these states."""
    for id, fact in _facts_in(stored, None):
        if not ids.isdisjoint((id, *fact.former_ids)) or _state_of(fact) in states:
            yield id


def _state_of(fact: StoredFact) -> object:
    """Return what the two halves of a fact have in common, or None if nothing can cut it.

    The same words with no rival are separate events, and purging one of them leaves the others.
    """
    return (fact.key, fact.statement) if fact.key or fact.replaces or fact.replaced_by else None


def _edges_from_facts(scope: PurgeScope, stored: Stored) -> Iterator[PutEdge | DropEdge]:
    """Yield the event's changes to edges that lead from a fact to a purged node."""
    for edge in stored.event.changes:
        if (
            isinstance(edge, PutEdge | DropEdge)
            and edge.source.startswith(PREFIX)
            and scope.covers(edge.target, stored.event.version)
        ):
            yield edge


def _linked(graph: Graph, edges: list[PutEdge | DropEdge]) -> Iterator[str]:
    """Yield the facts that must go because of these changes to their edges.

    The index has already given the facts that exist and still name a purged node. Those that were
    detached from one go too, but not those that followed a rename to a node which stays.
    """
    detached = {(it.source, it.target) for it in edges if type(it) is DropEdge}
    for edge in edges:
        if type(edge) is PutEdge:
            kind = unpack(edge.packed).get("type")
            is_gone = edge.source not in graph.slots or (edge.source, edge.target) in detached
            was_about_it = kind in (ABOUT, MENTIONS) and is_gone
            if was_about_it or (kind == SOURCE and edge.target.startswith(MESSAGE_PREFIX)):
                yield edge.source


def _sent_by(
    senders: dict[str, str], scope: PurgeScope, stored: Stored
) -> Iterator[tuple[str, str]]:
    """Yield the event's learned messages from a purged sender, each with that sender's id."""
    for node in stored.event.changes:
        if type(node) is PutNode and _LEARNED_MESSAGE.fullmatch(node.id):
            sender = senders.get(fold_name(str(unpack(node.packed).get("sender", ""))))
            if sender and scope.covers(sender, stored.event.version):
                yield node.id, sender

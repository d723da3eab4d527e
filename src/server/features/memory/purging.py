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

from ....shared.contracts.events import PutEdge, PutNode
from ....shared.contracts.memory import MESSAGE_PREFIX
from ....shared.properties import unpack
from ...concurrency.steps import finish
from ...graph.model import Graph
from ...runtime.derived import build
from ...runtime.feature import PurgeScope
from ...store.chain import Stored
from ...store.loaded_graph import LoadedGraph
from ...store.log_scan import patterns_for
from .index import FactIndex
from .stored import ABOUT, MENTIONS, PREFIX, SOURCE, StoredFact, decode_fact

_LEARNED_MESSAGE = re.compile(rf"{MESSAGE_PREFIX}[0-9a-f]{{16}}")

_Versions = list[tuple[str, StoredFact]]
"""Facts as they were at any time, each with its id."""


async def widen_purge(loaded: LoadedGraph, scope: PurgeScope) -> None:
    """Add the facts and messages that go with the scope's nodes."""
    assert scope.nodes is not None
    # Building the index reads every node, which a graph that never had a fact is spared.
    facts = await _facts_to_purge(loaded, scope) if await scope.log.may_mention(PREFIX) else set()

    senders = {name.casefold(): name for name in (*scope.nodes, *scope.earlier)}
    pick, patterns = partial(_sent_by, senders, scope), [MESSAGE_PREFIX.encode()]
    for message, sender in await scope.log.find(pick, patterns, prefix=MESSAGE_PREFIX):
        scope.nodes.add(message)
        scope.found.add(sender)

    for _, fact in await _versions_of(scope, facts):
        sources = (assertion.source for assertion in fact.assertions)
        scope.nodes.update(filter(_LEARNED_MESSAGE.fullmatch, map(str, sources)), fact.former_ids)
    scope.nodes |= facts


async def _facts_to_purge(loaded: LoadedGraph, scope: PurgeScope) -> set[str]:
    assert scope.nodes is not None
    index = await build(loaded, FactIndex)
    await finish(index.catch_up(loaded))
    facts = await _with_copies(scope, {id for id in scope.nodes if id.startswith(PREFIX)})
    for id in scope.nodes:
        if entries := index.by_node.get(id):
            facts.update(entry[-1] for entry in entries)
            scope.found.add(id)
    pick, names = partial(_linked, loaded.graph, scope), {*scope.nodes, *scope.earlier}
    return facts.union(await scope.log.find(pick, [PREFIX.encode()], names))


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


def _linked(graph: Graph, scope: PurgeScope, stored: Stored) -> Iterator[str]:
    """Yield the facts that the event links to a purged node, where that means that they must go."""
    for edge in stored.event.changes:
        if (
            type(edge) is PutEdge
            and edge.source.startswith(PREFIX)
            and scope.covers(edge.target, stored.event.version)
        ):
            kind = unpack(edge.packed).get("type")
            # The index has already given the facts that exist and still name the node.
            was_about_it = kind in (ABOUT, MENTIONS) and edge.source not in graph.slots
            if was_about_it or (kind == SOURCE and edge.target.startswith(MESSAGE_PREFIX)):
                yield edge.source


def _sent_by(
    senders: dict[str, str], scope: PurgeScope, stored: Stored
) -> Iterator[tuple[str, str]]:
    """Yield the event's learned messages from a purged sender, each with that sender's id."""
    for node in stored.event.changes:
        if type(node) is PutNode and _LEARNED_MESSAGE.fullmatch(node.id):
            sender = senders.get(str(unpack(node.packed).get("sender", "")).casefold())
            if sender and scope.covers(sender, stored.event.version):
                yield node.id, sender

"""Keeps each graph's index of facts informed, and purges the facts about a purged node."""

from ....shared.contracts.events import Event
from ...concurrency.steps import finish
from ...runtime.call import Call
from ...runtime.derived import build
from ...runtime.feature import Feature, PurgeScope
from ...runtime.search_rules import NodeType, SearchRules
from ...store.loaded_graph import LoadedGraph
from .index import FactIndex
from .stored import PREFIX, decode_fact


class Memory(Feature):
    search_rules = SearchRules(
        types={
            "Fact": NodeType("told", ("text", "about", "key")),
            "Document": NodeType("digest", ("title",), ("source",)),
            "Passage": NodeType("line", ("heading", "text"), ("source", "line")),
        }
    )

    def on_commit(self, loaded: LoadedGraph, events: list[Event]) -> None:
        if isinstance(index := loaded.derived.get(FactIndex), FactIndex):
            index.note(events)

    async def widen_purge(self, call: Call, scope: PurgeScope) -> None:
        """A fact holds the ids of its subjects, and of the nodes that it mentions."""
        if scope.nodes is not None:
            index = await build(call.loaded, FactIndex)
            await finish(index.catch_up(call.loaded))
            scope.nodes |= {entry[2] for id in scope.nodes for entry in index.by_node.get(id, ())}
            for id in [it for it in scope.nodes if it.startswith(PREFIX)]:
                fact = index.facts.get(id) or decode_fact(await scope.last_written(id))
                scope.nodes.update(fact.former_ids if fact else ())
        else:
            call.loaded.derived.pop(FactIndex, None)

"""Tells the core what to search in a fact, and makes facts follow a rename or a purge."""

from ....shared.contracts.events import Edit
from ...concurrency.steps import finish
from ...runtime.call import Call
from ...runtime.derived import build
from ...runtime.feature import Feature, PurgeScope
from ...runtime.search_rules import NodeType, SearchRules
from .index import FactIndex
from .renaming import follow_rename
from .stored import ABOUT, MENTIONS, PREFIX, decode_fact


class Memory(Feature):
    search_rules = SearchRules(
        types={
            "Fact": NodeType("told", ("text", "about", "key"), ("ended_for",)),
            "Document": NodeType("digest", ("title", "front_matter"), ("source",)),
            "Passage": NodeType("line", ("heading", "text"), ("source", "line", "page"), True),
        }
    )

    async def widen_rename(self, call: Call, old: str, new: str) -> list[Edit]:
        return await follow_rename(call, old, new)

    async def widen_purge(self, call: Call, scope: PurgeScope) -> None:
        """A fact holds the ids of its subjects, and of the nodes that it mentions."""
        if scope.nodes is not None:
            index = await build(call.loaded, FactIndex)
            await finish(index.catch_up(call.loaded))
            linked = await scope.ever_linked(PREFIX, scope.nodes)
            named = {id for id, type in linked if type in (ABOUT, MENTIONS)}
            scope.nodes |= {entry[2] for id in scope.nodes for entry in index.by_node.get(id, ())}
            scope.nodes |= {id for id in named if id not in call.graph.slots}  # such as retracted
            for id in [it for it in scope.nodes if it.startswith(PREFIX)]:
                fact = index.facts.get(id) or decode_fact(await scope.last_written(id))
                scope.nodes.update(fact.former_ids if fact else ())
        else:
            call.loaded.derived.pop(FactIndex, None)

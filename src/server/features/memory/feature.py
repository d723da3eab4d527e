"""Tells the core what to search in a fact, and makes facts follow a rename or a purge."""

from ....shared.contracts.events import Edit
from ....shared.names import PLAIN_KINDS
from ...concurrency.steps import finish
from ...runtime.call import Call
from ...runtime.derived import build
from ...runtime.feature import Feature, PurgeScope
from ...runtime.search_rules import NodeType, SearchRules
from . import purging
from .index import FactIndex
from .renaming import follow_rename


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
        if scope.nodes is None:
            call.loaded.derived.pop(FactIndex, None)
        elif call.loaded.kind in PLAIN_KINDS:
            index = await build(call.loaded, FactIndex)
            await finish(index.catch_up(call.loaded))
            await purging.widen_purge(call.graph, index, scope)

"""Says what to search in a fact, and makes facts follow a rename, revert or purge."""

from ....shared.contracts.events import DropNode, Edit
from ....shared.names import PLAIN_KINDS
from ...concurrency.steps import finish
from ...runtime.call import Call
from ...runtime.derived import build
from ...runtime.feature import Feature, PurgeScope
from ...runtime.search_rules import NodeType, SearchRules
from . import purging
from .index import FactIndex
from .intervals import FactChanges
from .renaming import follow_rename
from .stored import PREFIX, decode_fact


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

    async def widen_revert(self, call: Call, id: str, packed: bytes | None) -> list[Edit]:
        """Returns the edits that give a reverted fact its edges and end its predecessor, as
        `restore` does.
        """
        if not id.startswith(PREFIX):
            return []
        index = await build(call.loaded, FactIndex)
        await finish(index.catch_up(call.loaded))
        changes = FactChanges(index)
        if packed and (fact := decode_fact(packed)):
            changes.revive(id, fact, packed)
            edits = changes.edits_with_entities(call.graph, fact)
            return edits if id in index.facts or id in call.graph.slots else [*edits, DropNode(id)]
        if packed is None and id in index.facts:
            changes.retract(id)
        return [it for it in changes.edits(call.graph, set()) if it != DropNode(id)]

    async def widen_purge(self, call: Call, scope: PurgeScope) -> None:
        if scope.nodes is None:
            call.loaded.derived.pop(FactIndex, None)
        elif call.loaded.kind in PLAIN_KINDS:
            await purging.widen_purge(call.loaded, scope)

"""Makes facts follow a node that is renamed, or merged into another."""

from collections.abc import Iterator

from msgspec.structs import replace

from ....shared import parts
from ....shared.contracts.events import Edit, MergeNode
from ....shared.contracts.memory import ALIASES
from ....shared.properties import pack
from ...concurrency.steps import Steps, finish
from ...graph.model import Graph
from ...runtime.call import Call
from ...runtime.derived import build, updating
from .index import FactIndex
from .intervals import FactChanges
from .stored import PREFIX
from .subjects import aliases_in


async def follow_rename(call: Call, old: str, new: str) -> list[Edit]:
    """Returns the edits to the facts that name the node or cite one of its parts.

    A subject of facts keeps its old name as an alias. The graph must be frozen.
    """
    graph = call.graph
    edits, were_subjects = await move_facts(call, {old: new})
    if not were_subjects:
        return edits
    aliases = [*aliases_in(graph.get(new) or b""), *aliases_in(graph.packed[graph.slots[old]])]
    return [MergeNode(new, pack({ALIASES: sorted({*aliases, old} - {new})})), *edits]


async def move_facts(call: Call, renames: dict[str, str]) -> tuple[list[Edit], bool]:
    """Returns the edits that point facts at nodes' new ids, and whether any fact was about one
    of the nodes or mentioned it. The graph must be frozen."""
    graph = call.graph
    new_ids = dict(pair for old, new in renames.items() for pair in _new_ids(graph, old, new))
    if not (citing := await finish(_facts_pointing_at(graph, new_ids))):
        return [], False
    index = await build(call.loaded, FactIndex)
    await finish(index.catch_up(call.loaded))
    were_subjects = any(old in index.by_node for old in renames)
    with updating(call.loaded, index):  # or a reader would undo the changes between their steps
        return await finish(_renamed(graph, index, renames, citing)), were_subjects


def _new_ids(graph: Graph, old: str, new: str) -> Iterator[tuple[str, str]]:
    """Yields the node and its parts, each with the id that it is about to have."""
    yield old, new
    for part in graph.parts.of(old):
        yield from _new_ids(graph, part, parts.moved(part, new)[0])


def _facts_pointing_at(graph: Graph, new_ids: dict[str, str]) -> Steps[dict[str, dict[str, str]]]:
    """Returns the facts that have an edge to these nodes, each with the new ids of those."""
    found: dict[str, dict[str, str]] = {}
    for old, new in new_ids.items():
        for source in graph.edges.sources[graph.slots[old]]:
            if graph.ids[source].startswith(PREFIX):
                found.setdefault(graph.ids[source], {})[old] = new
            yield
    return found


def _renamed(
    graph: Graph, index: FactIndex, renames: dict[str, str], citing: dict[str, dict[str, str]]
) -> Steps[list[Edit]]:
    """Returns the edits that point facts at the new ids.

    After a merge, the facts that the two nodes had under one key end each other.
    """
    changes, edits = FactChanges(index), []
    for id, new_ids in citing.items():
        if fact := index.facts.get(id):
            assertions = (
                replace(it, source=new_ids.get(it.source, it.source))
                if isinstance(it.source, str)
                else it
                for it in fact.assertions
            )
            changes.put(id, fact.with_assertions(assertions))
        yield
    changes.settle()
    for old, new in renames.items():
        while entries := index.by_node.get(old):
            changes.rename(entries[-1][2], old, new)
            yield
    for edit in changes.edits(graph, {*renames.values()}):
        edits.append(edit)
        yield
    return edits

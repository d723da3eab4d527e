"""Reserves a taxonomy's node ids, and widens a purge to the records that quote its target."""

from ....shared.contracts.taxonomy import TaxonomyWrite
from ....shared.contracts.taxonomy_records import LEDGER_PREFIXES, PREFIX, TAG_GRAPH, TAG_PATH
from ....shared.errors import Conflict
from ...concurrency.steps import Steps, finish
from ...graph.model import Graph
from ...runtime.call import Call
from ...runtime.feature import Feature, PurgeScope
from ...runtime.reserved import ReservedIds
from ...runtime.search_rules import SearchRules
from .stored import HOLDS_TAXONOMY, LINE, MESSAGE, NODE, RETIRED, decode_line, fingerprint_in


class Taxonomies(Feature):
    reserved = ReservedIds("taxonomy", HOLDS_TAXONOMY, PREFIX, TaxonomyWrite)
    # A tag is ranked by its position in the tree, so its words must not be matched as well.
    search_rules = SearchRules(
        LEDGER_PREFIXES, (TAG_GRAPH, TAG_PATH), tag_keys=(TAG_GRAPH, TAG_PATH)
    )

    async def widen_purge(self, call: Call, scope: PurgeScope) -> None:
        """Adds a message's ledger lines, and the messages whose paths named a removed node."""
        graph = call.graph
        reserved = {id for id in scope.nodes or () if id.startswith(PREFIX)}
        if HOLDS_TAXONOMY not in graph.metadata or (scope.nodes is not None and not reserved):
            return
        for id in reserved:
            if not id.startswith(MESSAGE) and (not id.startswith(NODE) or id in graph.slots):
                raise Conflict(
                    f"{id!r} cannot be purged: of a taxonomy, purge {MESSAGE}<fingerprint>,"
                    f" or {NODE}<id> once it is merged or removed"
                )
        if scope.nodes is not None:
            scope.nodes |= await finish(_with_their_lines(graph, reserved))
        call.loaded.derived.clear()


def _with_their_lines(graph: Graph, ids: set[str]) -> Steps[set[str]]:
    names = {id.removeprefix(NODE) for id in ids if id.startswith(NODE)}
    messages = {id.removeprefix(MESSAGE) for id in ids if id.startswith(MESSAGE)}
    lines: dict[str, list[str]] = {}
    for id, packed in zip(graph.ids, graph.packed, strict=True):
        if id.startswith(LINE):
            lines.setdefault(fingerprint_in(id), []).append(id)
            if names and not names.isdisjoint(decode_line(packed).path):
                messages.add(fingerprint_in(id))
        yield
    erased = (id for message in messages for id in (MESSAGE + message, *lines.get(message, ())))
    return {*erased, *(RETIRED + name for name in names)}

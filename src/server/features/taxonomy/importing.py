"""Taking in what a peer or a folder holds. What is here already wins."""

import re
from collections import ChainMap

from msgspec.structs import replace

from ....shared.contracts import taxonomy as ops
from ....shared.contracts.taxonomy_records import (
    MAX_TAXONOMY_NODES,
    LedgerEntry,
    Tally,
    TaxonomyNode,
)
from ....shared.errors import LimitExceeded
from ....shared.limits import MAX_EVENT_BYTES
from ...runtime.call import Call, handler
from .index import index_of
from .transaction import Transaction, checked_record
from .tree import Tree


@handler
def adopt_nodes(call: Call, request: ops.AdoptNodes) -> Tally:
    transaction, tally = Transaction(call, index_of(call)), Tally()
    tree = transaction.tree
    new: dict[str, TaxonomyNode] = {}
    for node in request.nodes:
        if node.id in tree.nodes or node.id in tree.gone or node.id in new:
            tally.present += 1
        elif len(tree.nodes) + len(new) >= MAX_TAXONOMY_NODES:
            tally.problems.append(f"{node.id!r} is past the limit of {MAX_TAXONOMY_NODES} nodes")
        elif problem := _excess(node):
            tally.problems.append(f"{node.id!r}: {problem}")
        else:
            new[node.id] = _past_merges(tree, node)
    # All together, as nodes may refer to each other. One that fails may fail others.
    view = ChainMap(new, tree.nodes)
    while failed := {id: why for id, node in new.items() if (why := tree.problem(node, view))}:
        tally.problems += failed.values()
        for id in failed:
            del new[id]
    levels = [level.id for level in tree.schema.levels]
    for node in sorted(new.values(), key=lambda node: levels.index(node.level)):
        transaction.put_node(replace(node, created_at=node.created_at or transaction.now))
    tally.added = len(new)
    return _write(transaction, tally)


def _past_merges(tree: Tree, node: TaxonomyNode) -> TaxonomyNode:
    refs = {name: tree.successor(node.axes[name]) for name in tree.refs(node)}
    parent = tree.successor(node.parent_id) if node.parent_id else None
    return replace(node, parent_id=parent, axes=node.axes | refs)


@handler
def adopt_messages(call: Call, request: ops.AdoptMessages) -> Tally:
    transaction, tally = Transaction(call, index_of(call)), Tally()
    for *earlier, last in request.messages:
        route, local = transaction.tree.route(last.path, {}), transaction.latest(last.fingerprint)
        problem = None
        if not re.fullmatch("[0-9a-f]{32}", last.fingerprint):
            problem = "a fingerprint is 32 hex digits"
        elif not route.path:
            problem = route.problem
        elif last.status == "approved":
            if local and local.status == "rejected" and local.path == route.path:
                problem = "it was rejected here"
            elif not (local or transaction.tree.descends(route.path)):
                problem = f"there is no node {route.new[0].id!r}" if route.new else route.problem
        if problem := problem or _excess(*(replace(it, text=None) for it in (*earlier, last))):
            tally.problems.append(f"{last.fingerprint}: {problem}")
        elif local:
            tally.present += 1
        else:
            _append_history(transaction, [*earlier, replace(last, path=route.path)])
            tally.added += 1
    return _write(transaction, tally)


def _append_history(transaction: Transaction, lines: list[LedgerEntry]) -> None:
    text = max((line.text or "" for line in lines), key=len)
    for line in lines:
        transaction.append(replace(line, fingerprint=lines[-1].fingerprint, text=text))
        text = ""


def _excess(*records: TaxonomyNode | LedgerEntry) -> str | None:
    """One that is too large to keep fails alone, rather than end the pull half done."""
    try:
        for record in records:
            checked_record(record)
    except LimitExceeded as error:
        return str(error)
    return None


def _write(transaction: Transaction, tally: Tally) -> Tally:
    if transaction.bytes > MAX_EVENT_BYTES:
        raise LimitExceeded(f"one call adopts at most {MAX_EVENT_BYTES} bytes")
    tally.failed = len(tally.problems)
    transaction.write(replace(tally, problems=[]))  # a purge could not reach what they quote
    return tally

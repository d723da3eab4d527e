"""Creates a taxonomy, sets its policy, merges and removes its nodes, and imports a peer's.

In an import, whatever the taxonomy already has wins over the peer's version.
"""

import re
from collections import ChainMap, Counter
from collections.abc import Callable, Iterable

from msgspec.structs import replace

from ....shared.contracts import taxonomy as ops
from ....shared.contracts.events import Mark, PutNode
from ....shared.contracts.records import Written
from ....shared.contracts.taxonomy_records import (
    EVERYONE,
    MAX_TAXONOMY_NODES,
    MAX_TAXONOMY_SCHEMA_BYTES,
    PREFIX,
    Axis,
    LedgerEntry,
    Tally,
    TaxonomyNode,
    TaxonomyPolicy,
    TaxonomySchema,
    TaxonomySetup,
)
from ....shared.errors import Conflict, InvalidRequest, LimitExceeded, NotFound
from ....shared.limits import MAX_EVENT_BYTES
from ....shared.names import ID_PATTERN
from ....shared.properties import pack
from ...concurrency.steps import Steps, finish
from ...runtime.call import Call, handler
from ...runtime.derived import build
from ...runtime.reserved import check_no_look_alikes
from .stored import HOLDS_TAXONOMY, SETUP, TaxonomyIndex, index_of
from .transaction import Transaction, checked_record, write_in_steps
from .tree import Tree


@handler
async def create_taxonomy(call: Call, request: ops.CreateTaxonomy) -> Written:
    async with call.frozen() as graph:
        if HOLDS_TAXONOMY not in graph.metadata:
            return await _create(call, TaxonomySetup(request.schema, request.policy))
        if (await build(call.loaded, TaxonomyIndex)).tree.schema != request.schema:
            raise Conflict(f"graph {request.graph!r} has a taxonomy with another schema")
        return call.write([])


@handler
async def adopt_schema(call: Call, request: ops.AdoptSchema) -> Written:
    async with call.frozen() as graph:
        if HOLDS_TAXONOMY not in graph.metadata:
            return await _create(call, TaxonomySetup(request.schema, request.policy))
        index = await build(call.loaded, TaxonomyIndex)
        ours, theirs = (
            [level.id for level in schema.levels] for schema in (index.tree.schema, request.schema)
        )
        if ours == theirs:
            return call.write([])
        if index.tree.nodes or index.lines:
            raise Conflict(
                f"the schemas do not match: the levels here are {', '.join(ours)}, and the other's"
                f" are {', '.join(theirs)}. Bring it into a graph that has no taxonomy yet"
            )
        check_schema(request.schema)
        written = call.write([PutNode(SETUP, pack(TaxonomySetup(request.schema, index.policy)))])
        del call.loaded.derived[TaxonomyIndex]
        return written


async def _create(call: Call, setup: TaxonomySetup) -> Written:
    check_schema(setup.schema)
    check_policy(setup.policy)
    await finish(check_no_look_alikes(call.graph, PREFIX))
    return call.write([PutNode(SETUP, pack(setup)), Mark(HOLDS_TAXONOMY, call.graph.version + 1)])


@handler
def configure_taxonomy(call: Call, request: ops.ConfigureTaxonomy) -> Written:
    check_policy(request.policy)
    transaction = Transaction(call, index_of(call))
    transaction.put(SETUP, TaxonomySetup(transaction.tree.schema, request.policy))
    return transaction.write()


@handler
async def merge_nodes(call: Call, request: ops.MergeTaxonomyNodes) -> Written:
    def work(transaction: Transaction) -> Steps[None]:
        source, target = (_find(transaction.tree, id) for id in (request.source, request.target))
        if source is target or source.level != target.level:
            raise InvalidRequest(
                f"merge two different nodes of one level: {source.id!r} is at {source.level!r},"
                f" and {target.id!r} at {target.level!r}"
            )

        def repointed(entry: LedgerEntry) -> LedgerEntry:
            path = transaction.tree.route(entry.path, {}).path
            return replace(entry, path=path, reason=f"{source.id} was merged into {target.id}")

        yield from _retire(transaction, {source.id}, target.id, repointed)

    return await write_in_steps(call, work)


@handler
async def remove_node(call: Call, request: ops.RemoveTaxonomyNode) -> Written:
    def work(transaction: Transaction) -> Steps[None]:
        tree, subtree = transaction.tree, set()
        _find(tree, request.id)
        for id in tree.nodes:
            if request.id in tree.path_of(id):
                subtree.add(id)
            yield
        reason = f"{request.id} was removed"
        yield from _retire(
            transaction,
            subtree,
            None,
            lambda entry: replace(entry, status="rejected", reason=reason),
        )

    return await write_in_steps(call, work)


def _find(tree: Tree, id: str) -> TaxonomyNode:
    if node := tree.nodes.get(id):
        return node
    raise NotFound(f"the taxonomy has no node {id!r}: see `epigraph taxonomy tree`")


def _retire(
    transaction: Transaction,
    ids: set[str],
    into: str | None,
    amend: Callable[[LedgerEntry], LedgerEntry],
) -> Steps[None]:
    """Removes nodes, and points whatever referred to them at `into`, or at nothing."""
    tree = transaction.tree
    for id in [*sorted(ids), *(id for id, successor in tree.retired.items() if successor in ids)]:
        transaction.retire(id, into)
        yield
    for node in [*tree.nodes.values()]:
        stale = [name for name in tree.refs(node) if node.axes[name] in ids]
        if stale or node.parent_id in ids:
            axes = {name: value for name, value in node.axes.items() if name not in stale}
            axes |= dict.fromkeys(stale, into) if into else {}
            parent = into if node.parent_id in ids else node.parent_id
            transaction.put_node(replace(node, parent_id=parent, axes=axes))
        yield
    for fingerprint in transaction.index.lines:
        entry = transaction.latest(fingerprint)
        if entry and entry.status != "rejected" and not ids.isdisjoint(entry.path):
            transaction.append(
                replace(amend(entry), time=transaction.now, reviewer=transaction.call.agent)
            )
        yield


def check_schema(schema: TaxonomySchema) -> None:
    if len(pack(schema)) > MAX_TAXONOMY_SCHEMA_BYTES:
        raise LimitExceeded(f"a schema has at most {MAX_TAXONOMY_SCHEMA_BYTES} bytes")
    ids = [level.id for level in schema.levels]
    _check_names(ids, "the schema's levels")
    for level in schema.levels:
        _check_names([axis.name for axis in level.axes], f"the axes of level {level.id!r}")
        for axis in level.axes:
            _check_axis(axis, ids)
    for axis in filter(None, (schema.leaf_input, schema.leaf_output)):
        _check_axis(axis, ids)


def check_policy(policy: TaxonomyPolicy) -> None:
    for party in (*policy.open_to, *policy.reviewers):
        if party != EVERYONE and not re.fullmatch(f"(agent|team):{ID_PATTERN}", party):
            raise InvalidRequest(
                f"{party!r} names nobody: write agent:<id>, team:<name> or {EVERYONE}"
            )


def _check_names(names: Iterable[str], what: str) -> None:
    for name, count in Counter(names).items():
        if not name.strip():
            raise InvalidRequest(f"one of {what} has no name")
        if count > 1:
            raise InvalidRequest(f"{name!r} is {count} times among {what}")


def _check_axis(axis: Axis, levels: list[str]) -> None:
    if axis.type == "enum" and not axis.values:
        raise InvalidRequest(f"the enum axis {axis.name!r} lists no values")
    if axis.type == "ref" and axis.ref_level not in levels:
        raise InvalidRequest(
            f"the ref axis {axis.name!r} must refer to one of the levels {', '.join(levels)},"
            f" not {axis.ref_level!r}"
        )


@handler
def adopt_nodes(call: Call, request: ops.AdoptNodes) -> Tally:
    transaction, tally = Transaction(call, index_of(call)), Tally()
    tree = transaction.tree
    new: dict[str, TaxonomyNode] = {}
    for node in request.nodes:
        if node.id in tree.nodes or node.id in tree.retired or node.id in new:
            tally.present += 1
        elif len(tree.nodes) + len(new) >= MAX_TAXONOMY_NODES:
            tally.problems.append(f"{node.id!r} is past the limit of {MAX_TAXONOMY_NODES} nodes")
        elif problem := _size_problem(node):
            tally.problems.append(f"{node.id!r}: {problem}")
        else:
            new[node.id] = _with_successors(tree, node)
    # New nodes are checked together, because they may refer to each other. Dropping one may make
    # others invalid, so this repeats.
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


def _with_successors(tree: Tree, node: TaxonomyNode) -> TaxonomyNode:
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
        if problem := problem or _size_problem(
            *(replace(it, text=None) for it in (*earlier, last))
        ):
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


def _size_problem(*records: TaxonomyNode | LedgerEntry) -> str | None:
    """Returns why a record is too large to store, or None. Only that item then fails."""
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
    # The stored reply leaves out the problems, because a purge could not erase what they quote.
    transaction.write(replace(tally, problems=[]))
    return tally

"""Making a taxonomy, setting its policy, and merging or removing its nodes."""

import re
from collections import Counter
from collections.abc import Callable, Iterable

from msgspec.structs import replace

from ....shared.contracts import taxonomy as ops
from ....shared.contracts.events import Mark, PutNode
from ....shared.contracts.records import Written
from ....shared.contracts.taxonomy_records import (
    EVERYONE,
    MAX_TAXONOMY_SCHEMA_BYTES,
    PREFIX,
    Axis,
    LedgerEntry,
    TaxonomyNode,
    TaxonomyPolicy,
    TaxonomySchema,
    TaxonomySetup,
)
from ....shared.errors import Conflict, InvalidRequest, LimitExceeded, NotFound
from ....shared.names import ID_PATTERN
from ....shared.properties import pack
from ...concurrency.steps import Steps, finish
from ...runtime.call import Call, handler
from ...runtime.derived import build
from ...runtime.reserved import check_no_look_alikes
from .index import Index, index_of
from .stored import HOLDS_TAXONOMY, SETUP
from .transaction import Transaction, write_in_steps
from .tree import Tree


@handler
async def create_taxonomy(call: Call, request: ops.CreateTaxonomy) -> Written:
    async with call.frozen() as graph:
        if HOLDS_TAXONOMY not in graph.metadata:
            return await _create(call, TaxonomySetup(request.schema, request.policy))
        if (await build(call.loaded, Index)).tree.schema != request.schema:
            raise Conflict(f"graph {request.graph!r} has a taxonomy with another schema")
        return call.write([])


@handler
async def adopt_schema(call: Call, request: ops.AdoptSchema) -> Written:
    async with call.frozen() as graph:
        if HOLDS_TAXONOMY not in graph.metadata:
            return await _create(call, TaxonomySetup(request.schema, request.policy))
        index = await build(call.loaded, Index)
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
        del call.loaded.derived[Index]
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
    """Remove nodes. What pointed at them points at `into`, or at nothing."""
    tree = transaction.tree
    for id in [*sorted(ids), *(id for id, successor in tree.gone.items() if successor in ids)]:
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

"""The operations that add to the ledger: a model's proposal, a review, and teaching."""

from msgspec.structs import replace

from ....shared.contracts import taxonomy as ops
from ....shared.contracts.records import Written
from ....shared.contracts.taxonomy_records import Example, LedgerEntry, PathAxes, ReviewStatus
from ....shared.errors import Conflict, InvalidRequest, LimitExceeded, NotFound
from ....shared.limits import MAX_WAITING_PROPOSALS
from ....shared.taxonomy import fingerprint, normalise, repair_id, repair_path
from ...concurrency.steps import Steps
from ...runtime.call import Call, handler
from .access import authorize, check_reviewer
from .classifying import ModelLocks
from .stored import TaxonomyIndex, index_of
from .transaction import Transaction, write_in_steps
from .tree import Route, Tree


@handler
def propose_path(call: Call, request: ops.ProposePath) -> ReviewStatus:
    index, example = authorize(call, to_propose=True), request.example
    key = fingerprint(example.text, example.channel, example.sender)
    call.feature(ModelLocks).release(call, key)
    route, before = index.tree.route(example.path, example.axes), index.latest(key)
    if before and (before.status != "rejected" or before.path == route.path):
        return before.status
    if not route.path:
        raise InvalidRequest(route.problem)
    confidence = request.confidence
    if confidence is not None and not 0 <= confidence <= 1:
        confidence = None  # a value such as 85 may or may not be a percentage
    # A message that was once rejected always needs a review, whatever the policy says.
    approved = before is None and _policy_approves(index, route, confidence)
    if not approved and index.pending_by[call.agent] >= MAX_WAITING_PROPOSALS:
        raise LimitExceeded(
            f"{call.agent} has {MAX_WAITING_PROPOSALS} classifications pending: have them reviewed"
        )
    transaction = Transaction(call, index)
    status: ReviewStatus = "approved" if approved else "pending"
    if approved:
        transaction.commit_route(route, call.agent)
    entry = _entry(transaction, example, route)
    transaction.append(replace(entry, source="llm", status=status, confidence=confidence))
    transaction.write(status)
    return status


def _policy_approves(index: TaxonomyIndex, route: Route, confidence: float | None) -> bool:
    policy = index.policy
    if route.problem:
        return False
    sure = policy.confidence < 1 and confidence is not None and confidence >= policy.confidence
    if sure or policy.approval == "any":
        return True
    extends = policy.approval == "extend-leaves" and index.tree.adds_a_leaf_at_most(route)
    return extends and not index.tree.twin(route)


@handler
def review_classification(call: Call, request: ops.ReviewClassification) -> Written:
    check_reviewer(call)
    transaction = Transaction(call, index_of(call))
    before = transaction.latest(request.fingerprint)
    if before is None:
        raise NotFound(f"no classification has the fingerprint {request.fingerprint!r}")
    check_reviewer(call, before)
    if request.if_time not in (None, before.time):
        raise Conflict(
            f"{request.fingerprint} has changed since it was read, and is {before.status}"
        )
    entry = replace(before, status="rejected")
    if request.decision == "approve":
        corrected = {id: before.axes.get(id, {}) | it for id, it in (request.axes or {}).items()}
        axes = before.axes | corrected
        if request.path:
            route = _route_of_shorthand(transaction.tree, request.path, axes)
        else:
            route = transaction.tree.route(before.path, axes)
        if route.problem:
            raise Conflict(f"{request.fingerprint} cannot be approved: {route.problem}")
        transaction.commit_route(route, call.agent)
        entry = replace(before, status="approved", path=route.path)
        if route.path != before.path or request.axes:
            new_axes = {node.id: node.axes for node in route.new}
            entry = replace(entry, source="user", axes=new_axes, confidence=None)
    if entry != before:
        transaction.append(
            replace(entry, time=transaction.now, reviewer=call.agent, reason=request.reason)
        )
    return transaction.write()


@handler
async def teach(call: Call, request: ops.Teach) -> Written:
    def work(transaction: Transaction) -> Steps[None]:
        for example in request.examples:
            _teach(transaction, example)
            yield

    return await write_in_steps(call, work)


def _teach(transaction: Transaction, example: Example) -> None:
    route = _route_of_shorthand(transaction.tree, example.path, example.axes)
    problem = route.problem if normalise(example.text) else "its text is empty"
    if problem:
        raise InvalidRequest(
            f"cannot teach {example.text[:60]!r} as {'/'.join(example.path)!r}: {problem}"
        )
    transaction.commit_route(route, transaction.call.agent)
    entry = _entry(
        transaction, replace(example, axes={node.id: node.axes for node in route.new}), route
    )
    before = transaction.latest(entry.fingerprint)
    recorded = before and (before.source, before.status, before.path)
    if recorded != ("user", "approved", route.path):
        transaction.append(entry)


def _route_of_shorthand(tree: Tree, given: list[str], axes: PathAxes) -> Route:
    """Resolves a path that a person typed.

    They may leave out a known node's ancestors, and a new node's `name` axis if it equals its id.
    """
    path = repair_path(given)
    path = (tree.path_of(path[0]) if len(path) == 1 else None) or path
    if not (route := tree.route(path, axes)).problem:
        return route
    named = tree.route(path, {id: {"name": id} for id in path} | axes)
    return route if named.problem else named


def _entry(transaction: Transaction, example: Example, route: Route) -> LedgerEntry:
    axes = {repair_id(id): given for id, given in example.axes.items()}
    return LedgerEntry(
        fingerprint=fingerprint(example.text, example.channel, example.sender),
        time=transaction.now,
        path=route.path,
        source="user",
        status="approved",
        axes={id: axes[id] for id in route.path if axes.get(id)},
        agent=transaction.call.agent,
        channel=example.channel,
        sender=example.sender,
        leaf={"input": example.channel} if example.channel else {},
        text=example.text,
    )

"""The three ways into the ledger: a model's proposal, a review, and teaching."""

from msgspec.structs import replace

from ....shared.contracts import taxonomy as ops
from ....shared.contracts.records import Written
from ....shared.contracts.taxonomy_records import Example, LedgerEntry, PathAxes, Standing
from ....shared.errors import Conflict, InvalidRequest, LimitExceeded, NotFound
from ....shared.limits import MAX_WAITING_PROPOSALS
from ....shared.taxonomy import fingerprint, normalise, repair_id, repair_path
from ...concurrency.steps import Steps
from ...runtime.call import Call, handler
from .claims import Claims
from .draft import Draft, write_in_steps
from .index import Index, index_of
from .roles import check_reviewer, enter
from .tree import Route, Tree


@handler
def propose_path(call: Call, request: ops.ProposePath) -> Standing:
    index, example = enter(call, to_propose=True), request.example
    key = fingerprint(example.text, example.channel, example.sender)
    call.feature(Claims).release(call, key)
    route, before = index.tree.route(example.path, example.axes), index.latest(key)
    if before and (before.status != "rejected" or before.path == route.path):
        return before.status
    if not route.path:
        raise InvalidRequest(route.problem)
    confidence = request.confidence
    if confidence is not None and not 0 <= confidence <= 1:
        confidence = None  # 85 may be a percentage, or anything else
    # What a reviewer has once refused goes back to a reviewer.
    approved = before is None and _policy_approves(index, route, confidence)
    if not approved and index.pending_by[call.agent] >= MAX_WAITING_PROPOSALS:
        raise LimitExceeded(
            f"{call.agent} has {MAX_WAITING_PROPOSALS} classifications pending: have them reviewed"
        )
    draft = Draft(call, index)
    status: Standing = "approved" if approved else "pending"
    if approved:
        draft.commit_route(route, call.agent)
    entry = _entry(draft, example, route)
    draft.append(replace(entry, source="llm", status=status, confidence=confidence))
    draft.write(status)
    return status


def _policy_approves(index: Index, route: Route, confidence: float | None) -> bool:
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
    draft = Draft(call, index_of(call))
    before = draft.latest(request.fingerprint)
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
            route = _as_people_write(draft.tree, request.path, axes)
        else:
            route = draft.tree.route(before.path, axes)
        if route.problem:
            raise Conflict(f"{request.fingerprint} cannot be approved: {route.problem}")
        draft.commit_route(route, call.agent)
        entry = replace(before, status="approved", path=route.path)
        if route.path != before.path or request.axes:
            new_axes = {node.id: node.axes for node in route.new}
            entry = replace(entry, source="user", axes=new_axes, confidence=None)
    if entry != before:
        draft.append(replace(entry, time=draft.now, reviewer=call.agent, reason=request.reason))
    return draft.write()


@handler
async def teach(call: Call, request: ops.Teach) -> Written:
    def work(draft: Draft) -> Steps[None]:
        for example in request.examples:
            _teach(draft, example)
            yield

    return await write_in_steps(call, work)


def _teach(draft: Draft, example: Example) -> None:
    route = _as_people_write(draft.tree, example.path, example.axes)
    problem = route.problem if normalise(example.text) else "its text is empty"
    if problem:
        raise InvalidRequest(
            f"cannot teach {example.text[:60]!r} as {'/'.join(example.path)!r}: {problem}"
        )
    draft.commit_route(route, draft.call.agent)
    entry = _entry(draft, replace(example, axes={node.id: node.axes for node in route.new}), route)
    before = draft.latest(entry.fingerprint)
    by_role = before and (before.source, before.status, before.path)
    if by_role != ("user", "approved", route.path):
        draft.append(entry)


def _as_people_write(tree: Tree, given: list[str], axes: PathAxes) -> Route:
    """They need not spell out a known node's ancestors, nor that a new one's name is its id."""
    path = repair_path(given)
    path = (tree.path_of(path[0]) if len(path) == 1 else None) or path
    if not (route := tree.route(path, axes)).problem:
        return route
    named = tree.route(path, {id: {"name": id} for id in path} | axes)
    return route if named.problem else named


def _entry(draft: Draft, example: Example, route: Route) -> LedgerEntry:
    axes = {repair_id(id): given for id, given in example.axes.items()}
    return LedgerEntry(
        fingerprint=fingerprint(example.text, example.channel, example.sender),
        time=draft.now,
        path=route.path,
        source="user",
        status="approved",
        axes={id: axes[id] for id in route.path if axes.get(id)},
        agent=draft.call.agent,
        channel=example.channel,
        sender=example.sender,
        leaf={"input": example.channel} if example.channel else {},
        text=example.text,
    )

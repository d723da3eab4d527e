"""The handlers of queries.

A query whose plan is cached and that ends within one turn is answered at once, without a task.
"""

from collections.abc import Awaitable
from contextlib import AsyncExitStack, closing
from functools import partial
from typing import TYPE_CHECKING, Any

from msgspec import Raw

from ....shared import properties
from ....shared.contracts import query as ops
from ....shared.contracts.events import Edit, Mark
from ....shared.errors import InvalidRequest, LimitExceeded
from ...concurrency.steps import finish
from ...graph.planning import Plan as Changes
from ...runtime.call import Call, handler
from ...runtime.long_calls import edit_in_slices
from .constraints import constraints_of
from .execution import Execution, advance, deadline, dispose
from .feature import Queries
from .greenlets import Pausable, free

if TYPE_CHECKING:
    from .compiler.plan import Plan

Query = ops.ReadQuery | ops.WriteQuery
Outcome = tuple[ops.Answer, list[Edit], list[Mark]]
"""The answer, and the changes to elements and to metadata that are still to be made."""


@handler
def read_query(call: Call, request: ops.ReadQuery) -> ops.Answer | Awaitable[ops.Answer]:
    return _answer(call, request)


@handler
def write_query(call: Call, request: ops.WriteQuery) -> ops.Answer | Awaitable[ops.Answer]:
    return _answer(call, request)


@handler
def recall_answer(call: Call, request: ops.RecallAnswer) -> Raw | None:
    packed = call.feature(Queries).answers.get((request.graph, request.version, call.agent))
    return None if packed is None else Raw(packed)


@handler
def list_constraints(call: Call, request: ops.ListConstraints) -> list[ops.Constraint]:
    return constraints_of(call.graph)


@handler
async def get_schema(call: Call, request: ops.GetSchema) -> ops.Schema:
    async with deadline(ops.MAX_QUERY_SECS):
        queries = call.feature(Queries)
        summarise = (await queries.compiler()).summarise
        graph = await call.ready()
        key = call.loaded.name, graph.version, graph.head
        if (schema := queries.schemas.get(key)) is None:
            with closing(Execution[ops.Schema](call, summarise)) as execution:
                schema = await execution.read()
            if call.graph is graph and graph.version == key[1]:
                queries.schemas[key] = schema
        return schema


def _answer(call: Call, request: Query) -> ops.Answer | Awaitable[ops.Answer]:
    plan = call.feature(Queries).plans.get(request.query)
    if plan is None:
        return _answer_in_turns(call, request, None)
    execution = _execution(call, request, plan)
    try:
        execution.pausable.take_turn()
    except BaseException:
        execution.close()
        raise
    if not execution.pausable.ended:
        return _answer_in_turns(call, request, execution)
    execution.close()
    answer, edits, metadata = execution.pausable.ended[0]
    if not (edits or metadata):
        return answer
    changes = Changes(call.graph)
    for _ in changes.add_in_slices(edits):
        return _answer_in_turns(call, request, None)  # it deletes too many parts for one turn
    written = call.write([*changes.changes, *metadata], _receipt(answer, call.graph.version + 1))
    return _kept(call, answer, written.version)


def _execution(call: Call, request: Query, plan: "Plan") -> Execution[Outcome]:
    if plan.writes and not request.writes:
        raise InvalidRequest(ops.ONLY_READS)
    parameters, most = properties.check(request.parameters), request.max_bytes

    def run(*where: Any) -> Outcome:
        outcome = plan.run(parameters, *where)
        if most and len(outcome[0].rows or ()) > most:
            raise LimitExceeded(f"the answer is past {most} bytes: add a LIMIT, or return less")
        return outcome

    return Execution(call, run)


async def _answer_in_turns(
    call: Call, request: Query, execution: Execution[Outcome] | None
) -> ops.Answer:
    async with AsyncExitStack() as stack, AsyncExitStack() as locks:
        async with deadline(request.deadline):
            if execution is None:
                plan = await _plan(call, request.query)
                await call.ready()
                execution = _execution(call, request, plan)
            stack.callback(execution.close)
            if not request.writes:
                return (await execution.read())[0]
            answer, edits, metadata = await execution.write(locks)
        if not (edits or metadata):
            return answer
        written = await edit_in_slices(call, edits, partial(_receipt, answer), metadata=metadata)
        return _kept(call, answer, written.version)


async def _plan(call: Call, text: str) -> "Plan":
    queries = call.feature(Queries)
    compiler = await queries.compiler()
    if plan := queries.plans.get(text):
        return plan
    pausable: Pausable[Plan] = Pausable(partial(compiler.Plan, text))
    try:
        await advance(call, pausable)
    finally:
        dispose(call, pausable)
    assert pausable.ended
    plans, evicted = queries.plans, []
    while plans.currsize + len(text) > plans.maxsize:
        evicted.append(plans.popitem())
    if evicted:  # a large plan takes too long to free in one step
        call.core.tasks.spawn(finish(free(evicted)))
    plan = plans[text] = pausable.ended[0]
    return plan


def _receipt(answer: ops.Answer, version: int) -> ops.Answer:
    """Returns the answer that the log keeps for a resend. Rows would escape a purge."""
    return ops.Answer([], None if answer.columns else [], version, changes=answer.changes)


def _kept(call: Call, answer: ops.Answer, version: int) -> ops.Answer:
    answer.version = version
    if answer.columns:
        answers, packed = call.feature(Queries).answers, properties.pack(answer)
        if len(packed) <= ops.MAX_ANSWER_BYTES:
            answers[call.loaded.name, version, call.agent] = packed
    return answer

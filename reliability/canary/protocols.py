"""Every operation through the async and the blocking client, and every method of epistemic-graph.

For each call, an interface yields the route's name, the output, and whether it succeeded. The
owner, who is the control, only reads, so that the canaries stay for the next interface.
"""

import asyncio
import re
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from functools import cache, partial
from typing import Any

import msgspec

from epigraph import Client, EpigraphError, connect
from epigraph.apps.forms import form_of
from epigraph.client.api.modes import run_now
from epigraph.server.epistemic.connection import METHODS
from epigraph.server.epistemic.table import Method
from epigraph.shared.contracts.table import OPERATIONS
from epigraph.shared.epistemic.snapshot import encode_snapshot
from tests.server.epistemic.peer import Wire

from .arguments import ArgumentMaker
from .private_data import OWNER, Canaries

Outputs = Iterator[tuple[str, object, bool]]

_EPISTEMIC_WRITE = re.compile(
    "Add|Remove|Clear|Create|Delete|Join|Leave|Close|Send|From|Reconcile|Apply|Batch|Register"
    "|Prune|Evict|Decay|Touch"
)

_BULK = {
    "operations_msgpack": b"\x90",
    "msgpack": encode_snapshot([], [], {}, []),
    "transactions": [],
}

_schema_of = cache(msgspec.json.schema)


def outcome_of(call: Callable[[], object]) -> tuple[object, bool]:
    try:
        return call(), True
    except EpigraphError as error:
        return error, False


def changes_data(operation: str) -> bool:
    return operation == "history.compact" or (
        operation in OPERATIONS and OPERATIONS[operation].writes
    )


def blocking(private: Canaries, agent: str, makers: list[ArgumentMaker]) -> Outputs:
    with private.daemon.connect_sync(token=private.tokens[agent]) as client:
        for name, request in _requests(agent, makers):
            yield name, *outcome_of(partial(run_now, client.router.call(request)))


def asynchronous(private: Canaries, agent: str, makers: list[ArgumentMaker]) -> Outputs:
    """All at once, so that calls share frames and replies."""
    return call_all(private.daemon.options(token=private.tokens[agent]), agent, makers)


def call_all(
    options: dict[str, Any], agent: str, makers: list[ArgumentMaker], at_once: int | None = None
) -> Outputs:
    """Call every operation through an async client that connects with these options."""
    names, requests = zip(*_requests(agent, makers), strict=True)
    permits = asyncio.Semaphore(at_once or len(requests))

    async def call(client: Client[Any], request: Any) -> object:
        async with permits:
            return await client.router.call(request)

    async def call_each() -> list[object]:
        async with connect(**options) as client:
            calls = (call(client, request) for request in requests)
            return await asyncio.gather(*calls, return_exceptions=True)

    for name, output in zip(names, asyncio.run(call_each()), strict=True):
        yield name, output, not isinstance(output, Exception)


def epistemic(private: Canaries, agent: str, makers: list[ArgumentMaker]) -> Outputs:
    with closing(Wire(private.daemon)) as wire:
        for name, method in METHODS.items():
            schema, bulk = _params_schema(method), {field: _BULK[field] for field in method.bulk}
            for maker in () if agent == OWNER and _EPISTEMIC_WRITE.match(name) else makers:
                params = maker.at(name).fill(schema, schema)
                if "node_id" in params:  # here it is no task's
                    params["node_id"] = maker.word("id", str)
                reply = wire.call(name, maker.graph, agent, **params, **bulk)
                yield name, reply, not isinstance(reply, Exception)


def _params_schema(method: Method) -> dict[str, Any]:
    """Without the bulk of a graph, which only writes take."""
    fields = msgspec.structs.fields(method.decode.__self__.type)
    wanted = [(f.name, f.type) for f in fields if f.required and f.name not in method.bulk]
    return msgspec.json.schema(msgspec.defstruct("Params", wanted))


def _requests(agent: str, makers: list[ArgumentMaker]) -> Iterator[tuple[str, Any]]:
    for name, operation in OPERATIONS.items():
        if agent == OWNER and changes_data(name):
            continue
        form, requests = form_of(operation), []
        schema = _schema_of(form.type)
        for maker in makers:
            with suppress(msgspec.ValidationError, EpigraphError):
                requests.append(
                    form.read(msgspec.convert(maker.at(name).fill(schema, schema), form.type))
                )
        if not requests:
            raise NotImplementedError(f"teach the canary to make a request of {name}")
        yield from ((name, request) for request in requests)

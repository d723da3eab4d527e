"""Makes one call at a time, and checks the daemon's reply against the package.

Every request that can name graphs names a scratch graph, even an invalid request. A daemon that
wrongly accepts one therefore changes nothing else.
"""

from collections.abc import Callable
from typing import Any

import msgspec

from ...client.net.wire import RESULT_DECODERS, UNDECODABLE, Reply
from ...shared.contracts.base import result_type
from ...shared.contracts.table import OPERATIONS
from ...shared.errors import InvalidRequest, LimitExceeded
from ...shared.names import DIRECTORY, OPERATOR
from ...shared.wire.layout import Layout
from ..cli.output import to_json
from ..forms import form_of
from .connection import RawConnection
from .examples import invalid_variants
from .package import INVALID, VALID, Fault, Json, Package
from .validation import Schemas

REFUSALS = (InvalidRequest.code, LimitExceeded.code)
_IN_PLACE = (
    "channel.acknowledge",
    "channel.subscribe",
    "reservation.take",
    "task.acknowledge",
    "task.heartbeat",
    "team.end_session",
    "team.open_session",
)
"""The writes that may overwrite state without adding an event to the log."""


class Stopped(Exception):
    """A scenario cannot go on. It has a message only if the cause is not a fault that is already
    recorded.
    """


class Checker:
    def __init__(self, package: Package, connection_of: Callable[[str], RawConnection]) -> None:
        self.graph = ""
        """The scratch graph of the current scenario."""
        self.layout: Layout | None = None
        """How graphs are spread over the shards. It is None if the daemon is the only one."""
        self.faults: list[Fault] = []
        self.covered: set[str] = set()
        self.latest = ""
        """The operation that was called last."""
        self.refused = 0
        self._package = package
        self._schemas = Schemas(package)
        self._connection_of = connection_of

    def __call__(self, operation: str, by: str = OPERATOR, /, **fields: Any) -> Any:
        """Calls an operation with its valid example, changed by `fields`. Returns the result."""
        name = self._package.primitives[operation]["request"]
        example = self._package.documents[f"{VALID}{name}.json"]
        scratch = {"graph": self.graph, "graphs": [self.graph]}
        overrides = {field: value for field, value in scratch.items() if field in example} | fields
        request = example | overrides | {"extensions": {"x-conformance": True}}
        graph = request.get("graph", DIRECTORY if OPERATIONS[operation].writes else None)
        is_new = operation not in self.covered
        self.covered.add(operation)
        self.latest = operation

        before = self.version(graph)
        result = self.result(operation, self._connection_of(by).call(operation, request))
        after = self.version(graph)
        problem = _version_problem(OPERATIONS[operation].writes, result, before, after)
        is_erased = operation == "history.erase_graph" and after == 0  # its versions are gone too
        if graph and problem and not (is_erased or (operation in _IN_PLACE and after == before)):
            self.faults.append(Fault(operation, problem))
        if is_new:
            for reason, invalid in self._invalid(name, example, request):
                self.expect_refusal(operation, invalid, reason, by)
            if self.version(graph) != after:
                self.faults.append(Fault(operation, "an invalid request raised the version"))
        return result

    def holds(self, graph: str) -> bool:
        return self.layout is None or self.layout.holder(graph).name == self.layout.map.name

    def expect(self, operation: str, wanted: Any, /, **fields: Any) -> None:
        if (result := self(operation, **fields)) != wanted:
            problem = f"it gave {to_json(result)[:200]}, unlike {to_json(wanted)}"
            self.faults.append(Fault(operation, problem))

    def needed(self, operation: str, value: Any) -> Any:
        """Returns part of a result, or records a fault if it is absent.

        It is for parts that the schema makes optional, but that this scenario must get.
        """
        if not value:
            self.faults.append(Fault(operation, f"it gave {to_json(value)}, where more was due"))
            raise Stopped
        return value

    def expect_refusal(
        self, operation: str, request: Json, reason: str, by: str = OPERATOR
    ) -> None:
        reply = self._connection_of(by).call(operation, request)
        if reply.error_code in REFUSALS:
            self.refused += 1
            self._explain(operation, reply)
        else:
            outcome = f"got {reply.error_code}" if reply.error_code else "was accepted"
            self.faults.append(Fault(operation, f"an invalid request ({reason}) {outcome}"))

    def version(self, graph: str | None) -> int:
        if graph is None:
            return 0
        reply = self._connection_of(OPERATOR).call("graph.version", {"graph": graph})
        return int(self.result("graph.version", reply))

    def result(self, operation: str, reply: Reply) -> Any:
        """Returns a reply's result in its JSON form.

        Raises `Stopped` if the reply is an error or breaks its contract.
        """
        declared = OPERATIONS[operation]
        try:
            if reply.error_code is not None:
                problems = [f"a valid request was refused: {self._explain(operation, reply)}"]
            else:
                decoded = RESULT_DECODERS[declared](reply.value)
                written = form_of(result_type(declared)).write(decoded)
                result = msgspec.json.decode(msgspec.json.encode(written))
                faults = self._schemas.faults(self._package.primitives[operation]["result"], result)
                problems = [f"its result breaks its schema: {at}: {what}" for at, what in faults]
        except (*UNDECODABLE, InvalidRequest) as error:
            problems = [f"its result breaks its schema: {error}"]
        if problems:
            self.faults += (Fault(operation, problem) for problem in problems)
            raise Stopped
        return result

    def _explain(self, operation: str, reply: Reply) -> str:
        error = {"code": reply.error_code, "message": msgspec.msgpack.decode(reply.value)}
        name = next(name for name in self._package.contracts if name.startswith("ErrorV"))
        for at, what in self._schemas.faults(name, error):
            self.faults.append(Fault(operation, f"its error breaks {name}: {at}: {what}"))
        return f"{error['code']}: {error['message']}"

    def _invalid(self, name: str, example: Json, request: Json) -> list[tuple[str, Json]]:
        """Returns published and generated invalid examples, aimed at the request's graph."""
        published = [
            (
                path.split(".")[-2],
                {
                    field: request[field] if example.get(field, ...) == value else value
                    for field, value in invalid.items()
                },
            )
            for path, invalid in self._package.matching(f"{INVALID}{name}.*").items()
        ]
        contract = self._schemas.definitions(self._schemas.find(name))[name]
        # A daemon might take a request without `graphs` to mean all graphs.
        return [
            (reason, invalid)
            for reason, invalid in (*published, *invalid_variants(contract, request))
            if invalid.get("graphs") == request.get("graphs")
        ]


def _version_problem(writes: bool, result: Any, before: int, after: int) -> str | None:
    match result:
        case {"changed": changed, "version": version} if writes:
            if version != after:
                return f"it reported the version {version}, and the graph is at {after}"
        case None | {"receipt": None} | {"added": 0}:
            changed = False
        case _:
            changed = writes
    if changed and after <= before:
        return "it neither raised the version nor reported a no-op"
    if not changed and after != before:
        return f"it should have written nothing, and took the version from {before} to {after}"
    return None

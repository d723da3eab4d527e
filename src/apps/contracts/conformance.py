"""Tests a running daemon against the package, and leaves it as it was.

- Only scratch graphs are written. They have random names that the daemon's shard owns, and are
  erased at the end, whatever happened.
- An operation that could harm the daemon is never sent, not even as an invalid request.
"""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from fnmatch import fnmatchcase
from uuid import uuid4

from msgspec import Struct, convert

from ...client.net.dialer import Dialer
from ...shared.contracts.base import Access, GraphOperation
from ...shared.contracts.shards import ShardMap
from ...shared.contracts.table import OPERATIONS
from ...shared.errors import Conflict, EpigraphError, ShardUnavailable
from ...shared.names import (
    KEYS,
    OPERATOR,
    TOPICS,
    Kind,
    direct_channel_name,
    group_channel_name,
    reusable_group_prefix,
    team_channel_name,
    team_name,
)
from ...shared.wire.layout import Layout
from . import scenarios
from .checker import Checker, Stopped
from .connection import RawConnection
from .package import Fault, Package

PREFIX = "conformance-"
# A random name belongs to this shard once in as many tries as there are shards.
NAMING_TRIES = 10_000

_NEED_AGENTS = (
    *(
        "agent.*",
        "team.*",
        "grant.set",
        "bus.publish",
        "presence.set_status",
        "presence.look",
        "memory.user_key",
        "memory.pass_user_key",
        "task.verify",
    ),
    "*.hand_over",
    *(f"channel.{name}" for name in ("direct", "invite", "join", "leave", "remove_member")),
    "channel.subscribe",
)
_NOT_RUN = {
    "service.shutdown": "it would stop the daemon",
    "shard.*": "it moves graphs between shards",
    **dict.fromkeys(["mirror.extend", "mirror.drop"], "it is for a copy of another daemon's graph"),
    **dict.fromkeys(_NEED_AGENTS, "it cannot be undone, or needs new agents: give --disposable"),
    "service.checkpoint": "it rewrites other graphs' checkpoints: give --disposable",
}
NO_SCENARIO = "no scenario calls it"


class Report(Struct):
    faults: list[Fault]
    covered: list[str]
    invalid_requests: int
    """How many invalid requests the daemon refused."""
    not_run: dict[str, str]
    """The operations that were not called, each with the reason."""


def conform(package: Package, dial: Callable[[str], Dialer], disposable: bool = False) -> Report:
    """Runs the conformance test. `dial` returns a dialer for an agent, or for the operator."""
    with ExitStack() as stack:
        run = _Run(package, dial, stack)
        try:
            run.perform(disposable)
        finally:
            run.clean_up()
    call = run.call
    not_run = {name: run.why_not(name) for name in OPERATIONS if name not in call.covered}
    return Report(list(dict.fromkeys(call.faults)), sorted(call.covered), call.refused, not_run)


class _Run:
    def __init__(self, package: Package, dial: Callable[[str], Dialer], stack: ExitStack) -> None:
        self.call = Checker(package, self._connection_of)
        self._dial = dial
        self._stack = stack
        self._connections: dict[str, RawConnection] = {}
        self._clean_ups: list[tuple[str, dict[str, str]]] = []
        self._stops: dict[str, str] = {}
        """Why a scenario ended early, by the module of the operation that it was at."""
        # If the daemon is out of reach, this raises, as that is no fault of its contract.
        self._connection_of(OPERATOR)

    def perform(self, disposable: bool) -> None:
        call = self.call
        with self._scenario("shard.map"):
            if map := call("shard.map"):
                call.layout = Layout(convert(map, ShardMap))
            call.expect_refusal("unheard.of", {}, "unknown_operation")
        for scenario in scenarios.ON_PLAIN_GRAPHS:
            with self._scenario(scenario.__name__):
                call.graph = self._scratch(_plain)
                scenario(call)
        with self._scenario("conversation"):
            call.graph = self._scratch(_group)
            scenarios.conversation(call)
        with self._scenario("reused_group"):
            call.graph = self._scratch(lambda word: reusable_group_prefix([], "") + PREFIX + word)
            scenarios.reused_group(call)
        if disposable:
            with self._scenario("agents"):
                self._with_agents()
            with self._scenario("sessions"):
                self._with_sessions()
        self._call_the_rest()

    def why_not(self, operation: str) -> str:
        if operation.startswith("bus.") and not self.call.holds(TOPICS):
            return "another shard holds the bus"
        if operation.endswith("user_key") and not self.call.holds(KEYS):
            return "another shard holds the keys"
        stop = self._stops.get(OPERATIONS[operation].__module__)
        return _reason_against(operation) or stop or next(iter(self._stops.values()), NO_SCENARIO)

    def clean_up(self) -> None:
        for operation, request in self._clean_ups:
            try:
                reply = self._connection_of(OPERATOR).call(operation, request)
                if reply.error_code not in (None, "not_found"):
                    raise reply.error()
            except (EpigraphError, ValueError) as error:
                self._connections.clear()
                (name,) = request.values()
                self.call.faults.append(Fault(operation, f"{name} is left behind: {error}"))

    def _call_the_rest(self) -> None:
        """Calls what no scenario has called, on a graph that is restored after each write."""
        self.call.graph, filled = self._scratch(_plain), False
        # A scenario that stopped early did not make what its module's other operations need.
        stopped = set(self._stops)
        for name, operation in OPERATIONS.items():
            is_safe = operation.access < Access.OPERATOR and Kind.OTHER in operation.kinds
            wanted = name not in self.call.covered and not _reason_against(name)
            possible = issubclass(operation, GraphOperation) and operation.__module__ not in stopped
            if wanted and is_safe and possible:
                with self._scenario(name):
                    if not filled:
                        self.call("graph.delete")
                        scenarios.fill_graph(self.call)
                    filled = not operation.writes
                    self.call(name)

    def _with_agents(self) -> None:
        direct = self._scratch(_direct)
        worker, verifier = direct.split(":")[2:]
        group = self._scratch(_group)
        self.call.graph = self._scratch(_plain)
        self._clean_ups += [("agent.remove", {"id": id}) for id in (worker, verifier)]
        self._clean_ups.append(("team.remove", {"name": worker}))
        scenarios.agents(self.call, worker, verifier, direct, group)

    def _with_sessions(self) -> None:
        # This shard must hold both the team's graph and its channel.
        teams = (PREFIX + uuid4().hex for _ in range(NAMING_TRIES))
        with_graph = (team for team in teams if self.call.holds(team_name(team)))
        channel = self._scratch(lambda word: team_channel_name(next(with_graph, word)))
        team = channel.removeprefix(team_channel_name(""))
        self.call.graph = team_name(team)
        self._clean_ups.append(("history.purge", {"graph": self.call.graph}))
        self._clean_ups += [("agent.remove", {"id": team}), ("team.remove", {"name": team})]
        scenarios.sessions(self.call, team, channel)

    @contextmanager
    def _scenario(self, name: str) -> Iterator[None]:
        try:
            yield
        except Stopped as stop:
            self._note_stop(str(stop))
        except (ShardUnavailable, ValueError) as error:  # or an answer that does not decode
            self._connections.clear()
            self.call.faults.append(Fault(name, str(error)))
            self._note_stop("")

    def _note_stop(self, cause: str) -> None:
        self._stops[OPERATIONS[self.call.latest].__module__] = cause or "a fault came first"

    def _scratch(self, name_for: Callable[[str], str]) -> str:
        for _ in range(NAMING_TRIES):
            name = name_for(uuid4().hex)
            if self.call.holds(name):
                self._clean_ups.append(("history.purge", {"graph": name}))
                return name
        raise Conflict("this daemon serves no graphs: its shard is joining, or has been retired")

    def _connection_of(self, agent: str) -> RawConnection:
        if agent not in self._connections:
            self._connections[agent] = self._stack.enter_context(
                closing(RawConnection(self._dial(agent)))
            )
        return self._connections[agent]


def _plain(word: str) -> str:
    return PREFIX + word


def _group(word: str) -> str:
    return group_channel_name(PREFIX + word)


def _direct(word: str) -> str:
    return direct_channel_name(f"{PREFIX}{word}-a", f"{PREFIX}{word}-b")


def _reason_against(operation: str) -> str | None:
    return next((why for names, why in _NOT_RUN.items() if fnmatchcase(operation, names)), None)

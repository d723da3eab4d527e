"""File reservations as one object. Its model never has two holders of a file unless both share."""

from random import Random
from typing import Any

from epigraph import Client, Graph

from .checker import Call, find_fault
from .model import CONFLICT
from .recorder import Recorder

_FILES = {"src/**": {"a", "b"}, "src/a.py": {"a"}, "*/b.*": {"b", "c"}, "docs/**": {"c"}}
"""By pattern, the files that it covers: `src/a.py`, `src/b.py` and `docs/b.md`."""

State = frozenset[tuple[str, str, bool]]
"""Each reservation's holder, its pattern and whether it is shared."""


def apply(state: State, request: tuple[Any, ...]) -> tuple[State, object]:
    match request:
        case ("list",):
            return state, state
        case ("release", agent):
            kept = frozenset(held for held in state if held[0] != agent)
            return kept, len(state) - len(kept)
        case ("reserve", agent, patterns, shared):
            wanted = set().union(*(_FILES[pattern] for pattern in patterns))
            for holder, pattern, is_shared in state:
                if holder != agent and wanted & _FILES[pattern] and not (shared and is_shared):
                    return state, CONFLICT
            kept = frozenset(held for held in state if held[0] != agent or held[1] not in patterns)
            return kept | {(agent, pattern, shared) for pattern in patterns}, "reserved"
    raise ValueError(f"unknown request {request}")


def check(history: list[Call]) -> str | None:
    return find_fault(
        history, State(), apply, is_idempotent=lambda it: it.result == "reserved", fewest_first=True
    )


class ReservationRecorder(Recorder):
    async def set_up(self, graph: Graph[Any]) -> None:
        await graph.create()

    def check(self) -> str | None:
        return check(self.history)

    async def step(self, client: Client[Any], random: Random) -> None:
        patterns = tuple(sorted(random.sample([*_FILES], random.choice((1, 1, 2)))))
        reserve = ("reserve", client.agent, patterns, random.random() < 0.3)
        request = random.choice([reserve, reserve, ("release", client.agent), ("list",)])
        await self._record(client.graph(self.name), *request)

    async def read_all(self, graph: Graph[Any]) -> None:
        await self._record(graph, "list")

    async def _perform(self, graph: Graph[Any], request: tuple[Any, ...]) -> object:
        match request:
            case ("list",):
                return State(
                    (it.holder, it.pattern, it.shared) for it in await graph.reservations()
                )
            case ("release", _):
                return await graph.release()
            case ("reserve", _, patterns, shared):
                await graph.reserve(patterns, shared=shared)
                return "reserved"
        raise ValueError(f"unknown request {request}")

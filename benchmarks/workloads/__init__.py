"""The workloads, each written once for all sides.

Inputs are made before the clock starts, and answers are checked after it stops. An answer that the
inputs give is checked here; one that takes an algorithm is kept, for comparison between sides.
"""

import gc
import time
from collections.abc import Awaitable, Callable, Collection
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from ..inputs import Inputs
from ..sides import GraphSide, Side

T = TypeVar("T")
S = TypeVar("S", bound=Side)

TASKS = 32

# Runs the pass with this number, and returns its seconds and its count of calls.
Pass = Callable[[int], Awaitable[tuple[float, int]]]


class WrongAnswer(Exception):
    """A side's answer contradicts what was written to it."""


@dataclass
class Trial(Generic[S]):
    """One scenario on one side, against a fresh daemon."""

    side: S
    inputs: Inputs
    wanted: Collection[str]
    samples: dict[str, float] = field(default_factory=dict)
    answers: dict[str, Any] = field(default_factory=dict)

    @property
    def seconds_per_row(self) -> float:
        """How long a quick workload is repeated: long enough for the fastest side too."""
        return min(1.0, self.inputs.scale)


async def timed(work: Awaitable[T]) -> tuple[float, T]:
    gc.freeze()  # or the client's collections would be charged for walking our inputs
    started = time.perf_counter()
    result = await work
    return time.perf_counter() - started, result


async def rate(trial: Trial, run_pass: Pass, share: float = 1) -> float:
    """Calls a second, over as many passes as fill `share` of a row's time, after one to warm up."""
    await run_pass(0)
    passes: list[tuple[float, int]] = []
    while (elapsed := sum(seconds for seconds, _ in passes)) < share * trial.seconds_per_row:
        passes.append(await run_pass(len(passes) + 1))
    return sum(calls for _, calls in passes) / elapsed


def expect(what: str, found: object, expected: object) -> None:
    if found != expected:
        raise WrongAnswer(f"{what}: expected {expected!r:.200}, found {found!r:.200}")


async def baseline_rss(trial: Trial[GraphSide]) -> int:
    """The daemon's size once it has served a little, so that one-off costs are left out."""
    await trial.side.create("warm-up")
    async with trial.side.connect("warm-up") as graph:
        await graph.add(*trial.inputs.chain("w"))
        await graph.neighbourhood("w0", 3)
    return trial.side.daemon.settled_rss()

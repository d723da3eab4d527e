"""The workloads, each written once for all sides.

Inputs are made before the clock starts, and answers are checked after it stops. An answer that the
inputs give is checked here; one that takes an algorithm is kept, for comparison between sides.
"""

import gc
import time
from collections.abc import Awaitable, Collection
from dataclasses import dataclass, field
from typing import Any, TypeVar

from ..inputs import Inputs
from ..sides import Side

T = TypeVar("T")


class WrongAnswer(Exception):
    """A side's answer contradicts what was written to it."""


@dataclass
class Trial:
    """One scenario on one side, against a fresh daemon."""

    side: Side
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


def expect(what: str, found: object, expected: object) -> None:
    if found != expected:
        raise WrongAnswer(f"{what}: expected {expected!r:.200}, found {found!r:.200}")


async def baseline_rss(trial: Trial) -> int:
    """The daemon's size once it has served a little, so that one-off costs are left out."""
    await trial.side.create("warm-up")
    async with trial.side.connect("warm-up") as graph:
        await graph.add(*trial.inputs.chain("w"))
        await graph.neighbourhood("w0", 3)
    return trial.side.daemon.settled_rss()

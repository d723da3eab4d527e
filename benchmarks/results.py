"""A run's raw samples, and what follows from them: medians, ratios, verdicts and agreement."""

import json
import math
from dataclasses import asdict, dataclass, field
from pathlib import Path
from statistics import median
from typing import Any, Self

from .rows import EPIGRAPH, ROWS, Row

# The sides stop iterating at different points, and FalkorDB computes in single precision.
SCORE_TOLERANCE = 0.02


@dataclass
class Results:
    seed: int
    scale: float
    rounds: int
    machine: dict[str, Any]
    versions: dict[str, dict[str, str]] = field(default_factory=dict)
    # Both by row, then by side, with an item for each round.
    samples: dict[str, dict[str, list[float]]] = field(default_factory=dict)
    answers: dict[str, dict[str, list[Any]]] = field(default_factory=dict)
    failures: list[str] = field(default_factory=list)

    @classmethod
    def load(cls, path: Path) -> Self:
        return cls(**json.loads(path.read_text()))

    def save(self, path: Path) -> None:
        path.write_text(json.dumps(asdict(self), indent=1) + "\n")

    def record(
        self,
        side: str,
        samples: dict[str, float],
        answers: dict[str, Any],
        versions: dict[str, str],
    ) -> None:
        self.versions[side] = versions
        for key, sample in samples.items():
            self.samples.setdefault(key, {}).setdefault(side, []).append(sample)
        for key, answer in answers.items():
            self.answers.setdefault(key, {}).setdefault(side, []).append(answer)

    def rows(self) -> list[Row]:
        return [row for row in ROWS if row.key in self.samples]

    def medians(self, row: Row) -> dict[str, float]:
        return {side: median(values) for side, values in self.samples[row.key].items()}

    def ratio(self, row: Row) -> float | None:
        """How many times better Epigraph is than the target's peers. None unless all have run."""
        complete = self.samples[row.key].keys() >= set(row.against)
        return self.ratio_to_best(row, row.against) if complete else None

    def ratio_to_best(self, row: Row, peers: tuple[str, ...] = ()) -> float | None:
        medians = self.medians(row)
        theirs = [medians[peer] for peer in peers or row.peers if peer in medians]
        ours = medians.get(EPIGRAPH)
        # At a tiny scale a daemon may not grow at all.
        if ours is None or not theirs or min(ours, *theirs) <= 0:
            return None
        return ours / max(theirs) if row.unit in ("per second", "share") else min(theirs) / ours

    def holds(self, row: Row) -> bool | None:
        ratio = self.ratio(row)
        return None if ratio is None or row.target is None else ratio >= row.target

    def problems(self) -> list[str]:
        """Why the figures cannot be trusted: trials that failed and answers that differ."""
        problems = list(self.failures)
        for key, by_side in self.answers.items():
            first_side, (first, *_) = next(iter(by_side.items()))
            for side, answers in by_side.items():
                if differing := [answer for answer in answers if not _agree(key, first, answer)]:
                    problems.append(f"{key}: {first_side} gave {first}, but {side} {differing[0]}")
        return problems


def _agree(key: str, one: Any, other: Any) -> bool:
    if not key.startswith("pagerank"):
        return bool(one == other)
    return all(
        math.isclose(_share(one, node), _share(other, node), rel_tol=SCORE_TOLERANCE)
        for node in one.keys() | other.keys()
    )


def _share(top: dict[str, float], node: str) -> float:
    """A score in proportion to the top ten, since epistemic-graph's scores do not sum to 1.

    A node outside them counts as level with the last, so a near tie may fall either way.
    """
    return top.get(node, min(top.values())) / sum(top.values())

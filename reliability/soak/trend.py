"""Measuring a daemon and its workers, and telling a leak from noise."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from statistics import median
from typing import NamedTuple

import psutil

from epigraph.shared.limits import MIB

_ALLOWANCES = {"memory_mb": 3, "descriptors": 3, "threads": 2, "disk_mb": 3}
_SHARES = {"memory_mb": 0.03, "disk_mb": 0.1}  # allowed instead, if that is more
_PARTS = 4  # of a run: one to fill the caches, then the two that are compared, and one between
LEAST_SAMPLES = 3 * _PARTS

Sample = Counter[tuple[str, str]]
"""By process and resource."""


class Trend(NamedTuple):
    early: float
    late: float
    allowance: float

    @property
    def is_flat(self) -> bool:
        return self.late - self.early <= self.allowance


def measure(pid: int, own_name: str = "daemon") -> Sample:
    """Workers of one kind are added up, so one that is left behind shows too."""
    daemon, sample = psutil.Process(pid), Sample()
    for process in [daemon, *daemon.children(recursive=True)]:
        with suppress(psutil.NoSuchProcess), process.oneshot():
            words = process.cmdline()
            modules = (word for word in words if word.startswith("epigraph.server.features."))
            name = next(modules, own_name).removeprefix("epigraph.server.features.")
            # The kernel drops idle pages of files when it likes, which would hide a leak.
            memory = process.memory_info()
            sample[name, "memory_mb"] += (memory.rss - memory.shared) / MIB
            sample[name, "descriptors"] += process.num_fds()
            sample[name, "threads"] += process.num_threads()
    return sample


def measure_disk(folder: Path) -> Sample:
    sample = Sample()
    for file in folder.rglob("*"):
        with suppress(FileNotFoundError):  # SQLite's own files come and go
            sample["store", "disk_mb"] += file.stat().st_blocks * 512 / MIB
    return sample


def trends(samples: Sequence[Sample]) -> dict[tuple[str, str], Trend]:
    """The medians of the second quarter and of the last, so that no spike counts."""
    size, found = len(samples) // _PARTS, {}
    for key in sorted({key for sample in samples for key in sample}):
        early = median(sample[key] for sample in samples[size : 2 * size])
        late = median(sample[key] for sample in samples[-size:])
        _, resource = key
        share = early * _SHARES.get(resource, 0)
        found[key] = Trend(early, late, max(_ALLOWANCES[resource], share))
    return found

import mmap
import os
from contextlib import ExitStack

import pytest

from epigraph.shared.limits import MIB
from reliability.soak.__main__ import main
from reliability.soak.load import ACTIVITIES
from reliability.soak.trend import LEAST_SAMPLES, Sample, measure, trends

MEMORY = "daemon", "memory_mb"


def test_every_activity_runs_and_every_process_is_measured(run_campaign):
    """Too short for a verdict: the caches are still filling."""
    figures = run_campaign(main, "--minutes", 0.04)
    assert figures["done"].keys() == {*ACTIVITIES}
    assert all(figures[name]["memory_mb"][1] for name in ("daemon", "search.index", "gateway"))
    assert figures["store"]["disk_mb"][1]


@pytest.mark.parametrize(
    ("memory_at", "is_flat"),
    [
        (lambda minute: 60 + minute % 3, True),
        (lambda minute: min(30 + 10 * minute, 80), True),
        (lambda minute: 500 if minute == 18 else 60, True),
        (lambda minute: 60 + minute / 2, False),
        (lambda minute: 60 if minute < 14 else 70, False),
        (lambda minute: 0 if minute < 14 else 40, False),
    ],
    ids=["noise", "a cache fills", "a spike", "a slow leak", "a step", "a new process"],
)
def test_a_leak_is_told_from_noise(memory_at, is_flat):
    samples = [+Sample({MEMORY: memory_at(minute)}) for minute in range(20)]
    assert trends(samples)[MEMORY].is_flat == is_flat


def test_pages_of_files_are_not_counted_as_memory(tmp_path):
    def memory_mb():
        return measure(os.getpid())[MEMORY]

    (tmp_path / "file").write_bytes(bytes(64 * MIB))
    with (tmp_path / "file").open("r+b") as file:
        before = memory_mb()
        with mmap.mmap(file.fileno(), 0, mmap.MAP_SHARED | mmap.MAP_POPULATE):
            assert memory_mb() - before < 32
        with mmap.mmap(-1, 64 * MIB, mmap.MAP_PRIVATE | mmap.MAP_POPULATE):
            assert memory_mb() - before > 32


def test_connections_that_pile_up_show_as_a_leak(daemon):
    samples = []
    with ExitStack() as connections:
        for _ in range(LEAST_SAMPLES):
            connections.enter_context(daemon.connect_sync())
            samples.append(measure(daemon.process.pid))
    assert not trends(samples)["daemon", "descriptors"].is_flat

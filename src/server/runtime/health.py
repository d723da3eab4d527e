"""Works out the daemon's health: whether it can write, and what is not working.

An idle daemon would not notice a full, read-only or hung disk, so a probe writes a temporary file.
The probe runs only when someone asks, and at most once a second while the disk is sound.
"""

import asyncio
import tempfile
from itertools import islice
from math import inf
from pathlib import Path
from time import monotonic

from ...shared.contracts.service import Condition
from ...shared.folders import LOW_DISK_BYTES, free_bytes
from ...shared.limits import MIB
from .core import Core
from .feature import Feature

_FRESH_SECS = 1
_HUNG_SECS = 5
_PROBE_BYTES = MIB
_DAMAGED_GRAPHS = 20  # the most that the health names
_HUNG = "a write has hung for seconds: check the disk or database that holds the store"


class Health:
    def __init__(self, core: Core) -> None:
        self.lacking: dict[str, str] = {}
        """A sentence for each problem that a part of the daemon has reported, by its key."""
        self.free_bytes: int | None = None
        self._core = core
        self._probe: asyncio.Task[None] | None = None
        self._probed_at = -inf
        self._disk_fault: str | None = None
        self._is_hung = False

    @property
    def is_fresh(self) -> bool:
        """Whether the last probe is recent and succeeded. A failed one is always repeated."""
        recent = monotonic() - self._probed_at < _FRESH_SECS
        return self._probe is None and recent and not self._disk_fault

    async def refresh(self) -> None:
        """Probe the disk unless that was just done, waiting a few seconds at most."""
        if self.is_fresh:
            return
        if self._probe is None:
            self._probe, self._probed_at = asyncio.create_task(self._run_probe()), monotonic()
        probe = self._probe
        await asyncio.wait([probe], timeout=self._probed_at + _HUNG_SECS - monotonic())
        self._is_hung = not probe.done()

    def verdict(self) -> tuple[Condition, list[str]]:
        """Return the health as of the last `refresh`, and a sentence for each problem."""
        core = self._core
        faults = [core.store.fault() or core.journal.failure, _HUNG if self._is_hung else None]
        wants = [
            self._low_disk(),
            *islice(core.store.damage.values(), _DAMAGED_GRAPHS),
            *(feature.problem() for feature in core.features.all(Feature)),
            *self.lacking.values(),
        ]
        # With the log in PostgreSQL, writes do not need the data folder.
        (wants if core.settings.store else faults).append(self._disk_fault)
        problems = [str(problem) for problem in (*faults, *wants) if problem]
        return ("failing" if any(faults) else "degraded" if problems else "ok"), problems

    def _low_disk(self) -> str | None:
        free = self.free_bytes
        if free is None or (free >= LOW_DISK_BYTES and not self._core.disk_reserve.in_force):
            return None
        folder = self._core.settings.data_folder
        return f"the disk that holds {folder} has {free // MIB} MiB left: make room"

    async def _run_probe(self) -> None:
        folder = self._core.settings.data_folder
        try:
            await self._core.journal.settled()
            self.free_bytes = await asyncio.to_thread(free_bytes, folder)
            await asyncio.to_thread(_try_writing, folder)
        except OSError as error:
            self._disk_fault = f"cannot write in {folder} ({error.strerror}): check its disk"
        else:
            self._disk_fault = None
        finally:
            self._probe, self._is_hung = None, False


def _try_writing(folder: Path) -> None:
    """Write a temporary file. No fsync is needed, as the kernel reserves the space at once."""
    with tempfile.TemporaryFile(dir=folder) as file:
        file.write(bytes(_PROBE_BYTES))

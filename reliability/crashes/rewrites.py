"""Kills inside the work that rewrites a store: flush, compression, compaction, repair, upgrade."""

import shutil
from collections.abc import Callable
from contextlib import suppress
from random import Random
from time import monotonic
from typing import Any

from epigraph import Graph, ShardUnavailable
from epigraph.server.store.verification import Report, verify
from epigraph.shared.settings import Settings
from tests.support.daemons import Daemon
from tests.support.released import FILES, STORES
from tests.support.stores import flip

from ..campaign import require
from .fleet import InstrumentedDaemon

_TIMED_KILL_SECS = 5
_TIMEOUT_SECS = 1


class Rewrites:
    def __init__(self, make_daemon: Callable[..., Daemon], random: Random) -> None:
        self._target = InstrumentedDaemon(make_daemon(launch=False, checkpoint_secs=0))
        self._daemon, self._random = self._target.daemon, random
        self._acknowledged: dict[str, int] = {}
        self._writes = 0

    def round(self, aim: str) -> list[str] | None:
        """Returns what the kill landed inside. Each kind of work first runs once, to be timed."""
        shutil.rmtree(self._daemon.data, ignore_errors=True)
        self._acknowledged.clear()
        return self._upgrade() if aim == "upgrade" else self._under_load(aim)

    def _under_load(self, aim: str) -> list[str] | None:
        daemon, gauge = self._daemon.start(), self._target.gauges[aim]
        with daemon.connect_sync(timeout=_TIMEOUT_SECS) as client, suppress(ShardUnavailable):
            graph, deadline = client.graph("g"), monotonic() + _TIMED_KILL_SECS
            while monotonic() < deadline:
                self._write(graph)
                if aim == "repair":
                    self._damage(graph)
                gauge.kill_at = 1 - self._random.random() if gauge.latest_secs else 0
                if aim == "compaction":
                    graph.compact(before=graph.version() - self._random.randrange(20))
                elif aim == "repair":
                    client.storage.repair()
        daemon.kill()
        inside = self._target.interrupted_work()
        with daemon.start().connect_sync() as client:
            reports = client.storage.repair()
            require(aim == "repair" or not reports, f"a kill inside {inside} did damage: {reports}")
            kept = {node.id: node.properties["write"] for node in client.graph("g").nodes()}
        for id, write in self._acknowledged.items():
            require(kept.get(id, 0) in (write, self._writes), f"write {write} to {id} is lost")
        self._verify()
        daemon.kill()
        return inside

    def _write(self, graph: Graph[Any]) -> None:
        for _ in range(40):
            id, self._writes = f"n{self._random.randrange(30)}", self._writes + 1
            graph.add_node(id, {"write": self._writes, "bytes": self._random.randbytes(20_000)})
            self._acknowledged[id] = self._writes

    def _damage(self, graph: Graph[Any]) -> None:
        """In a value that has been overwritten."""
        word = f"word {self._writes}."
        for text in (word, ""):
            graph.add_node("damaged", {"write": 0, "text": text})
        self._daemon.stop()
        flip(self._daemon.data / FILES[0], word)
        self._daemon.start()

    def _upgrade(self) -> list[str] | None:
        daemon, gauge = self._daemon, self._target.gauges["upgrade"]
        for kill_at in (0, 1 - self._random.random()):
            shutil.rmtree(daemon.data, ignore_errors=True)
            daemon.data.mkdir(mode=0o700)
            for name in FILES:
                shutil.copyfile(STORES / "format-1" / name, daemon.data / name)
            before, gauge.kill_at = self._verify(), kill_at
            with suppress(AssertionError):  # it died before it listened
                daemon.start()
            daemon.kill()
        inside = self._target.interrupted_work()
        daemon.start()
        after = self._verify()
        daemon.kill()
        require(after.checkpoints >= before.checkpoints, "the upgrade lost a checkpoint")
        require(after.heads == before.heads, f"the upgrade changed the log: {after.heads}")
        require(not [*daemon.data.glob(".epigraph-*")], "the upgrade left a draft behind")
        return inside

    def _verify(self) -> Report:
        report = verify(Settings(persist_dir=str(self._daemon.data)))
        require(not report.problems, f"verify fails: {report.problems}")
        return report

"""Two daemons, of which the second keeps joining and leaving."""

import asyncio
import signal
import sys
from collections.abc import Callable
from typing import Any

from epigraph import Client, connect
from epigraph.server.store.verification import verify
from epigraph.shared.settings import Settings
from tests.support.daemons import Daemon
from tests.support.stores import contents

from ..campaign import require
from . import instrumented
from .workloads import SECRET

HOME, GUEST = "home", "guest"
_VERIFY_ATTEMPTS = 50


class InstrumentedDaemon:
    def __init__(self, daemon: Daemon) -> None:
        self.daemon = daemon
        self.gauges = instrumented.open_gauges(daemon.folder / "gauges")
        daemon.command = [sys.executable, "-P", instrumented.__file__, daemon.folder / "gauges"]

    @property
    def alive(self) -> bool:
        return self.daemon.process.poll() is None

    def interrupted_work(self) -> list[str] | None:
        """The work that the kill interrupted. None if the daemon finished a clean stop first."""
        status = self.daemon.process.returncode
        require(status in (0, -signal.SIGKILL), f"a daemon exited with {status}: {self.daemon.log}")
        inside = [work for work, gauge in self.gauges.items() if gauge.running]
        for gauge in self.gauges.values():
            gauge.running = gauge.kill_at = 0
        return inside if status else None

    async def restart(self) -> None:
        await asyncio.to_thread(self.daemon.start)


class Fleet:
    def __init__(self, make_daemon: Callable[..., Daemon]) -> None:
        self.shards = {
            name: InstrumentedDaemon(make_daemon(launch=False, checkpoint_secs=0))
            for name in (HOME, GUEST)
        }
        self.serving = [HOME]
        self.moving = False

    async def start(self) -> None:
        await asyncio.gather(*(shard.restart() for shard in self.shards.values()))

    def connect(self, **options: Any) -> Client[Any]:
        """A client that must find out for itself where the graphs have gone."""
        return connect(**self.options(**options))

    def options(self, **options: Any) -> dict[str, Any]:
        return self.shards[HOME].daemon.options(endpoints=[self._endpoint(HOME)], **options)

    async def move(self) -> None:
        """Add the guest, or remove it. If this is cancelled, `finish_move` is owed."""
        self.moving = True
        async with self.connect() as driver:
            if GUEST in self.serving:
                await driver.shards.remove(GUEST)
            else:
                await driver.shards.add(self._endpoint(GUEST))
        await self.finish_move()

    async def finish_move(self) -> None:
        async with self.connect() as driver:
            await driver.shards.resume()
            states = {shard.name: shard.state for shard in await driver.shards.status()}
        require({*states.values()} == {"serving"}, f"a resumed move did not end: {states}")
        self.serving, self.moving = sorted(states), False

    def secrets_on_disk(self) -> set[str]:
        files = [file for shard in self.shards.values() for file in shard.daemon.data.iterdir()]
        return {found.decode() for file in files for found in SECRET.findall(contents(file))}

    async def verify(self) -> None:
        """A purge that the kill cut short is finished in the background, so that gets a moment."""
        for name, shard in self.shards.items():
            for _ in range(_VERIFY_ATTEMPTS):
                problems = verify(Settings(persist_dir=str(shard.daemon.data))).problems
                if not any("is not finished" in problem for problem in problems):
                    break
                await asyncio.sleep(0.1)
            require(not problems, f"verify fails on {name}: {problems}")

    def _endpoint(self, name: str) -> str:
        return f"{name}={self.shards[name].daemon.endpoint}"

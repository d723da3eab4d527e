"""What is done to a shard while its history is recorded."""

import asyncio
import signal
from contextlib import ExitStack, closing
from random import Random

from tests.support.daemons import Daemon
from tests.support.proxy import Passage, Proxy

FAULTS = ("kill", "lose_replies", "delay_requests", "restart", "partition", "cut", "pause")

_FAULT_SECS = 0.1, 0.7  # the least and the most: usually longer than the short timeouts
_TAKEOVER_SECS = 5  # past the lease


class Faults:
    """Each of `FAULTS` is a method, which returns when it has healed."""

    def __init__(self, daemons: list[Daemon], random: Random, stack: ExitStack) -> None:
        """The daemons are one alone, or an owner and its standby."""
        self._daemons = daemons
        self._random = random
        self._proxies = [stack.enter_context(closing(Proxy(daemon))) for daemon in daemons]
        self.endpoint = "shard=" + "|".join(proxy.endpoint for proxy in self._proxies)

    async def kill(self) -> None:
        owner = await self._owner()
        owner.kill()
        owner.launch()

    async def restart(self) -> None:
        owner = await self._owner()
        await asyncio.to_thread(owner.stop)
        owner.launch()

    async def pause(self) -> None:
        """With a standby, the owner wakes up to clients' calls and a lease that it has lost."""
        owner = await self._owner()
        owner.process.send_signal(signal.SIGSTOP)
        await (asyncio.sleep(_TAKEOVER_SECS) if len(self._daemons) > 1 else self._a_while())
        owner.process.send_signal(signal.SIGCONT)
        await self._a_while()

    async def cut(self) -> None:
        for passage in self._some_passages():
            passage.cut()

    async def lose_replies(self) -> None:
        for passage in (passages := self._some_passages()):
            passage.replies.muted = True
        await self._a_while()
        for passage in passages:
            passage.cut()

    async def delay_requests(self) -> None:
        """They arrive in the end, when some of their callers have given up or called again."""
        for passage in (passages := self._some_passages()):
            passage.requests.open.clear()
        await self._a_while()
        for passage in passages[::2]:
            passage.cut_off_client()
        await self._a_while()
        for passage in passages:
            passage.requests.open.set()

    async def partition(self) -> None:
        for proxy in self._proxies:
            proxy.silent = True
            for passage in proxy.passages:
                passage.go_silent()
        await self._a_while()
        for proxy in self._proxies:
            proxy.silent = False
            for passage in proxy.passages:
                passage.cut()

    async def settle(self) -> None:
        await self._owner()

    async def _owner(self) -> Daemon:
        """An owner that has lost its lease exits, and is started again as a supervisor would."""
        while True:
            for daemon in self._daemons:
                if len(self._daemons) > 1 and daemon.process.poll() is not None:
                    daemon.launch()
                elif daemon.is_listening():
                    return daemon
            await asyncio.sleep(0.01)

    def _some_passages(self) -> list[Passage]:
        passages = [passage for proxy in self._proxies for passage in proxy.passages]
        return [passage for passage in passages if self._random.random() < 0.6]

    async def _a_while(self) -> None:
        await asyncio.sleep(self._random.uniform(*_FAULT_SECS))

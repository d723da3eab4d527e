"""A child process for work that would hold the GIL, and both ends of the pipe to it.

It starts on first use and stops when idle, so its libraries cost the daemon no memory. A call
that is cancelled kills it: that is the only way to stop C code.
"""

import asyncio
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

import msgspec

from ..shared.errors import EpigraphError, error_from_wire
from ..shared.framing import HEADER_BYTES, frame
from ..shared.limits import MIB
from ..shared.settings import variable_name

T = TypeVar("T")

_IDLE_SECS = 600
_NICENESS = 5  # the daemon answers first

_Reply = tuple[str | None, msgspec.Raw]  # an error's code or None, and the message or result


class Worker:
    def __init__(self, module: str, *arguments: str) -> None:
        self._command = [sys.executable, "-P", "-m", module, *arguments]
        self._process: asyncio.subprocess.Process | None = None
        self._turn = asyncio.Lock()
        self._idle_timer: asyncio.TimerHandle | None = None

    async def call(self, request: object, result_type: type[T]) -> T:
        async with self._turn:
            if self._idle_timer:
                self._idle_timer.cancel()
            try:
                code, value = await self._exchange(msgspec.msgpack.encode(request))
            except (OSError, asyncio.IncompleteReadError):
                self._kill()
                raise EpigraphError(
                    "a worker process died: the daemon's log has the cause"
                ) from None
            except asyncio.CancelledError:
                self._kill()
                raise
            self._idle_timer = asyncio.get_running_loop().call_later(_IDLE_SECS, self._kill)
        if code is not None:
            raise error_from_wire(code, msgspec.msgpack.decode(value, type=str))
        return msgspec.msgpack.decode(value, type=result_type)

    async def close(self) -> None:
        if process := self._process:
            self._kill()
            await process.wait()

    async def _exchange(self, request: bytes) -> _Reply:
        if self._process is None or self._process.returncode is not None:
            secrets = (variable_name("auth_secret"), variable_name("token"))
            self._process = await asyncio.create_subprocess_exec(
                *self._command,
                stdin=asyncio.subprocess.PIPE,
                stdout=asyncio.subprocess.PIPE,
                env={name: value for name, value in os.environ.items() if name not in secrets},
                limit=4 * MIB,
            )
        requests, replies = self._process.stdin, self._process.stdout
        assert requests
        assert replies
        requests.write(frame(request))
        length = int.from_bytes(await replies.readexactly(HEADER_BYTES))
        reply: _Reply = msgspec.msgpack.decode(await replies.readexactly(length), type=_Reply)
        return reply

    def _kill(self) -> None:
        process, self._process = self._process, None
        if process:
            with suppress(ProcessLookupError):
                process.kill()


def serve(handle: Callable[[Any], object], request_type: Any) -> None:
    """A worker's main loop. It ends when the daemon does, as the pipe closes."""
    os.nice(_NICENESS)
    requests, replies = sys.stdin.buffer, os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what a library prints must not pass for a reply
    with suppress(BrokenPipeError, KeyboardInterrupt):
        while header := requests.read(HEADER_BYTES):
            request = msgspec.msgpack.decode(
                requests.read(int.from_bytes(header)), type=request_type
            )
            reply: tuple[str | None, object]
            try:
                reply = (None, handle(request))
            except EpigraphError as error:
                reply = (error.code, str(error))
            except Exception as error:
                reply = (EpigraphError.code, " ".join(str(error).split()))
            replies.write(frame(msgspec.msgpack.encode(reply)))
            replies.flush()

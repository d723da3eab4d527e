"""A child process for work that would hold the GIL, and both ends of the pipe to it.

It starts on first use and stops when idle, so its libraries cost the daemon no memory. Cancelling a
call kills the process, as that is the only way to stop C code. If a signal has suspended the
process, a call that waits for it sends SIGCONT.

The worker's first frame says that it is ready. After that, each call is a request frame, its
attachments and an empty frame, and is answered by one frame.
"""

import asyncio
import os
import signal
import sys
from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import asynccontextmanager, suppress
from itertools import chain
from time import monotonic
from typing import Any, BinaryIO, TypeVar

import msgspec

from ...shared.errors import EpigraphError, error_from_wire
from ...shared.limits import KIB, MIB
from ...shared.wire.framing import HEADER_BYTES, frame
from .steps import pause

T = TypeVar("T")

_IDLE_SECS = 600
_CONTINUE_SECS = 0.5
_NICENESS = 5  # the daemon answers first
_WRITE_BYTES = 128 * KIB  # fits the pipe's buffer
_PR_SET_PDEATHSIG = 1  # from linux/prctl.h

# By default glibc gives each large array back to the kernel, and faulting in the next one's pages
# takes a third of a PageRank. See mallopt(3).
_KEEP_FREED_MEMORY = dict.fromkeys(("MALLOC_TOP_PAD_", "MALLOC_MMAP_THRESHOLD_"), str(32 * MIB))

_Reply = tuple[str | None, msgspec.Raw]  # an error's code or None, and the message or result


class Worker:
    """The daemon's end of a worker. Get one from `MemoryBudget.worker`, so its memory counts."""

    def __init__(self, module: str, *arguments: str) -> None:
        self._command = [sys.executable, "-P", "-m", module, *arguments]
        self._process: asyncio.subprocess.Process | None = None
        self._turn = asyncio.Lock()
        self._timer: asyncio.TimerHandle | None = None
        self._used_at = 0.0

    @property
    def pid(self) -> int:
        """The process's id, or 0 if it is not running."""
        return self._process.pid if self._process and self._process.returncode is None else 0

    @property
    def idle_secs(self) -> float:
        return 0 if self._turn.locked() else monotonic() - self._used_at

    async def start(self) -> None:
        """Wait until the process has loaded its libraries. `call` does so by itself."""
        async with self._pipes():
            pass

    async def call(
        self, request: object, result_type: type[T], attachments: Iterable[bytes] = ()
    ) -> T:
        """Send a request and return its result.

        Large data goes in `attachments`, which are sent over many turns. None of them may be empty.
        """
        packed = msgspec.msgpack.encode(request)
        async with self._pipes() as (requests, replies):
            await _send(requests, chain([packed], attachments, [b""]))
            reply: _Reply = msgspec.msgpack.decode(await _receive(replies), type=_Reply)
        code, value = reply
        if code is not None:
            raise error_from_wire(code, msgspec.msgpack.decode(value, type=str))
        return msgspec.msgpack.decode(value, type=result_type)

    async def close(self) -> None:
        if process := self._process:
            self._kill()
            await process.wait()

    @asynccontextmanager
    async def _pipes(self) -> AsyncIterator[tuple[asyncio.StreamWriter, asyncio.StreamReader]]:
        """Give the pipes to a running process for one exchange. An interrupted one kills it."""
        async with self._turn:
            self._set_timer(_CONTINUE_SECS, self._continue)
            try:
                is_new = self._process is None or self._process.returncode is not None
                if is_new:
                    self._process = await self._spawn()
                assert self._process
                requests, replies = self._process.stdin, self._process.stdout
                assert requests
                assert replies
                if is_new:
                    await _receive(replies)
                yield requests, replies
            except (OSError, asyncio.IncompleteReadError):
                self._kill()
                raise EpigraphError(
                    "a worker process died: the daemon's log has the cause"
                ) from None
            except BaseException:
                self._kill()
                raise
            self._used_at = monotonic()
            self._set_timer(_IDLE_SECS, self._kill)

    def _set_timer(self, seconds: float, action: Callable[[], None]) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer = asyncio.get_running_loop().call_later(seconds, action)

    def _continue(self) -> None:
        """Resume the process in case it is suspended. The signal is harmless if it is not."""
        if self._process:
            with suppress(ProcessLookupError):
                self._process.send_signal(signal.SIGCONT)
        if self._turn.locked():
            self._set_timer(_CONTINUE_SECS, self._continue)

    async def _spawn(self) -> asyncio.subprocess.Process:
        return await asyncio.create_subprocess_exec(
            *self._command,
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            env=_KEEP_FREED_MEMORY | dict(os.environ),
            limit=4 * MIB,
        )

    def _kill(self) -> None:
        process, self._process = self._process, None
        if process:
            with suppress(ProcessLookupError):
                process.kill()


async def _send(pipe: asyncio.StreamWriter, bodies: Iterable[bytes]) -> None:
    pending = bytearray()
    for body in bodies:
        pending += frame(body)
        if len(pending) > _WRITE_BYTES or not body:
            if pipe.is_closing():
                raise BrokenPipeError
            pipe.write(pending)
            pending = bytearray()
            await pipe.drain()
            if body:
                await pause()  # `drain` does not yield while the worker keeps up


async def _receive(pipe: asyncio.StreamReader) -> bytes:
    return await pipe.readexactly(int.from_bytes(await pipe.readexactly(HEADER_BYTES)))


def serve(handle: Callable[..., object], request_type: Any) -> None:
    """Run a worker's main loop, calling `handle(request, *attachments)` for each request."""
    os.nice(_NICENESS)
    if sys.platform == "linux":
        # Have the kernel kill this process when the daemon dies. While it is busy in C code, it
        # could not notice that its pipe has closed.
        import ctypes

        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL))
    requests = os.fdopen(0, "rb", _WRITE_BYTES, closefd=False)
    replies = os.dup(1)
    os.dup2(2, 1)  # what a library prints must not pass for a reply
    with suppress(ConnectionError, EOFError, KeyboardInterrupt), os.fdopen(replies, "wb") as pipe:
        # Say that it is ready. This fails if the daemon died before the `prctl` above.
        _write(pipe, b"")
        while True:
            # The request and the reply are not kept in variables, so they are freed at once.
            _write(pipe, _answer(handle, request_type, *iter(lambda: _read(requests), b"")))


def _answer(
    handle: Callable[..., object], request_type: Any, request: bytes, *attachments: bytes
) -> bytes:
    reply: tuple[str | None, object]
    try:
        reply = (None, handle(msgspec.msgpack.decode(request, type=request_type), *attachments))
    except EpigraphError as error:
        reply = (error.code, str(error))
    except Exception as error:
        reply = (EpigraphError.code, " ".join(str(error).split()) or type(error).__name__)
    return msgspec.msgpack.encode(reply)


def _read(pipe: BinaryIO) -> bytes:
    if header := pipe.read(HEADER_BYTES):
        return pipe.read(int.from_bytes(header))
    raise EOFError


def _write(pipe: BinaryIO, body: bytes) -> None:
    pipe.write(frame(body))
    pipe.flush()

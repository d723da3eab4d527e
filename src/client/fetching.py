"""Runs one HTTP request or one command, with a deadline on the whole exchange."""

import asyncio
import os
import signal
import tempfile
import threading
from collections.abc import AsyncIterator, Coroutine, Mapping, Sequence
from concurrent.futures import Future
from contextlib import asynccontextmanager, closing, suppress
from time import monotonic
from typing import Any, NamedTuple, TypeVar

from ..shared.install import require_full_package
from .net.router import Router

T = TypeVar("T")

_MAX_COMMANDS = 32  # at once: through the gateway, each caller can start one
_POLL_SECS = 0.05
_room_for_command = threading.BoundedSemaphore(_MAX_COMMANDS)


class Unanswered(Exception):
    """There is no usable answer, and the message says why."""


class Reply(NamedTuple):
    status: int
    headers: Mapping[str, str]
    body: bytes


async def in_own_loop(router: Router, work: Coroutine[Any, Any, T]) -> T:
    """Run a coroutine on an event loop of its own, in a new thread, and return its result.

    A blocking client has no event loop, and a thread pool could keep the work queued past its
    deadline.
    """
    result: Future[T] = Future()
    result.set_running_or_notify_cancel()

    def run() -> None:
        # Not `asyncio.run`, which would wait for a name look-up that has outlasted the deadline.
        with closing(asyncio.new_event_loop()) as loop:
            try:
                result.set_result(loop.run_until_complete(work))
            except Exception as error:
                result.set_exception(error)
            loop.run_until_complete(loop.shutdown_asyncgens())

    threading.Thread(target=run, daemon=True).start()
    return result.result() if router.blocking else await asyncio.wrap_future(result)


async def fetch(
    url: str, token: str | None, body: bytes | None, deadline: float, max_bytes: int
) -> Reply:
    """Send one HTTP request and return the reply.

    It follows no redirect and uses no proxy, either of which could take the token elsewhere.
    """
    require_full_package("calling a chat model or a peer")
    import httpx2  # it takes longer to import than a cached classification takes

    headers = {"Accept": "application/json", "Content-Type": "application/json"}
    if token:
        if not (token.isascii() and token.isprintable()):
            raise Unanswered("its key has characters that a header cannot hold")
        headers["Authorization"] = f"Bearer {token.strip()}"
    try:
        async with (
            _until(deadline),
            httpx2.AsyncClient(headers=headers, timeout=None, trust_env=False) as client,
            client.stream("POST" if body else "GET", url, content=body) as response,
        ):
            content = await _read(response.aiter_bytes(), max_bytes)
            return Reply(response.status_code, response.headers, content)
    except httpx2.ConnectError as error:
        host = error.request.url.netloc.decode()
        raise Unanswered(f"cannot connect to {host}: {str(error)[:200]}") from None
    except httpx2.RemoteProtocolError as error:
        raise Unanswered(f"a closed connection or a broken reply: {str(error)[:200]}") from None
    except (httpx2.HTTPError, httpx2.InvalidURL, ValueError, OverflowError) as error:
        raise Unanswered(str(error)[:200] or type(error).__name__) from None


async def run(command: Sequence[str], input: bytes, deadline: float, max_bytes: int) -> bytes:
    """Run a command and return its standard output. On failure, it and its children are killed."""
    async with _until(deadline):
        while not _room_for_command.acquire(blocking=False):
            await asyncio.sleep(_POLL_SECS)
        try:
            return await _run(command, input, max_bytes)
        except (OSError, ValueError) as error:
            raise Unanswered(str(error)) from None
        finally:
            _room_for_command.release()


async def _run(command: Sequence[str], input: bytes, max_bytes: int) -> bytes:
    with tempfile.TemporaryFile() as stdin:
        stdin.write(input)
        stdin.seek(0)
        process = await asyncio.create_subprocess_exec(
            *command, stdin=stdin, stdout=asyncio.subprocess.PIPE, start_new_session=True
        )
    stdout = process.stdout
    assert stdout

    async def chunks() -> AsyncIterator[bytes]:
        while chunk := await stdout.read(max_bytes):
            yield chunk

    try:
        output, status = await _read(chunks(), max_bytes), await process.wait()
    except BaseException:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        with suppress(TimeoutError):  # a child that has left the group may hold the pipe open
            await asyncio.wait_for(process.communicate(), _POLL_SECS)
        raise
    if status:
        raise Unanswered(f"the command ended with status {status}")
    return output


async def _read(chunks: AsyncIterator[bytes], max_bytes: int) -> bytes:
    content = bytearray()
    async for chunk in chunks:
        content += chunk
        if len(content) > max_bytes:
            raise Unanswered(f"the reply is past the limit of {max_bytes} bytes")
    return bytes(content)


@asynccontextmanager
async def _until(deadline: float) -> AsyncIterator[None]:
    """Raise `Unanswered` if the block outlasts the deadline.

    A timeout on each read would not do, as a slow trickle of bytes could go on for ever.
    """
    try:
        async with asyncio.timeout(deadline - monotonic()):
            yield
    except TimeoutError:
        raise Unanswered("no answer in time") from None

"""One HTTP exchange or one command, ended by a deadline however slowly its answer comes."""

import http.client
import os
import signal
import socket
import subprocess
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from time import monotonic
from typing import NamedTuple
from urllib.parse import urlsplit

_MAX_COMMANDS = 32  # at once: through the gateway, each caller can start one
_room_for_command = threading.BoundedSemaphore(_MAX_COMMANDS)


class Unanswered(Exception):
    """There is no usable answer, and the message says why."""


class Reply(NamedTuple):
    status: int
    retry_after: str
    body: bytes


def fetch(
    url: str, token: str | None, body: bytes | None, deadline: float, max_bytes: int
) -> Reply:
    """It follows no redirect, which could take the token elsewhere."""
    headers = {"Accept": "application/json", "Content-Type": "application/json"}
    if token:
        if not (token.isascii() and token.isprintable()):
            raise Unanswered("its key has characters that a header cannot hold")
        headers["Authorization"] = f"Bearer {token}"
    try:
        parts = urlsplit(url)
        kind = (
            http.client.HTTPSConnection if parts.scheme == "https" else http.client.HTTPConnection
        )
        seconds = max(deadline - monotonic(), 0.001)
        with closing(kind(parts.netloc, timeout=seconds)) as connection:
            connection.connect()
            sock = connection.sock
            with _at(deadline, lambda: sock.shutdown(socket.SHUT_RDWR)):
                target = parts._replace(scheme="", netloc="").geturl()
                connection.request("POST" if body else "GET", target, body, headers)
                with connection.getresponse() as response:
                    content = _within(response.read(max_bytes + 1), max_bytes)
                    return Reply(response.status, response.getheader("Retry-After", ""), content)
    except (OSError, ValueError, http.client.HTTPException) as error:
        raise Unanswered(str(error)[:200] or type(error).__name__) from None


def run(command: Sequence[str], input: bytes, deadline: float, max_bytes: int) -> bytes:
    """Its standard output. It is ended with all that it started."""
    if not _room_for_command.acquire(timeout=max(deadline - monotonic(), 0)):
        raise Unanswered(f"{_MAX_COMMANDS} commands are running already")
    try:
        return _run(command, input, deadline, max_bytes)
    finally:
        _room_for_command.release()


def _run(command: Sequence[str], input: bytes, deadline: float, max_bytes: int) -> bytes:
    try:
        with tempfile.TemporaryFile() as stdin:
            stdin.write(input)
            stdin.seek(0)
            process = subprocess.Popen(
                command, stdin=stdin, stdout=subprocess.PIPE, start_new_session=True
            )
    except (OSError, ValueError) as error:
        raise Unanswered(str(error)) from None

    def kill() -> None:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)

    with process, _at(deadline, kill):
        assert process.stdout
        try:
            output = _within(process.stdout.read(max_bytes + 1), max_bytes)
        except BaseException:
            kill()
            raise
        if status := process.wait():
            raise Unanswered(f"the command ended with status {status}")
        return output


def _within(content: bytes, max_bytes: int) -> bytes:
    if len(content) > max_bytes:
        raise Unanswered(f"the reply is past the limit of {max_bytes} bytes")
    return content


@contextmanager
def _at(deadline: float, interrupt: Callable[[], None]) -> Iterator[None]:
    """A timeout on each read would let a trickle go on for ever."""

    def expire() -> None:
        with suppress(OSError):
            interrupt()

    timer = threading.Timer(deadline - monotonic(), expire)
    timer.daemon = True
    timer.start()
    try:
        yield
    finally:
        timer.cancel()
        if monotonic() >= deadline:
            raise Unanswered("no answer in time")

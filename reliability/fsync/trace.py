"""Judges a daemon's system calls, as strace prints them with `OPTIONS`.

Each write has a stamp as its cause, which shows in its request, in the log and in feeds. A stamp
is *durable* after these, in this order, each beginning only after the one before has returned:

1. A page that holds it is written to SQLite's write-ahead log.
2. That page or a later one ends a transaction, as the header of its frame says.
3. An fsync of that file succeeds.

No write to a socket may begin before that, if it answers the stamp's call or contains the stamp.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import msgspec

from epigraph.server.store.folder import LOG_FILE
from epigraph.shared.limits import MAX_REQUEST_FRAME_BYTES
from epigraph.shared.wire.framing import MAC_BYTES, FrameReader

from ..campaign import require

OPTIONS = (
    "--follow-forks",
    "--seccomp-bpf",
    "--decode-fds=path",
    "--strings-in-hex=all",
    f"--string-limit={MAX_REQUEST_FRAME_BYTES}",
    "--trace=read,write,writev,pwrite64,fsync,fdatasync",
)

_STAMP = re.compile(rb"<stamp \d+>")
_CALL = re.compile(r"(\w+)\(\d+<([^>]*)>")
_RESULT = re.compile(r"\) += (-?\d+)")
_UNFINISHED = " <unfinished ...>"
_FRAME_HEADER_BYTES = 24  # bytes 4 to 8 are zero unless it commits: sqlite.org/fileformat.html
_HANDSHAKE_FRAMES = 2  # each way


def stamp(number: int) -> str:
    return f"<stamp {number}>" * 2  # one is whole, wherever a page ends


class SystemCall(NamedTuple):
    began: int
    ended: int
    """Both are line numbers."""
    thread: int
    name: str
    file: bytes
    data: bytes
    result: int


def parse(lines: Iterable[str]) -> Iterator[SystemCall]:
    """In the order in which they returned."""
    unfinished: dict[str, tuple[int, str]] = {}
    for number, line in enumerate(lines):
        thread, text = line.rstrip().split(maxsplit=1)
        began = number
        if text.endswith(_UNFINISHED):
            unfinished[thread] = number, text.removesuffix(_UNFINISHED)
            continue
        if text.startswith("<..."):
            began, beginning = unfinished.pop(thread)
            text = beginning + text
        if (call := _CALL.match(text)) and (result := _RESULT.search(text)):
            data = _unhex("".join(text.split('"')[1::2]))[: max(int(result[1]), 0)]
            yield SystemCall(
                began, number, int(thread), call[1], _unhex(call[2]), data, int(result[1])
            )


def check(calls: Iterable[SystemCall], event_loop: int) -> Counter[str]:
    """Raises `Violation`, or counts what it has checked. `event_loop` is that thread's id."""
    log, counts = _Log(), Counter[str]()
    connections = defaultdict[bytes, _Connection](_Connection)
    for call in calls:
        if call.file.endswith(f"/{LOG_FILE}-wal".encode()):
            if call.name == "pwrite64":
                log.write(call)
            elif call.name in ("fsync", "fdatasync") and call.result == 0 and log.sync(call):
                counts["fsyncs_on_the_loop" if call.thread == event_loop else "fsyncs_off_it"] += 1
        elif call.file.startswith(b"socket:") and call.name == "read":
            connections[call.file].receive(call.data)
        elif call.file.startswith(b"socket:"):
            answered = connections[call.file].answer(call.data)
            for kind, stamps in (("acknowledged", answered), ("shown", _stamps(call.data))):
                for found in stamps:
                    require(
                        log.durable_at.get(found, call.began) < call.began,
                        f"{found.decode()} is {kind} in line {call.began + 1}, before its fsync",
                    )
                    counts[kind] += 1
    return counts


class _Log:
    def __init__(self) -> None:
        self.durable_at: dict[bytes, int] = {}
        self._written: set[bytes] = set()
        self._committed_at: dict[bytes, int] = {}
        self._committing = False

    def write(self, call: SystemCall) -> None:
        if len(call.data) == _FRAME_HEADER_BYTES:
            self._committing = any(call.data[4:8])
            return
        self._written |= _stamps(call.data) - self.durable_at.keys()
        if self._committing:
            self._committed_at = dict.fromkeys(self._written, call.ended) | self._committed_at
            self._written, self._committing = set(), False

    def sync(self, call: SystemCall) -> bool:
        covered = [found for found, line in self._committed_at.items() if line < call.began]
        for found in covered:
            del self._committed_at[found]
            self.durable_at[found] = call.ended
        return bool(covered)


class _Connection:
    """Frames on a Unix socket are not encrypted, so replies can be matched with their calls."""

    def __init__(self) -> None:
        self._requests, self._replies = _Direction(), _Direction()
        self._asked: dict[int, set[bytes]] = {}

    def receive(self, data: bytes) -> None:
        for body in self._requests.bodies(data):
            for call in msgspec.msgpack.decode(body):
                self._asked[call[0]] = _stamps(msgspec.msgpack.encode(call))

    def answer(self, data: bytes) -> set[bytes]:
        return {
            found
            for body in self._replies.bodies(data)
            for id, error, _ in msgspec.msgpack.decode(body)[1]
            if error is None
            for found in self._asked.pop(id)
        }


class _Direction:
    def __init__(self) -> None:
        self._reader = FrameReader(MAX_REQUEST_FRAME_BYTES)
        self._frames = 0

    def bodies(self, data: bytes) -> Iterator[bytes]:
        for frame in self._reader.feed(data):
            self._frames += 1
            if self._frames > _HANDSHAKE_FRAMES:
                yield frame[:-MAC_BYTES]


def _stamps(data: bytes) -> set[bytes]:
    return {*_STAMP.findall(data)}


def _unhex(text: str) -> bytes:
    return bytes.fromhex(text.replace("\\x", ""))

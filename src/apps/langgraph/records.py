"""How a thread lies in a graph.

    langgraph-thread/THREAD/NAMESPACE#CHECKPOINT!        a checkpoint
    langgraph-thread/THREAD/NAMESPACE#CHECKPOINT!:TASK   the writes of one of its tasks
    langgraph-thread/THREAD/$#NAME                       a chunk of a large value
    langgraph-thread/THREAD/$#~                          the guard

- The parts in capitals are URL-quoted, so a thread, a namespace and a checkpoint are each a run of
  the sorted ids. In descending order a checkpoint comes straight after its writes.
- A checkpoint names all its values, so it depends on no other. Large values are cut into chunks,
  which a thread's records share: a list that grows is stored about once, not once for each step.
- A chunk's name is never used again, so a purge of dropped chunks cannot hit a later write.
- Each write that involves chunks changes the guard, and a write that frees chunks expects it
  unchanged. A write that reuses a chunk expects that unchanged. So no record outlives its chunks.
"""

import os
from collections.abc import Iterable, Mapping
from functools import lru_cache
from hashlib import sha256
from threading import Lock
from urllib.parse import quote

from cachetools import LRUCache
from msgspec import Struct, msgpack

from ...shared.contracts.events import Edit, ExpectNode, PutNode
from ...shared.contracts.langgraph import THREAD_PREFIX
from ...shared.contracts.records import Node
from ...shared.limits import KIB, MIB
from ...shared.properties import Properties, pack

END_OF_NAMESPACE = "#"
_END_OF_CHECKPOINT = "!"  # it sorts below whatever `quote` gives
_CHUNKS = "$" + END_OF_NAMESPACE

_MAX_QUOTED_CHARS = 250  # so that an id with four such parts nearly always fits
_MAX_INLINE_BODY_BYTES = 512 * KIB
_HEAD_BYTES = 16  # kept out of the chunks, since a list's length is written there
_DIGEST_BYTES = 16
_SALT_BYTES = 6
_KNOWN_CHUNKS = 32_768


class Blob(Struct, array_like=True, gc=False):
    """Bytes of any length: the head, the chunks with these names, and the tail."""

    head: bytes
    chunks: list[bytes] = []
    tail: bytes = b""

    def join(self, chunks: Mapping[bytes, bytes]) -> bytes:
        return b"".join([self.head, *map(chunks.__getitem__, self.chunks), self.tail])


class Value(Struct, array_like=True, gc=False):
    """What LangGraph's serializer made of a value."""

    type: str
    blob: Blob


class Body(Struct, array_like=True, gc=False):
    values: dict[str, Value] = {}
    """A checkpoint's, by channel."""
    header: tuple[Value, Value] | None = None
    """The rest of a checkpoint, and its metadata."""
    writes: dict[int, tuple[str, Value]] = {}
    """A task's channels and values, by index."""

    def chunks(self) -> list[bytes]:
        values = [*self.values.values(), *(self.header or ())]
        values += [value for _, value in self.writes.values()]
        return [name for value in values for name in value.blob.chunks]


decode_blob = msgpack.Decoder(Blob).decode
decode_body = msgpack.Decoder(Body).decode


@lru_cache(4096)
def _quoted(text: str) -> str:
    quoted = quote(text, safe="")
    return quoted if len(quoted) <= _MAX_QUOTED_CHARS else "=" + sha256(text.encode()).hexdigest()


def thread_prefix(thread: object) -> str:
    return f"{THREAD_PREFIX}{_quoted(str(thread))}/"


def namespace_prefix(thread: str, namespace: str) -> str:
    """Return the prefix of a namespace's ids. `thread` is a `thread_prefix`, here and below."""
    return thread + _quoted(namespace) + END_OF_NAMESPACE


def checkpoint_id(namespace: str, checkpoint: object) -> str:
    """Return a checkpoint's id under a `namespace_prefix`. Its writes' ids start with it too."""
    return namespace + quote(str(checkpoint), safe="") + _END_OF_CHECKPOINT


def writes_id(checkpoint: str, task: str) -> str:
    return f"{checkpoint}:{_quoted(task)}"


def chunk_id(thread: str, name: bytes) -> str:
    return thread + _CHUNKS + name.hex()


def guard_id(thread: str) -> str:
    return thread + _CHUNKS + "~"


def thread_of(id: str) -> str:
    return id[: id.index("/", len(THREAD_PREFIX)) + 1]


def namespace_of(id: str) -> str:
    return id[: id.index(END_OF_NAMESPACE) + 1]


def checkpoint_of(id: str) -> str:
    """Return the id of the checkpoint that a node belongs to, or "" for a chunk or a guard."""
    return id[: id.find(_END_OF_CHECKPOINT) + 1]


def changed_guard(thread: str) -> PutNode:
    return PutNode(guard_id(thread), pack({"changed": os.urandom(8)}))


class KnownChunks:
    """The chunks that this process last saw stored, which it need not send again."""

    def __init__(self) -> None:
        self._lock = Lock()
        self._known: LRUCache[tuple[str, bytes], tuple[bytes, int]] = LRUCache(_KNOWN_CHUNKS)

    def get(self, thread: str, digest: bytes) -> tuple[bytes, int] | None:
        """Return a chunk's name and a version of the graph that held it, if it is known."""
        with self._lock:
            return self._known.get((thread, digest))

    def add(self, thread: str, names: Iterable[bytes], version: int) -> None:
        with self._lock:
            for name in names:
                self._known[thread, name[:_DIGEST_BYTES]] = name, version


class Draft:
    """The edits that store one record, with the chunks that it needs."""

    def __init__(self, thread: str, known: KnownChunks | None) -> None:
        self.edits: list[Edit] = []
        self.names: dict[bytes, bytes] = {}  # of its chunks, by digest
        self._thread, self._known = thread, known

    def value(self, serialized: tuple[str, bytes]) -> Value:
        return Value(serialized[0], self._blob(serialized[1]))

    def put(self, id: str, properties: Properties, body: Body) -> None:
        packed = pack(body)
        blob = Blob(packed) if len(packed) <= _MAX_INLINE_BODY_BYTES else self._blob(packed)
        self.edits.append(PutNode(id, pack({**properties, "body": pack(blob)})))
        if self.names:
            self.edits.append(changed_guard(self._thread))

    def _blob(self, data: bytes) -> Blob:
        # Small chunks share more, and large ones keep the list of a large value's names short.
        size = 4 * KIB if len(data) <= 256 * KIB else 32 * KIB if len(data) <= 8 * MIB else MIB // 2
        if len(data) < _HEAD_BYTES + size:
            return Blob(data)
        end = len(data) - (len(data) - _HEAD_BYTES) % size
        names = [self._chunk(data[at : at + size]) for at in range(_HEAD_BYTES, end, size)]
        return Blob(data[:_HEAD_BYTES], names, data[end:])

    def _chunk(self, data: bytes) -> bytes:
        digest = sha256(data).digest()[:_DIGEST_BYTES]
        if digest in self.names:
            return self.names[digest]
        if known := self._known and self._known.get(self._thread, digest):
            name, version = known
            self.edits.append(ExpectNode(chunk_id(self._thread, name), version))
        else:
            name = digest + os.urandom(_SALT_BYTES)
            self.edits.append(PutNode(chunk_id(self._thread, name), pack({"data": data})))
        self.names[digest] = name
        return name


class Stored(Struct):
    """A checkpoint's node, and those of its tasks' writes."""

    node: Node
    tasks: list[Node]

    @property
    def is_hidden(self) -> bool:
        """Whether it was deleted, and stays only because a `DeltaChannel` is rebuilt from it."""
        return "hidden" in self.node.properties

    @property
    def parent(self) -> str | None:
        parent = self.node.properties["parent"]
        return parent and checkpoint_id(namespace_of(self.node.id), parent)

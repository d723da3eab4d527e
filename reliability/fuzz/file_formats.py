"""The readers of graph files. Their samples are what the writers make of one small graph."""

import json
from contextlib import suppress
from functools import partial
from pathlib import Path
from random import Random

from msgspec.msgpack import decode, encode

from epigraph.client import formats
from epigraph.shared.contracts.records import Edge, Node
from epigraph.shared.epistemic.checkpoint import MANIFEST_FILE, checkpoint_graphs
from epigraph.shared.epistemic.snapshot import encode_snapshot

from .mutation import ODD_NUMBERS, ODD_TEXTS, mutate_bytes, mutate_file, mutate_tree
from .parsers import Parser

_NODES = [
    Node("api", {"type": "Service", "port": 8443, "up": True}),
    Node("db", {"type": "Store", "load": 0.5, "tags": ["a", 1], "text": 'a "b", c'}),
]
_EDGES = [Edge("api", "db", {"type": "calls", "weight": 2.5}), Edge("db", "api", {})]
_VECTORS = {"api": [1.0, 0.5]}
SNAPSHOT = encode_snapshot(_NODES, _EDGES, _VECTORS, ["a line"])
ODD_JSON = (None, True, [], {}, [[]], [None], {"": {}}, "\ud800", *ODD_NUMBERS, *ODD_TEXTS)
_ISSUES = (
    b'{"id":"bd-1","title":"Pay","priority":1,"comments":[{"author":"a","text":"Soon"}]}\n'
    b'{"id":"bd-2","title":"Ship","status":"blocked","created_at":"2030-01-31T12:00:00Z",'
    b'"dependencies":[{"depends_on_id":"bd-1","type":"blocks"}]}\n'
    b'{"_type":"memory","key":"port","value":"8443"}\n'
)
_OF_OTHER_TOOLS = {  # formats that cannot hold the small graph
    "beads": _ISSUES,
    "chatgpt": (
        b'[{"id":"c","title":"Tea","current_node":"b","mapping":{"a":{"message":null},'
        b'"b":{"parent":"a","message":{"author":{"role":"user"},"create_time":1700000000.5,'
        b'"content":{"content_type":"text","parts":["I like tea"]}}}}}]'
    ),
    "claude": (
        b'[{"uuid":"c","name":"Tea","chat_messages":[{"uuid":"a","sender":"human",'
        b'"created_at":"2030-01-31T12:00:00Z","content":[{"type":"text","text":"I like tea"}],'
        b'"attachments":[{"file_name":"a.txt","extracted_content":"Green"}]}]}]'
    ),
}
_BY_HAND = {
    "edgelist": [b"# from to\n1 2\n2 3 0.5\n3 1 {'type': 'a', 'weight': 2}\n"],
    "csv": [b"\xef\xbb\xbfTitle\r\n\r\nSource;Target;Weight\r\na;b;1,5\r\n", b"id\tlabel\na\tb\n"],
}


def mutate_json(random: Random, data: bytes) -> bytes:
    """Half of the time, a document or a line of JSON stays JSON and changes its shape."""
    for parts in ([data], data.splitlines()) if random.random() < 0.5 else ():
        with suppress(ValueError):
            at = random.randrange(len(parts))
            parts[at] = json.dumps(mutate_tree(random, json.loads(parts[at]), ODD_JSON)).encode()
            return b"\n".join(parts)
    return mutate_file(random, data)


def mutate_packed(random: Random, data: bytes) -> bytes:
    if random.random() < 0.5:
        return encode(mutate_tree(random, decode(data)))
    return mutate_bytes(random, data)


def written(path: Path, data: bytes) -> Path:
    path.unlink(missing_ok=True)  # ext4 flushes a file that is truncated and written again
    path.write_bytes(data)
    return path


def file_parsers(folder: Path) -> dict[str, Parser]:
    parsers = {}
    for name, format in formats.FORMATS.items():
        path = folder / f"graph{(*format.suffixes, '')[0]}"
        if name in _OF_OTHER_TOOLS:
            samples, mutate = [_OF_OTHER_TOOLS[name]], mutate_json
        elif format.write:
            files = formats.write(path, _NODES, _EDGES, name, vectors=_VECTORS, on_warning=str)
            samples, mutate = [file.read_bytes() for file in files], mutate_json
            for file in files:
                file.unlink()
        else:
            samples, mutate = [SNAPSHOT], mutate_packed
        samples += _BY_HAND.get(name, [])
        parsers[f"{name} files"] = Parser(partial(_read, path, name), samples, mutate)
    parsers["checkpoint manifests"] = Parser(
        lambda data: checkpoint_graphs(written(folder / MANIFEST_FILE, data).parent),
        [b'{"agent_a": {"name": "agent:a", "type": "Agent"}}'],
        mutate_json,
    )
    return parsers


def _read(path: Path, format: str, data: bytes) -> None:
    list(formats.read(written(path, data), format, on_warning=str, on_embedding=lambda *_: None))

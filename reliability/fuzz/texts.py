"""The parsers of what people type or configure. None of them connects to what it reads."""

import json
import os
from functools import partial
from pathlib import Path
from random import Random

from msgspec.msgpack import encode

from epigraph.apps.cli.common import parse_properties
from epigraph.server.features.intent.policy import load_rules
from epigraph.server.features.reservations import globs
from epigraph.shared import properties
from epigraph.shared.contracts.events import DropEdge, DropNode, PutEdge, PutNode
from epigraph.shared.epistemic import ledger
from epigraph.shared.epistemic.graph_json import read_graph
from epigraph.shared.epistemic.snapshot import decode_snapshot
from epigraph.shared.file_patterns import expand
from epigraph.shared.filters import matcher
from epigraph.shared.names import parse_graph_name
from epigraph.shared.rules import Judgement, Matches, judge
from epigraph.shared.settings import config_file, load_settings, variable_name
from epigraph.shared.wire.auth import Credentials
from epigraph.shared.wire.placement import parse_endpoints

from .file_formats import SNAPSHOT, mutate_json, mutate_packed, written
from .mutation import mutate_file, mutate_text
from .parsers import Parser

_FACTS = {"action": "create", "actor": "a" * 60, "priority": 3, "attributes": {"cost": 1}}
_RULES = b"deny action=create actor=a*,b? # why\nask priority>=5 attributes.cost<2.5\nallow\n"
_FILTER = {"$or": [{"a.1.b": {"$gt": 0, "$nin": [1]}}, {"text": {"$not": {"$prefix": "é"}}}]}
_SETTINGS = {
    "memory_mb": 64,
    "checkpoint_secs": 1.5,
    "persist_on_shutdown": False,
    "persist_dir": "~/graphs",
    "embedding_model": "none",
    "epistemic_clients": "none",
    "endpoints": ["a=unix:///a", "tcp://127.0.0.1:1"],
}


def text_parsers(folder: Path) -> dict[str, Parser]:
    packed = encode({"a": [1, {"b": 0.5}], "text": "é", "rows": [[{}]] * 40})
    changes = PutNode("a", b"\x81\xa1k\x01"), PutEdge("a|", "b", b"\x80"), DropEdge("a", "b")
    lines = [*map(ledger.line_of, (*changes, DropNode("a"))), "ADD_EDGE|a|b|7b7d"]
    config = {variable_name(key).lower(): value for key, value in _SETTINGS.items()}
    variables = [(key, json.dumps(value).strip('"')) for key, value in _SETTINGS.items()]
    graph = json.dumps(
        {"nodes": [{"id": "a", "properties": {"n": 1}}], "edges": [{"source": "a", "target": "a"}]}
    ).encode()
    return {
        "properties": Parser(_check_properties, [packed, encode({"a": 1})], mutate_packed),
        "snapshots in steps": Parser(
            partial(decode_snapshot, in_steps=True), [SNAPSHOT], mutate_packed
        ),
        "tokens": Parser(Credentials.from_token, [Credentials.from_secret("s").token], mutate_text),
        "endpoints": Parser(
            lambda text: parse_endpoints(text.split(",")),
            ["a=unix:///run/a.sock,b=tcp://127.0.0.1:9100|tcp://[::1]:9100"],
            mutate_text,
        ),
        "graph names": Parser(parse_graph_name, ["agent:a", "channel:p2p:a:b"], mutate_text),
        "rules": Parser(
            lambda data: judge(
                load_rules(str(written(folder / "rules", data))), _FACTS, Judgement("allow", "")
            ),
            [_RULES],
            mutate_file,
        ),
        "glob patterns": Parser(
            lambda glob: Matches("actor", (glob,)).test(_FACTS), ["a*[a-c]?", "[!b]*a"], mutate_text
        ),
        "file patterns": Parser(_compare_patterns, ["src/**/*.{py,md}", "a/[!b]?/"], mutate_text),
        "filters": Parser(lambda where: matcher(where)(packed), [encode(_FILTER)], mutate_packed),
        "ledger lines": Parser(lambda line: list(ledger.edits_of([line])), lines, mutate_text),
        "graphs in JSON": Parser(lambda data: list(read_graph(data)), [graph], mutate_json),
        "config.json": Parser(_load_config, [json.dumps(config).encode()], mutate_json),
        "variables": Parser(_load_variable, variables, _mutate_variable),
        "property arguments": Parser(
            lambda word: word == "-" or properties.pack(parse_properties((word,))),
            ["name=api", 'tags:=["a", 1.5]', '{"type": {"a": null}}'],
            mutate_text,
        ),
    }


def _compare_patterns(text: str) -> None:
    for pattern in expand([text]):
        globs.parse(pattern).overlaps(globs.parse("**/a*/?.py"))


def _check_properties(packed: bytes) -> None:
    """What passes must be readable inside the deepest reply, and fit to be merged."""
    properties.pack(properties.check(packed))
    properties.unpack(b"\x81\xa1k" * 200 + packed)


def _load_config(data: bytes) -> None:
    file = config_file()
    file.parent.mkdir(parents=True, exist_ok=True)
    try:
        written(file, data)
        load_settings()
    finally:
        file.unlink()


def _load_variable(setting: tuple[str, str]) -> None:
    name = variable_name(setting[0])
    os.environ[name] = setting[1]
    try:
        load_settings()
    finally:
        del os.environ[name]


def _mutate_variable(random: Random, setting: tuple[str, str]) -> tuple[str, str]:
    return setting[0], mutate_text(random, setting[1]).replace("\0", "")

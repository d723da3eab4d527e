"""An `.agentx/graph` folder."""

import json
from pathlib import Path
from typing import Any

from ...shared.errors import InvalidRequest
from . import agentx
from .contents import Contents
from .parsing import fields_of, items_of, located, numbered_lines, read_json

SCHEMA, NODES, LEDGER, INDEX = "schema.json", "nodes.json", "classifications.jsonl", "index.json"


def read_folder(folder: Path) -> Contents:
    """It takes the folder above too, and the one above that. Only the schema must be there."""
    places = (folder, folder / "graph", folder / ".agentx" / "graph")
    found = next((place for place in places if (place / SCHEMA).is_file()), None)
    if found is None:
        raise InvalidRequest(f"{folder} has no {SCHEMA}: name an .agentx/graph folder")
    with located(found / SCHEMA):
        contents = Contents(agentx.read_schema(read_json(found / SCHEMA)))
    contents.add_lines(_cached(found / INDEX), agentx.read_cached)
    cached = len(contents.lines)
    if (found / LEDGER).exists():
        lines = ((f"{LEDGER}, line {n}", line) for n, line in numbered_lines(found / LEDGER))
        contents.add_lines(lines, lambda line: agentx.read_line(json.loads(line)))
    # The index only stands in for lines that the ledger has lost.
    logged = {line.fingerprint for line in contents.lines[cached:]}
    contents.lines[:cached] = [it for it in contents.lines[:cached] if it.fingerprint not in logged]
    contents.add_nodes(_nodes(found / NODES))
    return contents


def _member(path: Path, key: str) -> Any:
    """What a file holds under its one key that matters. A bare list will do for the nodes."""
    document = read_json(path)
    if isinstance(document, list):
        return document
    if key not in (fields := fields_of(document, {key: key})):
        raise ValueError(f"it has no {key!r}")
    return fields[key]


def _cached(path: Path) -> list[tuple[str, Any]]:
    with located(path):
        entries = _member(path, "entries") if path.exists() else {}
        if not isinstance(entries, dict):
            raise ValueError("its entries must be an object, by fingerprint")
    return [(f"{INDEX}, entry {key[:32]}", entry) for key, entry in entries.items()]


def _nodes(path: Path) -> list[tuple[str, Any]]:
    with located(path):
        nodes = items_of(_member(path, "nodes"), "nodes") if path.exists() else []
    return [(f"{NODES}, node {number}", node) for number, node in enumerate(nodes, 1)]


def write_folder(folder: Path, contents: Contents) -> None:
    """No file is replaced until all four are complete."""
    from ..formats.files import Destination  # its package would slow every classification

    spelling = agentx.Spelling(contents.schema, contents.nodes)
    latest = {line.fingerprint: line for line in contents.lines}
    entries = {
        key: spelling.write_cached(it) for key, it in latest.items() if it.status == "approved"
    }
    documents = {
        SCHEMA: agentx.write_schema(contents.schema),
        NODES: {"version": 1, "nodes": [*map(spelling.write_node, contents.nodes)]},
        INDEX: {"version": 1, "entries": entries},
    }
    folder.mkdir(0o700, parents=True, exist_ok=True)  # the ledger holds people's messages
    destination = Destination(folder, print, {})
    try:
        with located(folder):
            for name, document in documents.items():
                with destination.open(folder / name) as file:
                    file.write(json.dumps(document, ensure_ascii=False, indent=2) + "\n")
            with destination.open(folder / LEDGER) as file:
                for line in map(spelling.write_line, contents.lines):
                    file.write(json.dumps(line, ensure_ascii=False) + "\n")
        destination.commit()
    finally:
        destination.discard()

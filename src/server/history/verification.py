"""Checks a data folder from its first event to its last. A daemon may be running on it."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import msgspec

from ...shared.contracts.events import Mark
from ...shared.errors import NotFound, StorageError
from ...shared.limits import SLICE_BYTES
from ...shared.names import TOPICS
from ..graph import snapshot
from ..graph.model import Graph
from ..store import chain
from ..store.committer import check_witness, read_witness
from ..store.log import UNINDEXED, check_format
from ..store.reader import LogReader
from ..store.snapshots import read_snapshot
from ..store.sqlite import transaction
from ..store.store import LOG_FILE, SNAPSHOTS_FILE


class Report(msgspec.Struct):
    graphs: int = 0
    events: int = 0
    redacted_events: int = 0
    checkpoints: int = 0
    problems: list[str] = msgspec.field(default_factory=list)
    heads: dict[str, str] = msgspec.field(default_factory=dict)
    """Each graph's version and latest hash. Kept elsewhere, they show a log that was cut short."""


def verify(folder: Path) -> Report:
    if not (folder / LOG_FILE).is_file():
        raise NotFound(f"there is no store in {folder}: give the data folder with --persist-dir")
    report = Report()
    acknowledged = read_witness(folder)
    try:
        with closing(LogReader(folder / LOG_FILE)) as log:
            check_format(log.db, folder / LOG_FILE)
            report.problems += _check_file(log, folder, acknowledged)
            for (name,) in log.db.execute(_GRAPHS).fetchall():
                report.graphs += 1
                _check_graph(log, folder, name, report)
    except sqlite3.Error as error:
        report.problems.append(f"cannot read {folder / LOG_FILE}: {error}")
    return report


_GRAPHS = f"SELECT graph FROM log_index UNION SELECT graph FROM log WHERE {UNINDEXED}"

# A row that the index has passed over, and that was not blanked.
_HIDDEN_ROWS = f"""
    SELECT graph, version FROM log WHERE NOT {UNINDEXED} AND head != zeroblob(32) AND NOT EXISTS (
        SELECT 1 FROM log_index AS entry WHERE entry.graph = log.graph
        AND entry.version = log.version AND entry.position = log.position
    )
"""


def _check_file(log: LogReader, folder: Path, acknowledged: int) -> Iterator[str]:
    for (finding,) in log.db.execute("PRAGMA quick_check").fetchall():
        if finding != "ok":
            yield f"{LOG_FILE}: {finding}"
    for name, version in log.db.execute(_HIDDEN_ROWS).fetchall():
        yield str(chain.damaged(name, version, "its row and the index disagree"))
    for (name,) in log.db.execute("SELECT graph FROM unfinished_purges").fetchall():
        yield f"a purge in {name!r} is not finished: start the daemon, or run the purge again"
    try:
        check_witness(
            folder, acknowledged, log.db.execute("SELECT max(position) FROM log").fetchone()[0] or 0
        )
    except StorageError as error:
        yield str(error)


def _check_graph(log: LogReader, folder: Path, name: str, report: Report) -> None:
    checkpoint = _read_checkpoint(folder, name, report)  # first, so that the log is not behind it
    graph, audit = Graph(), chain.RedactionAudit()
    indexed: dict[str, Any] = {}
    try:
        with transaction(log.db):
            for stored in _read_log(log, name):
                graph.version = stored.event.version - 1  # the bus's log is trimmed
                graph.apply(stored.event.changes)
                graph.advance(stored.event.time, stored.hash)
                audit.add(stored)
                report.events += 1
                report.redacted_events += bool(stored.proof)
                indexed |= {
                    c.key: c.value for c in stored.event.changes if type(c) is Mark and c.indexed
                }
                if checkpoint and checkpoint.version == graph.version:
                    report.checkpoints += 1
                    if _contents(checkpoint) != _contents(graph):
                        report.problems.append(_bad_checkpoint(name, "it differs from the log"))
            audit.finish(name)
            held = log.marks_of(name, list(indexed))
    except StorageError as error:
        report.problems.append(str(error))
        return
    except KeyError:
        report.problems.append(str(chain.damaged(name, graph.version + 1, "it cannot be applied")))
        return
    if checkpoint and checkpoint.version > graph.version:
        report.problems.append(_bad_checkpoint(name, "it is ahead of the log"))
    if held != {key: value for key, value in indexed.items() if value is not None}:
        report.problems.append(f"the index of the marks of graph {name!r} differs from its log")
    report.heads[name] = f"{graph.version} sha256:{graph.head.hex()}"


def _read_log(log: LogReader, name: str) -> Iterator[chain.Stored]:
    version, head = 0, b""
    while segments := log.segments(name, version, SLICE_BYTES):
        for segment in segments:
            if name == TOPICS and not version:
                first = chain.open_segment(segment)[0].event
                version, head = first.version - 1, first.previous
            yield from chain.after(segment, version, head)
            version, head = segment.version, segment.head


def _read_checkpoint(folder: Path, name: str, report: Report) -> Graph | None:
    if not (folder / SNAPSHOTS_FILE).is_file():
        return None
    graph = Graph()
    try:
        with closing(sqlite3.connect(folder / SNAPSHOTS_FILE)) as db:
            parts = read_snapshot(db, name)
        if parts:
            list(snapshot.restore(graph, parts))
            return graph
    except ValueError as error:
        report.problems.append(_bad_checkpoint(name, str(error)))
    return None


def _bad_checkpoint(name: str, reason: str) -> str:
    return (
        f"the checkpoint of graph {name!r} is bad ({reason}):"
        f" stop the daemon and delete {SNAPSHOTS_FILE}"
    )


def _contents(graph: Graph) -> object:
    """All but serials and slots, which a purge or a load may change."""
    nodes = [(id, graph.packed[slot], graph.versions[slot]) for id, slot in graph.slots.items()]
    sources = [{graph.ids[s] for s in graph.edges.sources[slot]} for slot in graph.slots.values()]
    return graph.head, graph.marks, nodes, list(graph.all_edges()), sources, graph.vectors

"""Checks a store from its first event to its last. A daemon may be running on it."""

from collections.abc import Iterator
from typing import Any

import msgspec

from ...shared.contracts.events import Mark
from ...shared.errors import StorageError
from ...shared.limits import SLICE_BYTES
from ...shared.names import TOPICS
from ...shared.settings import Settings
from ..graph import snapshot
from ..graph.model import Graph
from . import chain
from .copying import read_store
from .database import Reader, Source


class Report(msgspec.Struct):
    graphs: int = 0
    events: int = 0
    redacted_events: int = 0
    checkpoints: int = 0
    problems: list[str] = msgspec.field(default_factory=list)
    heads: dict[str, str] = msgspec.field(default_factory=dict)
    """Each graph's version and latest hash. Kept elsewhere, they show a log that was cut short."""


def verify(settings: Settings) -> Report:
    with read_store(settings) as source:
        report = check(source)
        report.problems += (
            f"a purge in {name!r} is not finished: start the daemon, or run the purge again"
            for name in source.unfinished_purges()
        )
    return report


def check(source: Source, *, checkpoints: bool = True) -> Report:
    report = Report(problems=list(source.problems()))
    with source.still():
        names = source.graphs()
    for name in names:
        report.graphs += 1
        # First, so that the log is not behind it.
        checkpoint = _read_checkpoint(source, name, report) if checkpoints else None
        _check_graph(source, name, checkpoint, report)
    return report


def _check_graph(source: Source, name: str, checkpoint: Graph | None, report: Report) -> None:
    graph, audit = Graph(), chain.RedactionAudit()
    indexed: dict[str, Any] = {}
    try:
        with source.still():
            for stored in _read_log(source.reader, name):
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
                        report.problems.append(
                            _bad_checkpoint(source, name, "it differs from the log")
                        )
            audit.finish(name)
            held = source.reader.marks_of(name, list(indexed))
    except StorageError as error:
        report.problems.append(str(error))
        return
    except KeyError:
        report.problems.append(str(chain.damaged(name, graph.version + 1, "it cannot be applied")))
        return
    if checkpoint and checkpoint.version > graph.version:
        report.problems.append(_bad_checkpoint(source, name, "it is ahead of the log"))
    if held != {key: value for key, value in indexed.items() if value is not None}:
        report.problems.append(f"the index of the marks of graph {name!r} differs from its log")
    report.heads[name] = f"{graph.version} sha256:{graph.head.hex()}"


def _read_log(log: Reader, name: str) -> Iterator[chain.Stored]:
    version, head = 0, b""
    while segments := log.segments(name, version, SLICE_BYTES):
        for segment in segments:
            if name == TOPICS and not version:
                first = chain.open_segment(segment)[0].event
                version, head = first.version - 1, first.previous
            yield from chain.after(segment, version, head)
            version, head = segment.version, segment.head


def _read_checkpoint(source: Source, name: str, report: Report) -> Graph | None:
    graph = Graph()
    try:
        if parts := source.checkpoint(name):
            list(snapshot.restore(graph, parts))
            return graph
    except ValueError as error:
        report.problems.append(_bad_checkpoint(source, name, str(error)))
    return None


def _bad_checkpoint(source: Source, name: str, reason: str) -> str:
    return f"the checkpoint of graph {name!r} is bad ({reason}): {source.checkpoint_remedy}"


def _contents(graph: Graph) -> object:
    """All but serials and slots, which a purge or a load may change."""
    nodes = [(id, graph.packed[slot], graph.versions[slot]) for id, slot in graph.slots.items()]
    sources = [{graph.ids[s] for s in graph.edges.sources[slot]} for slot in graph.slots.values()]
    return graph.head, graph.marks, nodes, list(graph.all_edges()), sources, graph.vectors

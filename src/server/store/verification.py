"""Checks a store from its first event to its last. A daemon may be running on it."""

from pathlib import Path
from typing import Any

import msgspec

from ...shared.contracts.events import Mark
from ...shared.errors import EpigraphError
from ...shared.settings import Settings
from ..graph import snapshot
from ..graph.model import Graph
from . import chain
from .copying import read_store
from .folder import read_file
from .loading import end_event
from .log_info import decode_state
from .whole_store import StoreReader


class Report(msgspec.Struct):
    graphs: int = 0
    events: int = 0
    redacted_events: int = 0
    """The events that a purge changed, and the others in their commits."""
    lost_events: int = 0
    """The events that a repair could not keep."""
    checkpoints: int = 0
    problems: list[str] = msgspec.field(default_factory=list)
    heads: dict[str, str] = msgspec.field(default_factory=dict)
    """Each graph's version and latest hash. Kept elsewhere, they show a log that was cut short."""
    horizons: dict[str, int] = msgspec.field(default_factory=dict)
    """For each compacted graph, the version up to which its events can no longer be checked."""


def verify(settings: Settings) -> Report:
    with read_store(settings) as source:
        report = check(source)
        report.problems += (
            f"a purge in {name!r} is not finished: start the daemon, or run the purge again"
            for name in source.unfinished_purges()
        )
    return report


def verify_file(file: Path) -> Report:
    """Check a backup, and write nothing beside it."""
    is_in_use = Path(f"{file}-wal").exists()  # a data folder's log, which is not whole without it
    with read_file(file, backup=not is_in_use) as source:
        return check(source)


def check(source: StoreReader, *, checkpoints: bool = True) -> Report:
    report = Report(problems=list(source.problems))
    with source.one_moment():
        names = source.graphs()
    for name in names:
        report.graphs += 1
        # The checkpoint is read first, so that a running daemon cannot put it ahead of the log.
        checkpoint = _read_checkpoint(source, name, report) if checkpoints else None
        graph = Graph()
        try:
            with source.one_moment():
                _check_graph(source, name, graph, checkpoint, report)
        except EpigraphError as error:
            report.problems.append(str(error))
        except (KeyError, ValueError):
            damage = chain.Damaged(name, graph.version + 1, "it cannot be applied")
            report.problems.append(str(damage))
    return report


def _check_graph(
    source: StoreReader, name: str, graph: Graph, checkpoint: Graph | None, report: Report
) -> None:
    info, overwritten = decode_state(source.state_of(name))
    if checkpoint and checkpoint.version < info.first_checkpoint:
        checkpoint = None
    audit, is_past_base = chain.RedactionAudit(), False
    indexed: dict[str, Any] = {}
    for segment in source.segments(name):
        for run in chain.following(chain.open_segment(segment), graph.version, graph.head):
            if run.is_base and is_past_base:
                raise chain.Damaged(name, run.version, "it is a base in the middle of the log")
            is_past_base |= not run.notes.span
            audit.add(run)
            _count(run, report)
            for stored in run.events():
                changes = stored.event.changes
                graph.version = stored.event.version - 1
                graph.apply(changes)
                end_event(graph, stored)
                indexed |= {it.key: it.value for it in changes if type(it) is Mark and it.indexed}
            if checkpoint and checkpoint.version == graph.version:
                report.checkpoints += 1
                if _contents(checkpoint) != _contents(graph):
                    report.problems.append(_bad_checkpoint(source, name, "it differs from the log"))
    audit.finish(name)
    if checkpoint and checkpoint.version > graph.version:
        report.problems.append(_bad_checkpoint(source, name, "it is ahead of the log"))
    indexed |= {mark.key: mark.value for mark in overwritten if mark.indexed}
    held = source.metadata_of(name, list(indexed))
    if held != {key: value for key, value in indexed.items() if value is not None}:
        report.problems.append(f"the metadata index of graph {name!r} differs from its log")
    report.heads[name] = f"{graph.version} sha256:{graph.head.hex()}"


def _count(run: chain.Run, report: Report) -> None:
    if run.is_base:
        report.horizons[run.graph] = run.version
    elif run.notes.lost:
        report.lost_events += run.notes.span
    else:
        report.events += len(run.writes)
        report.redacted_events += len(run.writes) * bool(run.notes.proofs)


def _read_checkpoint(source: StoreReader, name: str, report: Report) -> Graph | None:
    graph = Graph()
    try:
        if parts := source.checkpoint(name):
            list(snapshot.restore(graph, parts))
            return graph
    except ValueError as error:
        report.problems.append(_bad_checkpoint(source, name, str(error)))
    return None


def _bad_checkpoint(source: StoreReader, name: str, reason: str) -> str:
    return f"the checkpoint of graph {name!r} is bad ({reason}): {source.checkpoint_remedy}"


def _contents(graph: Graph) -> object:
    """Return what two equal graphs share. A purge or a load may change serials and slots."""
    nodes = [(id, graph.packed[slot], graph.versions[slot]) for id, slot in graph.slots.items()]
    sources = [{graph.ids[s] for s in graph.edges.sources[slot]} for slot in graph.slots.values()]
    return graph.head, graph.metadata, nodes, list(graph.all_edges()), sources, graph.vectors

"""Writes the daily logs: a line for each of the agent's events and receipts, by day in UTC.

A sync normally reads only new events. It reads them all again if something was purged, or if the
lines on disk are not those that it last wrote, as after a crash or an edit.
"""

from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC
from typing import Any

from ....client.api.graph import Graph
from ....client.api.modes import Blocking
from ....client.search.layout import quoted
from ....shared.contracts.events import (
    Change,
    Clear,
    DropEdge,
    DropNode,
    Event,
    Purge,
    PutEdge,
    PutNode,
)
from ....shared.contracts.intent_records import PREFIX
from .. import layout, markdown, notes
from ..folder import digest, redacted, text_of
from .board import title_in
from .run import CAUSE, File, Run

MAX_DAY_LINES = 10_000  # the latest are kept; the graph's history has them all
MAX_EVENT_LINES = 100  # a single event, such as an import, may have thousands of changes
MAX_LINE_CHARS = 400

_HEADING = ["## Activity", ""]

Days = dict[str, list[str]]


def sync_logs(run: Run, graphs: list[Graph[Blocking]]) -> dict[str, tuple[str, int]]:
    """Updates the daily logs. Returns each day's path and its number of events."""
    files: dict[str, list[File]] = defaultdict(list)
    for day, paths in run.folder.logs().items():
        for path in paths:
            with run.attempt(path):
                files[day].append(run.open(path))
    on_disk = {
        day: lines
        for day, found in files.items()
        if found and (lines := notes.split(found[0].text).generated[len(_HEADING) :])
    }
    days = _bring_up_to_date(run, graphs, on_disk)
    in_root = (run.folder.root / "memory").is_dir() and not run.folder.names_in(
        layout.LOG_FOLDERS[0]
    )
    logs = {}
    for day in sorted({*days, *files}):
        path = files[day][0].path if files[day] else f"{layout.LOG_FOLDERS[in_root]}/{day}.md"
        logs[day] = path, len(days.get(day, []))
        with run.attempt(path):
            for file in files[day] or [run.open(path)]:
                lines = _HEADING + days[day] if day in days and file.path == path else []
                run.write(file, str(notes.split(file.text)._replace(generated=lines)))
    return logs


def _bring_up_to_date(run: Run, graphs: list[Graph[Blocking]], on_disk: Days) -> Days:
    state, daemon = run.state, run.graph.intent.public_key()
    is_intact = (
        (state.daemon, state.days) == (daemon, _digests(on_disk))
        and state.cursors.keys() == {graph.name for graph in graphs}
        # If unread events were compacted away, one of them may have been a purge.
        and all(it.horizon().version <= state.cursors[it.name] <= it.version() for it in graphs)
    )
    cursors = dict(state.cursors) if is_intact else {}
    days = defaultdict(list, on_disk if is_intact else {})
    for graph in graphs:
        cursors[graph.name] = cursors.get(graph.name) or graph.horizon().version
        while events := graph.events(cursors[graph.name]):
            cursors[graph.name] = events[-1].version
            for event in events:
                if is_intact and any(type(change) is Purge for change in event.changes):
                    state.daemon = ""
                    return _bring_up_to_date(run, graphs, {})
                if graph is graphs[0] or event.actor == run.client.agent:
                    time = event.time.astimezone(UTC)
                    start = f"- {time:%H:%M:%S} {markdown.escaped(f'{graph.name} {event.actor}')}"
                    days[f"{time:%Y-%m-%d}"] += [
                        f"{start} {description}" for description in _descriptions(event)
                    ]
    # By time and graph. The sort is stable, so each graph's events stay in order.
    ordered = {
        day: sorted(lines, key=lambda line: line.split(" ", 3)[:3])[-MAX_DAY_LINES:]
        for day, lines in days.items()
        if lines
    }
    state.daemon, state.cursors, state.days = daemon, cursors, _digests(ordered)
    return ordered


def _digests(days: Days) -> dict[str, str]:
    return {day: digest(text_of(lines))[:16] for day, lines in days.items()}


def _descriptions(event: Event) -> Iterator[str]:
    shown = event.changes[:MAX_EVENT_LINES]
    records = [it.properties for it in shown if type(it) is PutNode and it.id.startswith(PREFIX)]
    if records and event.result is not None:
        descriptions = [_describe_intent({str(record.get("record")): record for record in records})]
    else:  # sync's own writes are not logged, because the files already show them
        descriptions = [] if event.cause == CAUSE else [*map(_describe_change, shown)]
    why = f" (cause: {event.cause})" if event.cause else ""
    for description in filter(None, descriptions):
        text = redacted(description + why)
        yield markdown.escaped(text[:MAX_LINE_CHARS] + "…" * (len(text) > MAX_LINE_CHARS))
    if descriptions and len(event.changes) > len(shown):
        yield f"made {len(event.changes) - len(shown)} more changes"


def _describe_intent(records: dict[str, dict[str, Any]]) -> str:
    if receipt := records.get("intent_receipt"):
        action, target, decision, rule, number = map(
            receipt.get, ("action", "target", "decision", "rule", "number")
        )
        if node := records.get("intent_node"):
            title = redacted(title_in(node.get("attributes")))[: MAX_LINE_CHARS // 2]
            target = f'{node.get("node_type")} "{title}" {target}'
        return f"{action} {target}: {decision} ({rule}), receipt {number}"
    attempt = records.get("intent_attempt", {})
    action = attempt.get("last_action", "heartbeat")
    return "" if action == "heartbeat" else f"{action} task {attempt.get('node_id')}"


def _describe_change(change: Change) -> str:
    match change:
        case PutNode():
            properties = change.properties
            kind, text = properties.pop("type", "node"), properties.pop("text", "")
            return f"wrote {kind} {change.id}: {text} {quoted(properties) if properties else ''}"
        case PutEdge():
            return f"linked {change.source} to {change.target} {change.properties.get('type', '')}"
        case DropNode():
            return f"removed {change.id}"
        case DropEdge():
            return f"unlinked {change.source} from {change.target}"
        case Clear():
            return "cleared the graph"
        case Purge():
            return "purged content"
    return ""

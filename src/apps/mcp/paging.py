"""Keeps each result below the 25,000 tokens that hosts accept.

A longer one is cut into pages that each have the result's own shape, with some of its items. The
rest waits here under a cursor, so that reading on never repeats a write. Before a later page is
served, the graphs that it came from must still be readable, and must have had no purge.
"""

import secrets
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from typing import Any, NamedTuple

from cachetools import TTLCache
from msgspec.json import decode, encode

from ...client.api.client import Client
from ...client.api.graph import Graph
from ...client.api.modes import Async
from ...client.search.tokens import counter
from ...shared.contracts.events import Purge
from ...shared.errors import AccessDenied, AuthError, Conflict, NotFound
from ...shared.limits import KIB, MIB
from .schemas import Json

MAX_RESULT_TOKENS = 24_000  # of the text and the data together, as some hosts show both
# Data beyond this size hardly ever fits the token limit, so its tokens are not counted.
_MAX_RESULT_BYTES = 48 * KIB
_KEPT_SECS = 600
# Twice the largest request, since a write's result repeats the items that it was given.
_KEPT_BYTES = 32 * MIB
# When an item is split, its fields up to this size, such as its name, are repeated on each page.
_REPEATED_BYTES = 2 * KIB
_MAX_FIELDS = 16  # An object with more fields is taken for a user's map, and is split by its keys.
_PREFIX = "page-"

Render = Callable[[Json], str]
_Position = tuple[int, datetime]
"""An event's version and time."""


class _Rest(NamedTuple):
    parts: list[bytes]
    """The remaining pieces as JSON, with the next one last."""
    cursor: str | None
    """The tool's own cursor, which is given on the last page."""
    render: Render
    sources: dict[str, _Position | None]
    """The graphs that the result came from, each with its last event that has been checked for a
    purge. That is None for a graph that was empty."""


_kept: TTLCache[tuple[str, str], _Rest] = TTLCache(
    _KEPT_BYTES, _KEPT_SECS, getsizeof=lambda rest: sum(map(len, rest.parts))
)


def first_page(owner: str, result: Json, render: Render) -> tuple[str, Json]:
    """Return a result's first page as text and as data. It has a `cursor` if there is more.

    Only the same `owner` can use that cursor.
    """
    return _page(owner, result, _Rest([], result.get("cursor"), render, {}))


def is_page_cursor(cursor: str) -> bool:
    return cursor.startswith(_PREFIX)


async def note_sources(
    client: Client[Async], owner: str, cursor: str | None, graphs: set[str]
) -> None:
    """Record which graphs the rest of a result came from, if any rest is kept under `cursor`."""
    if rest := _kept.get((owner, cursor or "")):
        rest.sources.update(dict.fromkeys(graphs))
        for name in graphs:
            with suppress(AccessDenied):  # then `check_sources` refuses the next page
                if info := await client.graph(name).info():
                    rest.sources[name] = info.version, info.updated_at


async def check_sources(client: Client[Async], owner: str, cursor: str) -> None:
    """Drop the rest of a result, and raise, if a graph that it quotes was purged or closed."""
    if (rest := _kept.get((owner, cursor))) is None:
        return
    try:
        for name, checked in rest.sources.items():
            rest.sources[name] = await _check_for_purges(client.graph(name), checked)
    except (AccessDenied, AuthError, Conflict, NotFound):
        _kept.pop((owner, cursor), None)
        raise


async def _check_for_purges(graph: Graph[Async], checked: _Position | None) -> _Position | None:
    """Raise if a graph has had a purge since an event, and return the position of its last event.

    An erased graph starts again at version 0, so that event itself must still be the same one.
    """
    purged = Conflict(f"all or part of {graph.name!r} has been erased since: start again")
    if (info := await graph.info()) and (info.version, info.updated_at) == checked:
        return checked
    if checked:
        version, time = checked
        if not info or [it.time for it in await graph.events(version - 1, limit=1)] != [time]:
            raise purged
    while events := await graph.events(checked[0] if checked else 0):
        if any(type(change) is Purge for event in events for change in event.changes):
            raise purged
        checked = events[-1].version, events[-1].time
    return checked


def next_page(owner: str, cursor: str) -> tuple[str, Json]:
    if (rest := _kept.get((owner, cursor))) is None:
        raise NotFound(f"the cursor {cursor[:80]!r} is unknown or has expired: start again")
    return _page(owner, decode(rest.parts[-1]), rest._replace(parts=rest.parts[:-1]))


def _page(owner: str, part: Json, rest: _Rest) -> tuple[str, Json]:
    while not _fits(part, rest.render):
        part, later = _halves(part)
        rest.parts.append(encode(later))
    if _kept.getsizeof(rest) > _KEPT_BYTES:
        part["truncated"] = "the rest is too long to keep for later pages: ask for less"
    elif rest.parts:
        part["cursor"] = _PREFIX + secrets.token_hex(4)
        _kept[owner, part["cursor"]] = rest
    elif rest.cursor:
        part["cursor"] = rest.cursor
    return rest.render(part), part


def _fits(part: Json, render: Render) -> bool:
    data = encode(part)
    if len(data) > _MAX_RESULT_BYTES:
        return False
    both = render(part) + data.decode()
    return len(both.encode()) <= MAX_RESULT_TOKENS or counter(None)[1](both) <= MAX_RESULT_TOKENS


def _halves(value: Any) -> tuple[Any, Any]:
    if isinstance(value, dict):
        return _halves_of_object(value)
    if isinstance(value, list) and len(value) == 1:
        first, second = _halves(value[0])
        return [first], [second]
    return value[: len(value) // 2], value[len(value) // 2 :]


def _halves_of_object(fields: Json) -> tuple[Json, Json]:
    sizes = {name: len(encode(value)) for name, value in fields.items()}
    long = [name for name in fields if sizes[name] > _REPEATED_BYTES]
    if len(fields) > _MAX_FIELDS or not long:
        if len(fields) == 1:
            return _halves_of_key(*fields.items())
        first, second = _halves([*fields.items()])
        return dict(first), dict(second)
    # Lists are never repeated, or their items would seem to exist twice.
    once = [name for name, it in fields.items() if name in long or (it and isinstance(it, list))]
    if len(once) == 1:
        first, second = _halves(fields[long[0]])
        return fields | {long[0]: first}, fields | {long[0]: second}
    early, late = ({name: type(fields[name])() for name in names} for names in _halves(once))
    return fields | late, fields | early


def _halves_of_key(field: tuple[str, Any]) -> tuple[Json, Json]:
    first, second = _halves(field[0])
    return {first: None}, {second: field[1]}

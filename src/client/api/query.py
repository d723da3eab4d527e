"""openCypher queries, and their answers as Python values."""

import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from itertools import pairwise, repeat
from typing import Any

import msgspec

from ...shared.contracts import query as ops
from ...shared.contracts.records import Edge, Node, Record
from ...shared.errors import AccessDenied, EpigraphError, InvalidRequest
from ...shared.properties import EMPTY, pack
from ...shared.times import with_zone
from .batch import Given
from .elements import GraphHandle
from .modes import Mode, either

_MICROSECOND_DIGITS = 6
_WRITING_WORDS = "create", "merge", "set", "delete", "remove", "drop"

# Strings, quoted names and comments, which a search of a query must pass over.
_QUOTED = r"""'(?:[^'\\]|\\.)*+'?|"(?:[^"\\]|\\.)*+"?|`[^`]*`?|//[^\r\n]*|/\*.*?(?:\*/|$)"""
_WRITING_WORD = re.compile(
    rf"{_QUOTED}|(?<![a-z_.:$])({'|'.join(_WRITING_WORDS)})(?![\w:])",
    re.IGNORECASE | re.DOTALL,
)
_SEMICOLON = re.compile(rf"{_QUOTED}|(;)", re.DOTALL)
_LOOKS_LIKE_TIME = re.compile(rb"-\d\d-\d\d|:\d\d:\d\d|P[T\d]")


class Path(Record):
    nodes: list[Node]
    edges: list[Edge]


class Rows(list[dict[str, Any]]):
    """Each row is a dict, in the order of `columns`."""

    columns: list[str]
    version: int
    """The version that was read, or that the query made."""
    changes: dict[str, int]
    """How many `nodes_added`, `nodes_updated` and `nodes_removed`, and the same for edges."""
    warnings: list[str]
    """The labels, types, properties and directions that the query names and the graph lacks."""
    profile: list[ops.ProfileStep]
    """What each operator of the plan did, if the query starts with PROFILE."""


class Querying(GraphHandle[Mode]):
    @either
    async def query(
        self,
        query: str,
        parameters: Given = None,
        *,
        read_only: bool = False,
        deadline: float = ops.DEFAULT_QUERY_SECS,
        max_bytes: int | None = None,
        cause: str | None = None,
    ) -> Rows:
        """Run an openCypher query, or a script of several. `parameters` gives each `$name`.

        A query that writes is one atomic change, and is refused if `read_only`. One whose rows
        are larger than `max_bytes` fails, and writes nothing.
        """
        fields = self.name, query, _packed_parameters(parameters), deadline, max_bytes
        # A write must be sent as one at once, or the writes after it would overtake it.
        if read_only or not _may_write(query):
            return _rows(await self._link.call(ops.ReadQuery(*fields)))
        try:
            answer = await self._link.call(ops.WriteQuery(*fields), cause)
        except (AccessDenied, InvalidRequest) as refusal:
            try:  # the word may be only a variable's name
                return _rows(await self._link.call(ops.ReadQuery(*fields)))
            except InvalidRequest as error:
                raise refusal if str(error) == ops.ONLY_READS else error from None
        if answer.rows is None:
            recalled = await self._link.call(ops.RecallAnswer(self.name, answer.version))
            answer = recalled or answer
        return _rows(answer)

    @either
    async def schema(self) -> ops.Schema:
        """Return the labels, edge types, keys and constraints. As a string, they fit a prompt."""
        return await self._link.call(ops.GetSchema(self.name))


def _packed_parameters(parameters: Given) -> bytes:
    plain = EMPTY if parameters is None else pack(parameters)
    # The encoder writes most kinds of time as text, so only text like theirs needs the slow way.
    return pack(_tagged(parameters)) if _LOOKS_LIKE_TIME.search(plain) else plain


def _tagged(value: Any) -> Any:
    """Returns a parameter with each time in it as the map that the daemon reads as that time."""
    match value:
        case Mapping():
            return {key: _tagged(item) for key, item in value.items()}
        case list() | tuple():
            return [*map(_tagged, value)]
        case datetime():
            return {"$naive": with_zone(value).isoformat()} if value.utcoffset() is None else value
        case date():
            return {"$date": value.isoformat()}
        case time():
            return {"$localtime" if value.utcoffset() is None else "$time": value.isoformat()}
        case timedelta():
            return {"$duration": msgspec.to_builtins(value)}
    return value


def split_script(script: str) -> list[str]:
    """Return a script's statements, each with its semicolon. Joined, they are the script."""
    ends = [found.end() for found in _SEMICOLON.finditer(script) if found[1]]
    return [script[start:end] for start, end in pairwise([0, *ends, len(script)])]


def _may_write(query: str) -> bool:
    # The pattern alone would take a tenth of a small query's time.
    has_word = any(map(query.casefold().__contains__, _WRITING_WORDS))
    return has_word and any(found[1] for found in _WRITING_WORD.finditer(query))


def _rows(answer: ops.Answer) -> Rows:
    if answer.rows is None:
        raise EpigraphError(
            f"the query was applied, as version {answer.version}, but its rows were lost with the"
            " connection: do not send it again"
        )
    columns, values = answer.columns, _untagged(answer.rows) if answer.tagged else answer.rows
    rows = Rows(map(dict, map(zip, repeat(columns), values)))
    rows.columns, rows.version, rows.changes = columns, answer.version, answer.changes
    rows.warnings, rows.profile = answer.warnings, answer.profile
    return rows


def _clock(kind: type[datetime] | type[time], text: str) -> datetime | time | str:
    """Parse a time. One with nanoseconds is returned as text, as Python would drop them."""
    plain, _, zone = text.removesuffix("]").partition("[")
    fraction = plain.partition(".")[2]
    if len(fraction) - len(fraction.lstrip("0123456789")) > _MICROSECOND_DIGITS:
        return text
    value = kind.fromisoformat(plain)
    with suppress(LookupError, OverflowError):  # this machine may not know the zone
        if zone and isinstance(value, datetime):
            from zoneinfo import ZoneInfo  # slow to import

            return value.astimezone(ZoneInfo(zone))
    return value


_TAGS: dict[str, Callable[[Any], Any]] = {
    "$node": lambda fields: Node(**fields),
    "$edge": lambda fields: Edge(**fields),
    "$path": lambda path: Path(
        [Node(**n) for n in path["nodes"]], [Edge(**e) for e in path["edges"]]
    ),
    "$map": lambda entries: {key: _untagged(value) for key, value in entries.items()},
    "$date": date.fromisoformat,
    "$time": lambda text: _clock(time, text),
    "$localtime": lambda text: _clock(time, text),
    "$datetime": lambda text: _clock(datetime, text),
    "$localdatetime": lambda text: _clock(datetime, text),
    "$duration": str,
}


def _untagged(value: Any) -> Any:
    if type(value) is list:
        return list(map(_untagged, value))
    if type(value) is not dict:
        return value
    tag = next(iter(value)) if len(value) == 1 else None
    return _TAGS[tag](value[tag]) if tag in _TAGS else _TAGS["$map"](value)


def as_json(value: Any) -> Any:
    """Return rows or a value as what JSON can hold. A float that is not finite becomes null."""
    return msgspec.json.decode(msgspec.json.encode(list(value) if type(value) is Rows else value))

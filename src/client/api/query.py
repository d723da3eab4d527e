"""openCypher queries, and their answers as Python values."""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import date, datetime, time
from itertools import repeat
from typing import Any
from zoneinfo import ZoneInfo

import msgspec

from ...shared.contracts import query as ops
from ...shared.contracts.records import Edge, Node, Record
from ...shared.errors import AccessDenied, EpigraphError, InvalidRequest
from .batch import Given, packed
from .elements import GraphHandle
from .modes import Mode, either

_MICROSECOND_DIGITS = 6
_WRITING_WORDS = "create", "merge", "set", "delete", "remove"

# Texts, quoted names and comments are matched too, so that no word in them counts.
_WRITING_WORD = re.compile(
    r"""'(?:[^'\\]|\\.)*+'?|"(?:[^"\\]|\\.)*+"?|`[^`]*`?|//[^\n]*|/\*.*?(?:\*/|$)"""
    rf"|(?<![a-z_.:$])({'|'.join(_WRITING_WORDS)})(?![\w:])",
    re.IGNORECASE | re.DOTALL,
)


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
        """Run openCypher. `parameters` gives the value of each `$name`.

        A query that writes is one atomic change, and is refused if `read_only`. One whose rows
        are larger than `max_bytes` fails, and writes nothing.
        """
        fields = self.name, query, packed(parameters), deadline, max_bytes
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
        """Labels, edge types, keys and counts. As a string, it is short enough for a prompt."""
        return await self._link.call(ops.GetSchema(self.name))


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
    return rows


def _clock(kind: type[datetime] | type[time], text: str) -> datetime | time | str:
    """One with nanoseconds stays text, as Python would drop them."""
    plain, _, zone = text.removesuffix("]").partition("[")
    fraction = plain.partition(".")[2]
    if len(fraction) - len(fraction.lstrip("0123456789")) > _MICROSECOND_DIGITS:
        return text
    value = kind.fromisoformat(plain)
    with suppress(LookupError, OverflowError):  # this machine may not know the zone
        if zone and isinstance(value, datetime):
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
    """Rows, or a value of one, as what JSON can hold. A float that is not finite becomes null."""
    return msgspec.json.decode(msgspec.json.encode(list(value) if type(value) is Rows else value))

"""What a time means, for every interface and for every stored property.

- A time with no zone is local time, on the machine that first reads it.
- A day, a month or a year stands for its first moment. `parse_period` also gives its end.
- A range includes its start and excludes its end.

An instant is stored as a MessagePack timestamp, which has no zone. Cypher's other kinds of time
are stored as a map with one key, such as `{"$date": "2025-04-02"}`.
"""

import re
from contextlib import suppress
from datetime import MAXYEAR, MINYEAR, UTC, date, datetime, time, timedelta
from typing import overload

from .errors import InvalidRequest

When = datetime | date | str
"""A time as a caller gives it. Text is ISO 8601, and may stop at the day, the month or the year."""

TIME_EXAMPLES = "2024-05-01T09:30Z, 2024-05-01, 2024-05 or 2024"

_YEAR_OR_MONTH = re.compile(r"(\d{4})(?:-(\d\d?))?", re.ASCII)
_CYPHER_TAGS = ("$datetime", "$localdatetime", "$date")
_MAX_TEXT_CHARS = 80  # enough for nanoseconds, an offset and the longest name of a zone


def with_zone(moment: datetime) -> datetime:
    """Returns the time with the local zone added, if it has no zone."""
    if moment.utcoffset() is not None:
        return moment
    # `datetime.min` and `datetime.max` stand for "never", and would overflow in most zones.
    return moment.astimezone() if MINYEAR < moment.year < MAXYEAR else moment.replace(tzinfo=UTC)


@overload
def parse_time(when: When) -> datetime: ...
@overload
def parse_time(when: None) -> None: ...
def parse_time(when: When | None) -> datetime | None:
    """Returns a caller's time in UTC. Raises `InvalidRequest` if it is not a time."""
    return None if when is None else parse_period(when)[0]


def parse_period(when: When) -> tuple[datetime, datetime]:
    """Returns the start and the end of a day, a month or a year, in UTC.

    For a time of day, the two are equal. Raises `InvalidRequest` if it is not a time.
    """
    try:
        start, end = _bounds(when)
        return with_zone(start).astimezone(UTC), with_zone(end).astimezone(UTC)
    except (ValueError, OverflowError, TypeError):
        raise InvalidRequest(f"{when!r:.80} is not a time such as {TIME_EXAMPLES}") from None


def parse_range(start: When | None, end: When | None) -> tuple[datetime | None, datetime | None]:
    """Returns a range in UTC.

    If `end` is a day, a month or a year in which the range starts, the range lasts to its end.
    """
    first = parse_time(start)
    if first is None or end is None:
        return first, parse_time(end)
    opens, closes = parse_period(end)
    return first, closes if opens <= first < closes else opens


def stored_time(value: object) -> datetime | None:
    """Returns the instant that a property's value stands for, or None if it is not a time.

    The value may be a `datetime`, ISO 8601 text, or a date or a date with a time that Cypher
    wrote. A year alone does not count, because four digits are more often a number.
    """
    if isinstance(value, datetime):
        return with_zone(value)
    if isinstance(value, dict) and len(value) == 1 and next(iter(value)) in _CYPHER_TAGS:
        [value] = value.values()
    if isinstance(value, str) and value[4:5] == "-" and len(value) <= _MAX_TEXT_CHARS:
        with suppress(ValueError, OverflowError):
            return with_zone(_bounds(value)[0]).astimezone(UTC)
    return None


def format_time(moment: datetime) -> str:
    """Returns a time as short text for a person or a model, which `parse_time` reads back.

    Local midnight is written as a date. Any other time is written to the second, with its offset.
    """
    if MINYEAR < moment.year < MAXYEAR:
        moment = moment.astimezone()
    if moment.time() == time():
        return moment.date().isoformat()
    return moment.isoformat(timespec="seconds").replace("+00:00", "Z")


def _bounds(when: When) -> tuple[datetime, datetime]:
    """Returns the start and the end of a time, before any zone is added."""
    if isinstance(when, str):
        # Cypher writes the name of a zone after the offset, as in `+02:00[Europe/Paris]`.
        text = re.sub(r"(?<=[+-]\d\d:\d\d)\[.+\]$|(?<=Z)\[.+\]$", "", when.strip().upper())
        if found := _YEAR_OR_MONTH.fullmatch(text):
            year, month = int(found[1]), int(found[2] or 1)
            start = datetime(year, month, 1)
            end = (year, month + 1) if found[2] and month < 12 else (year + 1, 1)
            return start, datetime(*end, 1) if end[0] <= MAXYEAR else datetime.max
        has_clock = len(text) > len("2024-05-01")
        when = datetime.fromisoformat(text) if has_clock else date.fromisoformat(text)
    if isinstance(when, datetime):
        return when, when
    start = datetime.combine(when, time())
    return start, start + timedelta(days=1) if when < date.max else datetime.max

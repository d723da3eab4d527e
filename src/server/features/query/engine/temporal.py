"""Dates, times and durations: their text, their fields and their arithmetic.

Years go from 1 to 9999, as Python's do. Times keep nanoseconds.
"""

import re
from calendar import monthrange
from datetime import UTC, date, datetime, time, timedelta
from fractions import Fraction
from typing import Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from msgspec import Struct
from msgspec.structs import replace

from ..errors import argument_error, quoted

SECOND = 10**9
DAY = 86_400 * SECOND
MONTH = 2_629_746 * SECOND  # the mean of the Gregorian calendar
CLOCK_UNITS = {
    "hour": 3600 * SECOND,
    "minute": 60 * SECOND,
    "second": SECOND,
    "millisecond": 10**6,
    "microsecond": 10**3,
    "nanosecond": 1,
}
KINDS = ("datetime", "localdatetime", "date", "time", "localtime")
"""In the order in which they sort."""
EPOCH = date(1970, 1, 1).toordinal() * DAY

Zone = int | str
"""Seconds east of UTC, or a name such as `Europe/Stockholm`."""
Amount = int | Fraction

_MAX_OFFSET_SECS = 18 * 3600
_LONGEST_TEXT_CHARS = 128
_DATE = re.compile(r"(\d{4})(?:-?(\d\d)(?:-?(\d\d))?|-?W(\d\d)(?:-?(\d))?|-?(\d{3}))?", re.ASCII)
_OFFSET = re.compile(r"([+-])(\d\d)(?::?([0-5]\d)(?::?([0-5]\d))?)?", re.ASCII)
_TIME = re.compile(
    r"([01]\d|2[0-3])(?::?([0-5]\d)(?::?([0-5]\d)(?:[.,](\d{1,9}))?)?)?"
    r"(Z|[+-][\d:]+)?(?:\[(.+)\])?",
    re.ASCII,
)
_DURATION = re.compile(
    "([+-]?)P(?=.)(?:#Y)?(?:#M)?(?:#W)?(?:#D)?(?:T(?=.)(?:#H)?(?:#M)?(?:#S)?)?".replace(
        "#", r"([+-]?\d+(?:\.\d+)?)"
    ),
    re.ASCII,
)
_ANY_TIME = re.compile(
    r"-?P[T\d-]|(?=\d\d[\d:])(\d{4}-\d\d-\d\d)?(?:[T ]?(\d\d:[\d:.]++)(Z|[+-]\d)?|$)", re.ASCII
)
_DURATION_AS_DATE = re.compile(
    r"([+-]?)P(\d{4})-?(\d\d)-?()(\d\d)T(\d\d):?(\d\d):?(\d\d(?:\.\d+)?)", re.ASCII
)


def toward_zero(amount: Amount, unit: int) -> tuple[int, Any]:
    """Divides as `divmod` does, but with a remainder that has the amount's sign."""
    whole = amount // unit if amount >= 0 else -(-amount // unit)
    return whole, amount - whole * unit


class Duration(Struct, frozen=True, gc=False):
    """An amount of time. Months and days are kept apart, since they have no fixed length."""

    months: int = 0
    days: int = 0
    nanos: int = 0

    kind = "duration"

    @classmethod
    def of(cls, months: Amount, days: Amount, nanos: Amount) -> "Duration":
        """Returns a duration. A fraction of a month becomes days, and of a day nanoseconds."""
        months, rest = toward_zero(months, 1)
        days, rest = toward_zero(days * DAY + rest * MONTH, DAY)
        duration = cls(months, days, int(nanos + rest))
        if max(abs(months), abs(days), abs(duration.nanos) // SECOND) >= 2**63:
            raise OverflowError("the duration is too long")
        return duration

    def key(self) -> tuple[int, ...]:
        return self.months * MONTH + self.days * DAY + self.nanos, self.months, self.days

    def plus(self, other: "Duration") -> "Duration":
        return self.of(self.months + other.months, self.days + other.days, self.nanos + other.nanos)

    def times(self, factor: Amount) -> "Duration":
        return self.of(self.months * factor, self.days * factor, self.nanos * factor)

    def field(self, name: str) -> int:
        for unit, (amount, size, within) in self._units().items():
            if name.lower() == unit:
                whole, _ = toward_zero(amount, size)
                return toward_zero(whole, within)[1] if within else whole
        raise argument_error(f"a duration has no field {quoted(name)}")

    def _units(self) -> dict[str, tuple[int, int, int]]:
        """Returns each field's amount, the size of its unit, and how many make the next unit."""
        months, days, nanos = self.months, self.days, self.nanos
        seconds, fraction = divmod(nanos, SECOND)
        return {
            "years": (months, 12, 0),
            "quarters": (months, 3, 0),
            "months": (months, 1, 0),
            "quartersofyear": (months, 3, 4),
            "monthsofquarter": (months, 1, 3),
            "monthsofyear": (months, 1, 12),
            "weeks": (days, 7, 0),
            "days": (days, 1, 0),
            "daysofweek": (days, 1, 7),
            "hours": (seconds, 3600, 0),
            "minutes": (seconds, 60, 0),
            "seconds": (seconds, 1, 0),
            "minutesofhour": (seconds, 60, 60),
            "secondsofminute": (seconds, 1, 60),
            **{f"{u}s": (nanos, size, 0) for u, size in CLOCK_UNITS.items() if size < SECOND},
            **{f"{u}sofsecond": (fraction, n, 0) for u, n in CLOCK_UNITS.items() if n < SECOND},
        }

    def __str__(self) -> str:
        years, months = toward_zero(self.months, 12)
        hours, rest = toward_zero(self.nanos, CLOCK_UNITS["hour"])
        minutes, rest = toward_zero(rest, CLOCK_UNITS["minute"])
        seconds = f"{'-' * (rest < 0)}{abs(rest) // SECOND}.{abs(rest) % SECOND:09}"
        day = [(years, "Y"), (months, "M"), (self.days, "D")]
        clock = [(hours, "H"), (minutes, "M"), (rest and seconds.rstrip("0").rstrip("."), "S")]
        before, after = ("".join(f"{n}{unit}" for n, unit in part if n) for part in (day, clock))
        return f"P{before}T{after}" if after else f"P{before or 'T0S'}"


class Moment(Struct, frozen=True, gc=False):
    """A date, a time of day or both. One with a time may have an offset, and a zone's name."""

    day: date | None
    nanos: int | None = None
    offset: int | None = None
    zone_name: str | None = None
    is_naive: bool = False
    """Whether it is a parameter that had no zone, to which the client added its own offset."""

    @classmethod
    def local(cls, day: date | None, nanos: int | None, zone: Zone | None) -> "Moment":
        """Returns the moment at which a zone's clocks show this. A skipped time moves forward."""
        if not isinstance(zone, str):
            return cls(day, nanos, zone)
        shown = _datetime((day or datetime.now(UTC).date()).toordinal() * DAY + (nanos or 0))
        guess = cls(day, nanos, _offset_of(shown.replace(tzinfo=_zone_info(zone))))
        return guess.in_zone(zone) if day else guess

    @classmethod
    def at(cls, instant: int, zone: Zone) -> "Moment":
        if isinstance(zone, str):
            there = _datetime(instant).replace(tzinfo=UTC).astimezone(_zone_info(zone))
            offset, name = _offset_of(there), zone
        else:
            offset, name = zone, None
        ordinal, nanos = divmod(instant + offset * SECOND, DAY)
        return cls(date.fromordinal(ordinal), nanos, offset, name)

    @property
    def kind(self) -> str:
        if self.nanos is None:
            return "date"
        return ("local" if self.offset is None else "") + ("datetime" if self.day else "time")

    @property
    def zone(self) -> Zone | None:
        return self.zone_name or self.offset

    @property
    def instant(self) -> int:
        """Nanoseconds in UTC, from the day before the year 1."""
        ordinal = self.day.toordinal() if self.day else 0
        return ordinal * DAY + (self.nanos or 0) - (self.offset or 0) * SECOND

    def key(self) -> tuple[int, int]:
        return KINDS.index(self.kind), self.instant

    def without_zone(self) -> "Moment":
        return Moment(self.day, self.nanos)

    def in_zone(self, zone: Zone) -> "Moment":
        if self.day:
            return self.at(self.instant, zone)
        offset = self.local(None, 0, zone).offset or 0
        return Moment(None, (self.instant + offset * SECOND) % DAY, offset)

    def plus(self, duration: Duration) -> "Moment":
        if self.day is None:
            return Moment(None, ((self.nanos or 0) + duration.nanos) % DAY, self.offset)
        year, month = divmod(self.day.year * 12 + self.day.month - 1 + duration.months, 12)
        day = date(year, month + 1, min(self.day.day, monthrange(year, month + 1)[1]))
        day += timedelta(duration.days)
        if self.nanos is None:
            return Moment(day + timedelta(toward_zero(duration.nanos, DAY)[0]))
        moved = self if day == self.day else self.local(day, self.nanos, self.zone)
        moved = self.at(moved.instant + duration.nanos, self.zone or 0)
        return moved if self.zone is not None else Moment(moved.day, moved.nanos)

    def field(self, name: str) -> Any:
        fields: dict[str, Any] = {}
        if day := self.day:
            week_year, week, weekday = day.isocalendar()
            quarter = (day.month + 2) // 3
            fields |= {"year": day.year, "quarter": quarter, "month": day.month, "day": day.day}
            fields |= {"weekyear": week_year, "week": week, "ordinalday": day.timetuple().tm_yday}
            fields["weekday"] = fields["dayofweek"] = weekday
            in_quarter = (day - date(day.year, quarter * 3 - 2, 1)).days + 1
            fields["dayofquarter"] = fields["quarterday"] = in_quarter
        if self.nanos is not None:
            for unit, size in CLOCK_UNITS.items():
                fields[unit] = self.nanos % (60 * size if size >= SECOND else SECOND) // size
        if self.offset is not None:
            offset = _offset_text(self.offset)
            fields |= {"timezone": self.zone_name or offset, "offset": offset}
            fields["offsetminutes"] = toward_zero(self.offset, 60)[0]
            fields["offsetseconds"] = self.offset
        if self.kind == "datetime":
            fields["epochseconds"] = (self.instant - EPOCH) // SECOND
            fields["epochmillis"] = (self.instant - EPOCH) // 10**6
        if name.lower() not in fields:
            raise argument_error(f"a {self.kind} has no field {quoted(name)}")
        return fields[name.lower()]

    def __str__(self) -> str:
        if self.nanos is None:
            return str(self.day)
        seconds, fraction = divmod(self.nanos, SECOND)
        text = f"{seconds // 3600:02}:{seconds // 60 % 60:02}"
        if seconds % 60 or fraction:
            text += f":{seconds % 60:02}"
        if fraction:
            text += f".{fraction:09}".removesuffix("000").removesuffix("000")
        if self.offset is not None:
            text += _offset_text(self.offset) + (f"[{self.zone_name}]" if self.zone_name else "")
        return f"{self.day}T{text}" if self.day else text


def _datetime(nanos: int) -> datetime:
    return datetime.min + timedelta(microseconds=(nanos - DAY) // 1000)


def _offset_of(moment: datetime) -> int:
    return int((moment.utcoffset() or timedelta()).total_seconds())


def _offset_text(offset: int) -> str:
    minutes, seconds = divmod(abs(offset), 60)
    text = f"{'-' if offset < 0 else '+'}{minutes // 60:02}:{minutes % 60:02}"
    return "Z" if not offset else f"{text}:{seconds:02}" if seconds else text


def _zone_info(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, OSError, ValueError):
        raise ValueError(f"there is no time zone {quoted(name)}") from None


def _matched(pattern: re.Pattern[str], text: str, what: str) -> tuple[Any, ...]:
    if len(text) > _LONGEST_TEXT_CHARS or not (found := pattern.fullmatch(text)):
        raise ValueError(f"{quoted(text)} is not {what} in ISO 8601")
    return found.groups()


def parse_zone(text: str) -> Zone:
    if not text.startswith(("+", "-")):
        return 0 if text == "Z" else _zone_info(text).key
    sign, hours, minutes, seconds = _matched(_OFFSET, text, "an offset")
    offset = int(hours) * 3600 + int(minutes or 0) * 60 + int(seconds or 0)
    if offset > _MAX_OFFSET_SECS:
        raise ValueError("an offset is at most 18 hours")
    return -offset if sign == "-" else offset


def day_of_year(year: int, ordinal: int) -> date:
    day = date(year, 1, 1) + timedelta(ordinal - 1)
    if day.year != year:
        raise ValueError(f"{year} has no day {ordinal}")
    return day


def _parse_date(text: str) -> date:
    year, month, day, week, weekday, ordinal = _matched(_DATE, text, "a date")
    if week:
        return date.fromisocalendar(int(year), int(week), int(weekday or 1))
    if ordinal:
        return day_of_year(int(year), int(ordinal))
    return date(int(year), int(month or 1), int(day or 1))


def parse_moment(kind: str, text: str) -> Moment:
    """Parses ISO 8601 text as a kind of time. If that needs an offset, the default is UTC."""
    day = None
    if "date" in kind:
        before, _, text = text.replace(" ", "T", 1).partition("T")
        day, text = _parse_date(before), text or "00"
    hour, minute, second, fraction, offset, name = _matched(_TIME, text, "a time")
    seconds = int(hour) * 3600 + int(minute or 0) * 60 + int(second or 0)
    nanos = seconds * SECOND + int((fraction or "").ljust(9, "0"))
    if kind == "date" or kind.startswith("local"):
        return Moment(day, None if kind == "date" else nanos)
    moment = Moment.local(day, nanos, parse_zone(offset or name or "Z"))
    return moment.in_zone(parse_zone(name)) if name else moment


def parse_duration(text: str) -> Duration:
    pattern = _DURATION_AS_DATE if _DURATION_AS_DATE.fullmatch(text) else _DURATION
    sign, *amounts = _matched(pattern, text, "a duration")
    years, months, weeks, days, hours, minutes, seconds = (Fraction(n or 0) for n in amounts)
    nanos = (hours * 3600 + minutes * 60 + seconds) * SECOND
    return Duration.of(years * 12 + months, weeks * 7 + days, nanos).times(-1 if sign == "-" else 1)


def parse_any(text: str) -> Moment | Duration | None:
    """Returns the time that text in the form of `str()` stands for, or None for other text."""
    if not (found := _ANY_TIME.match(text)):
        return None
    day, clock, offset = found.groups()
    try:
        if not (day or clock):
            return parse_duration(text)
        kind = ("local" if clock and not offset else "") + "date" * bool(day) + "time" * bool(clock)
        return parse_moment(kind, text)
    except (ValueError, OverflowError):
        return None


def from_datetime(value: datetime) -> Moment:
    since_midnight = value - datetime.combine(value, time(), value.tzinfo)
    return Moment(value.date(), since_midnight // timedelta.resolution * 1000, _offset_of(value))


def to_stored(value: Moment | Duration) -> datetime | dict[str, str]:
    """Returns a time as a property holds it: a timestamp if it is in UTC, or else a tagged map."""
    is_utc = isinstance(value, Moment) and value.kind == "datetime" and value.zone == 0
    if isinstance(value, Moment) and (is_utc or value.is_naive) and not value.instant % 1000:
        return _datetime(value.instant).replace(tzinfo=UTC)
    return {f"${value.kind}": str(value)}


def from_tagged(tagged: dict[str, Any]) -> Moment | Duration | None:
    """Returns the time that a map with one key stands for, or None for an ordinary map."""
    ((tag, text),) = tagged.items()
    if not (type(tag) is str and type(text) is str and tag.startswith("$")):
        return None
    try:
        if tag == "$naive":
            return replace(parse_moment("datetime", text), is_naive=True)
        if tag == "$duration":
            return parse_duration(text)
        return parse_moment(tag[1:], text) if tag[1:] in KINDS else None
    except (ValueError, OverflowError):
        return None

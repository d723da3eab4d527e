"""The functions that make dates, times and durations."""

from collections.abc import Callable
from datetime import date, timedelta
from fractions import Fraction
from functools import partial
from typing import Any

from msgspec.structs import replace

from ..errors import quoted
from . import temporal
from .functions import function
from .temporal import CLOCK_UNITS, DAY, EPOCH, KINDS, SECOND, Duration, Moment, toward_zero
from .values import DURATION, INTEGER, MAP, MOMENT, NUMBER, STRING, Value, expect
from .view import View

_DATE_FORMS = (
    ("month", "day"),
    ("week", "dayofweek"),
    ("quarter", "dayofquarter"),
    ("ordinalday",),
)
_DATE_FIELDS = {"date", "year", *(name for form in _DATE_FORMS for name in form)}
_TIME_FIELDS = {"time", *CLOCK_UNITS}
_EPOCH_UNITS = {"epochseconds": SECOND, "epochmillis": 10**6}
_FIELD_TYPES = {"date": MOMENT, "time": MOMENT, "datetime": MOMENT, "timezone": STRING}
_YEARS = {"millennium": 1000, "century": 100, "decade": 10, "year": 1}
_DURATION_UNITS = {
    "years": (0, 12),
    "quarters": (0, 3),
    "months": (0, 1),
    "weeks": (1, 7),
    "days": (1, 1),
    **{f"{unit}s": (2, size) for unit, size in CLOCK_UNITS.items()},
}
"""Whether each counts towards the months, the days or the nanoseconds, and for how many."""


def _fields(kind: str, given: dict[str, Value]) -> dict[str, Value]:
    known = {"timezone"} | (_DATE_FIELDS if "date" in kind else set())
    known |= _TIME_FIELDS if "time" in kind else set()
    known |= {"datetime", *_EPOCH_UNITS} if "datetime" in kind else set()
    for name, value in given.items():
        if name.lower() not in known or value is None:
            raise ValueError(f"a {kind} cannot be made with this {quoted(name)}")
        expect(value, _FIELD_TYPES.get(name.lower(), INTEGER), name)
    return {name.lower(): value for name, value in given.items()}


def _day(fields: dict[str, Value], base: Moment | None) -> date:
    forms = [form for form in _DATE_FORMS if fields.keys() & form] or [_DATE_FORMS[0]]
    if len(forms) > 1 or not (base or "year" in fields):
        raise ValueError("give a year, and one of month, week, quarter and ordinalDay")

    def get(name: str, inherited: str | None = None) -> Value:
        return fields[name] if name in fields else base.field(inherited or name) if base else 1

    match forms[0][0]:
        case "month":
            return date(get("year"), get("month"), get("day"))
        case "week":
            return date.fromisocalendar(get("year", "weekyear"), get("week"), get("dayofweek"))
        case "quarter":
            first = date(get("year"), get("quarter") * 3 - 2, 1)
            day = first + timedelta(get("dayofquarter") - 1)
            if (day.year, (day.month + 2) // 3) != (first.year, get("quarter")):
                raise ValueError("the quarter has no such day")
            return day
    return temporal.day_of_year(get("year"), get("ordinalday"))


def _nanos(fields: dict[str, Value], base: int, keeps_fraction: bool = False) -> int:
    nanos = 0
    for unit, count in (("hour", 24), ("minute", 60), ("second", 60)):
        amount = fields.get(unit, base // CLOCK_UNITS[unit] % count)
        if not 0 <= amount < count:
            raise ValueError(f"{unit} must be from 0 to {count - 1}")
        nanos += amount * CLOCK_UNITS[unit]
    parts = [fields[u] * size for u, size in CLOCK_UNITS.items() if size < SECOND and u in fields]
    fraction = sum(parts) + (base % SECOND if keeps_fraction or not parts else 0)
    if fraction >= SECOND or min(parts, default=0) < 0:
        raise ValueError("the parts of a second must add up to less than one")
    return nanos + fraction


def _make(kind: str, view: View, *arguments: Value) -> Moment:
    source = arguments[0] if arguments else {}
    if isinstance(source, str):
        return temporal.parse_moment(kind, source)
    if isinstance(source, Moment):
        has_both = "datetime" in kind and source.nanos is not None
        source = {"datetime" if has_both else "date" if "date" in kind else "time": source}
    fields = _fields(kind, source)
    zone = temporal.parse_zone(fields.pop("timezone")) if "timezone" in fields else None
    if not fields:
        fields["datetime"] = Moment.at(view.now, zone or 0)
    for name, size in _EPOCH_UNITS.items():
        if name in fields:
            fields["datetime"] = Moment.at(EPOCH + fields[name] * size, zone or 0)
    day = _day(fields, fields.get("date") or fields.get("datetime")) if "date" in kind else None
    if kind == "date":
        return Moment(day)
    clock: Moment = fields.get("time") or fields.get("datetime") or Moment(None, 0)
    if clock.nanos is None:
        raise ValueError("a date has no time of day")
    nanos = _nanos(fields, clock.nanos)
    if kind.startswith("local"):
        return Moment(day, nanos)
    if clock.offset is None:
        return Moment.local(day, nanos, zone or 0)
    unchanged = (day, nanos) == (clock.day, clock.nanos)  # so it keeps an hour that occurs twice
    moment = clock if unchanged else Moment.local(day, nanos, clock.zone if day else clock.offset)
    return moment if zone is None else moment.in_zone(zone)


def _now(kind: str, view: View, zone: str = "Z") -> Moment:
    return _make(kind, view, {"timezone": zone})


def _first_day(day: date, unit: str) -> date:
    if unit in _YEARS:
        return date(day.year - day.year % _YEARS[unit], 1, 1)
    match unit:
        case "weekyear":
            return date.fromisocalendar(day.isocalendar().year, 1, 1)
        case "quarter":
            return date(day.year, day.month - (day.month - 1) % 3, 1)
        case "month":
            return day.replace(day=1)
        case "week":
            return day - timedelta(day.weekday())
    if unit != "day" and unit not in CLOCK_UNITS:
        raise ValueError(f"{quoted(unit)} is not a unit of time")
    return day


def _truncate(kind: str, unit: str, source: Moment, given: Value = None) -> Moment:
    fields, unit = _fields(kind, given or {}), unit.lower()
    if source.day is None and ("date" in kind or unit not in ("day", *CLOCK_UNITS)):
        raise ValueError("a time of day has no date")
    first = source.day and _first_day(source.day, unit)
    day = _day(fields, Moment(first)) if "date" in kind else None
    if kind == "date":
        return Moment(day)
    nanos = source.nanos or 0
    nanos = _nanos(fields, nanos - nanos % CLOCK_UNITS.get(unit, DAY), keeps_fraction=True)
    if kind.startswith("local"):
        return Moment(day, nanos)
    if "timezone" in fields:
        return Moment.local(day, nanos, temporal.parse_zone(fields["timezone"]))
    return Moment.local(day, nanos, (source.zone if day else source.offset) or 0)


for _kind in KINDS:
    _maker: Callable[..., Any] = partial(_make, _kind)
    function(_kind, STRING | MAP | MOMENT, returns=MOMENT, optional=1, view=True)(_maker)
    function(f"{_kind}.truncate", STRING, MOMENT, MAP, returns=MOMENT, optional=1)(
        partial(_truncate, _kind)
    )
    for _clock in ("transaction", "statement", "realtime"):
        function(f"{_kind}.{_clock}", STRING, returns=MOMENT, optional=1, view=True)(
            partial(_now, _kind)
        )


@function("datetime.fromEpoch", INTEGER, INTEGER, returns=MOMENT)
def _from_epoch(seconds: int, nanos: int) -> Moment:
    return Moment.at(EPOCH + seconds * SECOND + nanos, 0)


@function("datetime.fromEpochMillis", INTEGER, returns=MOMENT)
def _from_epoch_millis(millis: int) -> Moment:
    return Moment.at(EPOCH + millis * 10**6, 0)


@function("timestamp", returns=INTEGER, view=True)
def _timestamp(view: View) -> int:
    return (view.now - EPOCH) // 10**6


@function("duration", STRING | MAP | DURATION, returns=DURATION)
def _duration(source: Value) -> Duration:
    if not isinstance(source, dict):
        return temporal.parse_duration(str(source))
    totals = [Fraction(0)] * 3
    for unit, amount in source.items():
        if unit.lower() not in _DURATION_UNITS or amount is None:
            raise ValueError(f"a duration cannot be made with this {quoted(unit)}")
        position, size = _DURATION_UNITS[unit.lower()]
        totals[position] += Fraction(repr(expect(amount, NUMBER, unit))) * size
    return Duration.of(*totals)


def _completed(moment: Moment, other: Moment) -> Moment:
    """Returns a full datetime, taking any missing date or zone from the other moment."""
    if moment.kind == "datetime":
        return moment
    zone = other.zone if moment.zone is None else moment.zone
    return Moment.local(moment.day or other.day or date(1970, 1, 1), moment.nanos or 0, zone or 0)


def _whole(unit: str, start: Moment, end: Moment) -> int:
    """Counts the whole months or days between two moments, by the calendar of the first."""
    end = end.in_zone(start.zone or 0)
    assert start.day is not None
    assert end.day is not None
    if unit == "days":
        return toward_zero(replace(end, offset=start.offset).instant - start.instant, DAY)[0]
    months = (end.day.year - start.day.year) * 12 + end.day.month - start.day.month
    rest = (end.day.day - start.day.day) * DAY + (end.nanos or 0) - (start.nanos or 0)
    return months - (months > 0 > rest) + (months < 0 < rest)


def _between(units: tuple[str, ...], start: Moment, end: Moment) -> Duration:
    start, end = _completed(start, end), _completed(end, start)
    months = _whole("months", start, end) if "months" in units else 0
    start = start.plus(Duration(months))
    days = _whole("days", start, end) if "days" in units else 0
    start = start.plus(Duration(0, days))
    return Duration(months, days, end.instant - start.instant if "seconds" in units else 0)


for _name, _units in {
    "between": ("months", "days", "seconds"),
    "inMonths": ("months",),
    "inDays": ("days",),
    "inSeconds": ("seconds",),
}.items():
    function(f"duration.{_name}", MOMENT, MOMENT, returns=DURATION)(partial(_between, _units))

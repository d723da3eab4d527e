"""Finds the period that an English sentence names, such as "in July" or "since last summer".

dateutil reads the dates and does the calendar's arithmetic. The phrases are found here, because
libraries that search a text for dates give a moment where a period is meant, and take words such
as "may" and "sun" for dates. Weeks begin on Monday, and the seasons are the northern ones.
"""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime, time, timedelta
from functools import cache
from itertools import islice
from typing import NamedTuple

from dateutil import parser
from dateutil.relativedelta import relativedelta

Span = tuple[datetime, datetime]
"""A start, which is included, and an end, which is not."""

_EARLIEST, _LATEST = datetime.min.replace(tzinfo=UTC), datetime.max.replace(tzinfo=UTC)
_MAX_MATCHES = 8  # of each kind of phrase, which bounds the time that a long text takes
_YEARS_BACK = 30  # how far back a date with no year may lie

_LENGTHS = {
    "hour": relativedelta(hours=1),
    "day": relativedelta(days=1),
    "week": relativedelta(weeks=1),
    "month": relativedelta(months=1),
    "quarter": relativedelta(months=3),
    "year": relativedelta(years=1),
}
_COUNTS = {"a": 1, "an": 1, "a couple": 2, "a couple of": 2, "couple of": 2, "a few": 3, "few": 3}
_COUNTS |= {
    word: number
    for number, word in enumerate(
        re.findall(r"\w+", "one two three four five six seven eight nine ten eleven twelve"), 1
    )
}
_STEPS = {"last": -1, "past": -1, "previous": -1, "this": 0, "next": 1, "coming": 1}
_DAYS_AWAY = {"day before yesterday": -2, "yesterday": -1, "last night": -1, "tomorrow": 1}
_SEASON_STARTS = {"spring": 3, "summer": 6, "autumn": 9, "fall": 9, "winter": 12}
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")

_UNIT = f"(?P<unit>{'|'.join(_LENGTHS)})"
_COUNT = rf"(?P<count>\d{{1,3}}|{'|'.join(_COUNTS)})"
_STEP = f"(?P<step>{'|'.join(_STEPS)})"
_YEAR = r"(?P<year>(?:19|20)\d\d)"
_DAY = r"\d\d?(?:st|nd|rd|th)?"
_MONTH = (
    "(?P<month>jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    "|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)"
)
# The other months' names, and all the short forms, are also people's names or ordinary words.
_ONLY_A_MONTH = r"(?:january|february|july|september|october|november|december)"
_PREPOSITION = r"\b(?:in|during|over|since|before|after|until|till|through|between|early|late|mid)"
_BOUND = r"\b(since|before|after|until|till|prior to)\s+(?:the\s+)?$"
# Most queries name no time, and this one search shows that.
_ANY_TIME_WORD = (
    r"\d|day|night|morning|afternoon|evening|tomorrow|hour|week|month|quarter|year|spring|summer"
    rf"|autumn|fall|winter|\b{_MONTH}\b"
)

_compiled = cache(re.compile)


class Period(NamedTuple):
    """A range of time that a text names."""

    start: datetime
    end: datetime
    named: Span
    """The date itself. In "since July" this is July, while the period runs from July until now."""
    other_words: str
    """The text in lower case, without the words that name the period."""
    is_relative: bool
    """Whether it is counted from now, as "last month" is."""
    other_years: tuple[Span, ...] = ()
    """If no year was named, the same dates in other years, the likeliest first."""


class _Phrase(NamedTuple):
    """One mention of a time. Its times have no zone yet."""

    start: datetime
    end: datetime
    is_yearly: bool = False
    is_relative: bool = False


def period_in(text: str, now: datetime | None = None) -> Period | None:
    """Returns the period that a text names, or None. Several dates give the range over them all.

    Days begin in the zone of `now`, which by default is the local time. A date with no year is
    the latest one that has begun, unless the text speaks of the future.
    """
    text = " ".join(text.lower().split())
    if not _compiled(_ANY_TIME_WORD).search(text):
        return None
    now = now or datetime.now()
    # The local zone knows when the clocks change, which a fixed offset does not.
    is_local = now.utcoffset() in (None, now.astimezone().utcoffset())
    zone, clock = None if is_local else now.tzinfo, now.replace(tzinfo=None)
    found, rest = _phrases_in(text, clock)
    # In "last week, before 3 May", the week is counted from that date and not from now.
    found = [it for it in found if not it[1].is_relative] or found
    if not found:
        return None

    def zoned(years: int = 0) -> Span:
        shift = relativedelta(years=years)
        start, end = min(it.start for _, it in found), max(it.end for _, it in found)
        first, last = ((it + shift).replace(tzinfo=zone).astimezone(UTC) for it in (start, end))
        return first, last

    is_relative = found[0][1].is_relative
    is_yearly = all(phrase.is_yearly for _, phrase in found)
    is_ahead = is_yearly and _compiled(r"\b(?:will|going to|upcoming|'ll)\b").search(text)
    years = 1 if is_ahead and found[-1][1].end <= clock else 0
    start, end = named = zoned(years)
    bound = _compiled(_BOUND).search(text[: found[0][0]]) if len(found) == 1 else None
    match bound and bound[1]:
        case "since":
            return Period(start, max(end, now.astimezone(UTC)), named, rest, is_relative)
        case "after":
            return Period(end, _LATEST, named, rest, is_relative)
        case "before" | "prior to":
            return Period(_EARLIEST, start, named, rest, is_relative)
        case "until" | "till":
            return Period(_EARLIEST, end, named, rest, is_relative)
    others = (1 - years, *range(-1, -_YEARS_BACK, -1)) if is_yearly else ()
    return Period(start, end, named, rest, is_relative, tuple(map(zoned, others)))


def _phrases_in(text: str, now: datetime) -> tuple[list[tuple[int, _Phrase]], str]:
    """Returns each phrase with its offset, in the text's order, and the text without them."""
    found: list[tuple[int, _Phrase]] = []
    rest = text
    for pattern, read in _READERS:
        matches = _compiled(rf"(?<![\w./-])(?:{pattern})(?![\w/-]|\.\d)").finditer(rest)
        for match in islice(matches, _MAX_MATCHES):
            with suppress(ValueError, OverflowError):  # such as for 31 February
                if phrase := read(match, now):
                    found.append((match.start(), phrase))
                    rest = rest[: match.start()] + " " * len(match[0]) + rest[match.end() :]
    found.sort()
    if len(found) == 2 and found[0][1].is_yearly:
        # In "from March to June 2023" and "between November and January", the end sets the year.
        (offset, first), (_, last) = found
        shift = relativedelta(years=last.start.year - first.start.year)
        shift -= relativedelta(years=int(first.start + shift > last.start))
        if not last.is_relative and _compiled(r"\b(?:from|between) $").search(text[:offset]):
            found[0] = offset, first._replace(start=first.start + shift, end=first.end + shift)
    return found, " ".join(rest.split())


def _numeric_date(match: re.Match[str], now: datetime) -> _Phrase:
    day_first = "." in match[0]
    start = parser.parse(match[0], default=datetime(now.year, 1, 1), dayfirst=day_first)
    return _Phrase(start, start + _LENGTHS["month" if len(match[0]) == len("2024-05") else "day"])


def _month_or_day(match: re.Match[str], now: datetime) -> _Phrase | None:
    day = match["before"] or match["after"]
    is_a_time = day or match["year"] or match["step"] or re.fullmatch(_ONLY_A_MONTH, match["month"])
    # In "from May to June" each name shows that the other is a month.
    in_range = _compiled(rf"\b{_MONTH} (?:to|and) $").search(_words_before(match))
    in_range = in_range or _compiled(rf" (?:to|and) {_MONTH}\b").match(match.string, match.end())
    if not (is_a_time or in_range or _follows_preposition(match)):
        return None
    first = parser.parse(f"{match['month']} {day or '1st'} {match['year'] or 2000}")
    return _in_its_year(match, first, _LENGTHS["day" if day else "month"], now)


def _season(match: re.Match[str], now: datetime) -> _Phrase | None:
    if not (match["year"] or match["step"] or _follows_preposition(match)):
        return None
    first = datetime(int(match["year"] or 2000), _SEASON_STARTS[match["season"]], 1)
    return _in_its_year(match, first, _LENGTHS["quarter"], now)


def _numbered_quarter(match: re.Match[str], now: datetime) -> _Phrase | None:
    if not (match["year"] or match["step"] or _follows_preposition(match)):
        return None
    first = datetime(int(match["year"] or 2000), 3 * int(match["number"]) - 2, 1)
    return _in_its_year(match, first, _LENGTHS["quarter"], now)


def _in_its_year(
    match: re.Match[str], first: datetime, length: relativedelta, now: datetime
) -> _Phrase:
    """Returns a date that recurs every year, in the year that the words around it give."""
    if match["year"]:
        return _Phrase(first, first + length)
    start = first + relativedelta(year=now.year)
    if step := match["year_step"]:
        start += relativedelta(years=_STEPS[step])
        return _Phrase(start, start + length)
    start -= relativedelta(years=int(start > now))  # the latest one that has begun
    is_running = now < start + length
    match _STEPS.get(match["step"]):
        case -1:
            start -= relativedelta(years=int(is_running))
        case 0 if not is_running and start.year < now.year:
            start += relativedelta(years=int(start + length <= datetime(now.year, 1, 1)))
        case 1:
            start += relativedelta(years=1)
    return _Phrase(start, start + length, is_yearly=not match["step"])


def _year(match: re.Match[str], now: datetime) -> _Phrase | None:
    in_range = _compiled(r"\b(?:from|(?:19|20)\d\d (?:and|to)) $")
    if not (_follows_preposition(match) or in_range.search(_words_before(match))):
        return None
    start = datetime(int(match["year"]), 1, 1)
    return _Phrase(start, start + _LENGTHS["year"])


def _ago(match: re.Match[str], now: datetime) -> _Phrase:
    """Returns the day, week, month or year that was then. "A few" also takes in those beside it."""
    length = _LENGTHS[match["unit"]]
    then = now - length * _count(match)
    start = _start_of(match["unit"], then)
    if match["unit"] in ("hour", "week"):  # people count these from now, and not by the calendar
        margin = timedelta(days=4) if match["unit"] == "week" else timedelta(hours=1)
        return _Phrase(then - margin, then + margin, is_relative=True)
    margin_units = int("few" in match["count"] or "couple" in match["count"])
    return _Phrase(start - length * margin_units, start + length * (1 + margin_units), False, True)


def _up_to_now(match: re.Match[str], now: datetime) -> _Phrase:
    """Reads "the past 3 days" and "the next month"."""
    other_end = now + _LENGTHS[match["unit"]] * (_count(match) * _STEPS[match["step"]])
    start, end = sorted([now, other_end])
    unit = "hour" if match["unit"] == "hour" else "day"
    return _Phrase(_start_of(unit, start), _start_of(unit, end) + _LENGTHS[unit], is_relative=True)


def _calendar_unit(match: re.Match[str], now: datetime) -> _Phrase:
    length = _LENGTHS[match["unit"]]
    start = _start_of(match["unit"], now) + length * _STEPS[match["step"]]
    return _Phrase(start, start + length, is_relative=True)


def _weekday(match: re.Match[str], now: datetime) -> _Phrase:
    is_weekend = match["weekday"] == "weekend"
    number = _WEEKDAYS.index("saturday" if is_weekend else match["weekday"])
    start = _start_of("week", now) + timedelta(days=number)
    length, week = timedelta(days=2 if is_weekend else 1), timedelta(weeks=1)
    match _STEPS.get(match["step"]):
        case -1 if now < start + length:
            start -= week
        case 1 if start <= now:
            start += week
        case None if now < start:
            start -= week
    return _Phrase(start, start + length, is_relative=True)


def _nearby_day(match: re.Match[str], now: datetime) -> _Phrase:
    start = _start_of("day", now) + timedelta(days=_DAYS_AWAY.get(match[0], 0))
    return _Phrase(start, start + timedelta(days=1), is_relative=True)


def _follows_preposition(match: re.Match[str]) -> bool:
    pattern = _compiled(rf"(?:{_PREPOSITION}|\b(?:week|end|start|beginning) of)(?: the)? $")
    return bool(pattern.search(_words_before(match)))


def _words_before(match: re.Match[str]) -> str:
    return match.string[max(match.start() - 32, 0) : match.start()]


def _count(match: re.Match[str]) -> int:
    count = match["count"] or "a"
    return _COUNTS.get(count) or int(count)


def _start_of(unit: str, moment: datetime) -> datetime:
    day = datetime.combine(moment, time())
    return {
        "hour": day.replace(hour=moment.hour),
        "day": day,
        "week": day - timedelta(days=day.weekday()),
        "month": day.replace(day=1),
        "quarter": day.replace(month=day.month - (day.month - 1) % 3, day=1),
        "year": day.replace(month=1, day=1),
    }[unit]


def _yearly(name: str) -> str:
    """Returns the pattern of a date that recurs every year, with the words that say which."""
    year = rf"(?:,? ?(?:of )?(?:{_YEAR}|(?P<year_step>last|this|next) year))?"
    return rf"(?:{_STEP} )?{name}{year}"


_MONTH_AND_DAY = rf"(?:(?P<before>{_DAY}) (?:of )?)?{_MONTH}(?:\.? (?:the )?(?P<after>{_DAY})\b)?"
_WEEKDAY = f"(?P<weekday>{'|'.join(_WEEKDAYS)}|weekend)"

# Each kind of phrase. The words that one has taken are hidden from the later ones.
_READERS: list[tuple[str, Callable[[re.Match[str], datetime], _Phrase | None]]] = [
    (r"(?:19|20)\d\d-\d\d(?:-\d\d)?|\d{4}/\d\d?/\d\d?|\d\d?([./])\d\d?\1\d{4}", _numeric_date),
    (_yearly(_MONTH_AND_DAY), _month_or_day),
    (_yearly(f"(?P<season>{'|'.join(_SEASON_STARTS)})"), _season),
    (_yearly("q(?P<number>[1-4])"), _numbered_quarter),
    (_YEAR, _year),
    (f"{_COUNT} {_UNIT}s? ago", _ago),
    (f"{_STEP} {_COUNT} {_UNIT}s?", _up_to_now),
    (f"(?:the |(?=past)){_STEP} {_COUNT}?{_UNIT}(?! of)", _up_to_now),
    (f"{_STEP} {_UNIT}(?! of)", _calendar_unit),
    (f"(?:{_STEP} |(?<=on )|(?<=since )|(?<=over the )){_WEEKDAY}", _weekday),
    (f"{'|'.join(_DAYS_AWAY)}|today|tonight|this (?:morning|afternoon|evening)", _nearby_day),
]

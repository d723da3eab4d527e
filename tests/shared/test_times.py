import time
from datetime import UTC, date, datetime, timedelta, timezone

import pytest

from epigraph.shared.errors import InvalidRequest
from epigraph.shared.times import format_time, parse_period, parse_time, stored_time


@pytest.fixture(autouse=True)
def five_hours_west(monkeypatch):
    monkeypatch.setenv("TZ", "WEST+5")
    time.tzset()
    yield
    monkeypatch.undo()
    time.tzset()


def utc(*fields):
    return datetime(*fields, tzinfo=UTC)


@pytest.mark.parametrize(
    ("given", "start", "end"),
    [
        ("2024", utc(2024, 1, 1, 5), utc(2025, 1, 1, 5)),
        ("2024-02", utc(2024, 2, 1, 5), utc(2024, 3, 1, 5)),
        (" 2024-12\n", utc(2024, 12, 1, 5), utc(2025, 1, 1, 5)),
        ("2024-02-29", utc(2024, 2, 29, 5), utc(2024, 3, 1, 5)),
        (date(2024, 2, 29), utc(2024, 2, 29, 5), utc(2024, 3, 1, 5)),
        ("2024-05-01 09:30", utc(2024, 5, 1, 14, 30), None),
        (datetime(2024, 5, 1, 9, 30), utc(2024, 5, 1, 14, 30), None),
        ("2024-05-01t09:30z", utc(2024, 5, 1, 9, 30), None),
        ("2024-05-01T09:30+02:00[Europe/Paris]", utc(2024, 5, 1, 7, 30), None),
        (datetime(2024, 5, 1, tzinfo=timezone(timedelta(hours=1))), utc(2024, 4, 30, 23), None),
        (date.max, utc(9999, 12, 31), datetime.max.replace(tzinfo=UTC)),
    ],
)
def test_a_time_with_no_zone_is_local_and_a_period_starts_at_its_first_moment(given, start, end):
    assert parse_period(given) == (start, end or start)
    assert parse_time(given) == parse_time(format_time(start)) == start


@pytest.mark.parametrize("given", ["", "soon", "2024-13", "2024-00", "0000", "5/1/24", 2024, []])
def test_what_is_no_time_is_refused(given):
    with pytest.raises(InvalidRequest, match="is not a time such as"):
        parse_time(given)


def test_every_stored_form_of_an_instant_is_read():
    forms = [
        utc(2024, 5, 1, 5),
        "2024-05-01",
        "2024-05",
        {"$date": "2024-05-01"},
        {"$localdatetime": "2024-05-01T00:00"},
        {"$datetime": "2024-05-01T07:00:00.000000001+02:00[Europe/Paris]"},
    ]
    assert {stored_time(form) for form in forms} == {utc(2024, 5, 1, 5)}
    others = ["2024", 2024, "abcd-ef", {"$time": "09:30Z"}, {"$date": 1}, {"a": "2024-05-01"}, None]
    assert {stored_time(other) for other in others} == {None}

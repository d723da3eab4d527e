from datetime import UTC, datetime, timedelta, timezone

import pytest

from epigraph.shared.periods import period_in

ZONE = timezone(timedelta(hours=5, minutes=45))
NOW = datetime(2025, 11, 20, 12, tzinfo=ZONE)  # a Thursday


def days(text):
    period = period_in(text, NOW)
    ends = (it if it.year in (1, 9999) else it.astimezone(ZONE) for it in period[:2])
    return " ".join(str(it.date()) for it in ends)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("On October 14?", "2025-10-14 2025-10-15"),
        ("the 3rd of Dec", "2024-12-03 2024-12-04"),
        ("on 7 May, 2023", "2023-05-07 2023-05-08"),
        ("Sept. 5th,2022", "2022-09-05 2022-09-06"),
        ("2025-10-14", "2025-10-14 2025-10-15"),
        ("in 2025-10.", "2025-10-01 2025-11-01"),
        ("03.07.2023", "2023-07-03 2023-07-04"),
        ("10/14/2025", "2025-10-14 2025-10-15"),
        ("in July", "2025-07-01 2025-08-01"),
        ("in May last year", "2024-05-01 2024-06-01"),
        ("last November", "2024-11-01 2024-12-01"),
        ("this December", "2025-12-01 2026-01-01"),
        ("where will I be in March", "2026-03-01 2026-04-01"),
        ("from May to June", "2025-05-01 2025-07-01"),
        ("between March and June 2023", "2023-03-01 2023-07-01"),
        ("between December and February", "2024-12-01 2025-03-01"),
        ("in 2023", "2023-01-01 2024-01-01"),
        ("in Q2", "2025-04-01 2025-07-01"),
        ("last month", "2025-10-01 2025-11-01"),
        ("last week's notes", "2025-11-10 2025-11-17"),
        ("this year", "2025-01-01 2026-01-01"),
        ("in the last month", "2025-10-20 2025-11-21"),
        ("the past three days", "2025-11-17 2025-11-21"),
        ("two months ago", "2025-09-01 2025-10-01"),
        ("3 weeks ago", "2025-10-26 2025-11-03"),
        ("last Thursday", "2025-11-13 2025-11-14"),
        ("on Monday", "2025-11-17 2025-11-18"),
        ("last weekend", "2025-11-15 2025-11-17"),
        ("yesterday", "2025-11-19 2025-11-20"),
        ("last winter", "2024-12-01 2025-03-01"),
        ("since the summer", "2025-06-01 2025-11-20"),
        ("before March", "0001-01-01 2025-03-01"),
        ("after 2023", "2024-01-01 9999-12-31"),
    ],
)
def test_a_phrase_names_a_period(text, expected):
    assert days(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        "May I see the sun",
        "what did June tell Jan",
        "the spring of the valve may fall",
        "port 2024 and version 1.2.2024.1",
        "on 31 February",
        "2025-13-45",
        "when did I last run",
        "the last day of school",
    ],
)
def test_other_words_name_none(text):
    assert period_in(text, NOW) is None


def test_a_date_with_no_year_may_be_in_another():
    period = period_in("What happened in July", NOW)
    assert [start.astimezone(ZONE).year for start, _ in period.other_years[:2]] == [2026, 2024]
    assert period.other_words == "what happened in"
    assert period.start == datetime(2025, 6, 30, 18, 15, tzinfo=UTC)

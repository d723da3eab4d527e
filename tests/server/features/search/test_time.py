"""Time in a query's words, and in its filters."""

from datetime import datetime, timedelta, timezone

import pytest

from epigraph import InvalidRequest

NOW = "2025-11-20T12:00"
FACTS = [
    ("Works as a nurse", "2025-01-06", "job"),
    ("Is a product manager", "2025-07-14", "job"),
    ("Lives in Denver", "2025-01-02", "home"),
    ("Moved to Portland", "2025-08-03", "home"),
    ("Had a migraine", "2024-07-30", None),
    ("Had a migraine", "2025-02-25", None),
    ("Had a migraine", "2025-07-09", None),
    ("Had a migraine", "2025-10-14", None),
    ("Bought a bike", "2025-07-26", None),
    ("Sold the car", "2025-10-02", None),
    ("Ran a marathon", "2025-10-05", None),
]


@pytest.fixture(scope="module")
def diary(shared_daemon):
    with shared_daemon.connect_sync() as admin:
        graph = admin.graph("diary")
        for text, at, key in FACTS:
            graph.remember(text, about=["user"], at=at, key=key)
        yield graph


def days(graph, query, now=NOW, **options):
    return [str(hit.at.astimezone().date()) for hit in graph.search(query, now=now, **options)]


def texts(graph, query, **options):
    return [hit.passage for hit in graph.search(query, now=NOW, **options)]


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("on October 14", {"2025-10-14"}),
        ("in July", {"2025-07-09"}),
        ("in July 2024", {"2024-07-30"}),
        ("last month", {"2025-10-14"}),
        ("since the summer", {"2025-07-09", "2025-10-14"}),
        ("before March", {"2024-07-30", "2025-02-25"}),
    ],
)
def test_a_named_period_keeps_the_events_in_it(diary, words, expected):
    assert {*days(diary, f"migraine {words}")} == expected


def test_a_date_with_no_year_is_sought_in_earlier_years(diary):
    assert days(diary, "migraine on October 14", now="2031-01-01") == ["2025-10-14"]


def test_a_period_with_no_match_hides_nothing(diary):
    assert len(days(diary, "migraine in May 2025")) == 4


def test_each_occurrence_is_shown_and_the_last_or_first_leads(diary):
    assert diary.context("how many times did I have a migraine").text.count("migraine") == 4
    assert days(diary, "when did I last have a migraine")[0] == "2025-10-14"
    assert days(diary, "when did I first have a migraine")[0] == "2024-07-30"


def test_what_held_then_outranks_what_holds_now(diary):
    assert texts(diary, "my job")[0] == "Is a product manager"
    assert texts(diary, "what was my job in March")[0] == "Works as a nurse"
    assert texts(diary, "before Portland")[0] == "Lives in Denver"
    assert "Sold the car" in diary.context("what did I do before the marathon").text


def test_a_filter_matches_states_that_held_and_events_that_happened(diary):
    march = {"since": "2025-03", "until": "2025-04"}
    assert texts(diary, "nurse manager migraine", **march) == ["Works as a nurse"]


def test_a_question_about_a_time_alone_gets_its_timeline(diary):
    assert days(diary, "What did I do last month?") == ["2025-10-02", "2025-10-05", "2025-10-14"]
    assert diary.context("what happened in April?", now=NOW).text == ""


def test_days_begin_in_the_zone_of_now(shared_daemon):
    zone = timezone(timedelta(hours=13, minutes=45))
    with shared_daemon.connect_sync() as admin:
        log = admin.graph("log")
        for day, hour in ((3, 23), (4, 1), (4, 23), (5, 1)):
            log.add_node(
                f"n{day}-{hour}", {"at": datetime(2025, 3, day, hour, tzinfo=zone), "n": day}
            )
        hits = log.search("yesterday", now=datetime(2025, 3, 5, 12, tzinfo=zone))
        assert [hit.id for hit in hits] == ["n4-1", "n4-23"]


@pytest.mark.parametrize("now", ["soon", "0001-01-02", "9999-12-30"])
def test_a_bad_now_is_refused(diary, now):
    with pytest.raises(InvalidRequest, match=now):
        diary.search("last year", now=now)

from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from enum import Enum
from uuid import UUID

import pytest

from epigraph import InvalidRequest, LimitExceeded

NOON = datetime(2030, 1, 2, 12, tzinfo=UTC)
NODES = {
    "a": {"type": "T", "n": 1, "tags": ["x", "y"], "at": NOON, "home": {"city": "Oslo", "zip": 1}},
    "b": {"type": "U", "n": 10.5, "tags": ["y"], "name": "bert", "home.city": "Rome"},
    "c": {"n": True, "name": None, "at": "2030-01-02T14:00:00+02:00"},
    "d": {"n": "9", "name": "abe"},
}


@pytest.fixture(scope="module")
def filled(shared_daemon):
    with shared_daemon.connect_sync() as admin:
        graph = admin.graph("filled")
        graph.reconcile(NODES, [(id, id, it) for id, it in NODES.items()])
        yield graph


@pytest.mark.parametrize(
    ("where", "expected"),
    [
        ({"n": {"$gt": 1}}, "bd"),
        ({"n": {"$gte": 1, "$lt": 9}}, "a"),
        ({"n": {"$lte": "10"}}, "ad"),
        ({"n": {"$ne": 1}}, "bcd"),
        ({"n": {"$in": [1.0, "9", [1]]}}, "ad"),
        ({"n": {"$in": []}}, ""),
        ({"type": {"$nin": ["T"]}}, "bcd"),
        ({"name": {"$exists": False}}, "a"),
        ({"name": None}, "c"),
        ({"name": {"$contains": "be"}}, "bd"),
        ({"name": {"$prefix": "be"}}, "b"),
        ({"name": {"$not": {"$gt": "b"}}}, "acd"),
        ({"tags": {"$contains": "y"}}, "ab"),
        ({"tags": {"$all": ["y", "x"]}}, "a"),
        ({"at": NOON}, "ac"),
        ({"at": "2030-01-02T12:00Z"}, "a"),
        ({"at": {"$lt": "2030-01-02T12:30Z"}}, "ac"),
        ({"home": {"city": "Oslo"}}, ""),
        ({"home": {"zip": 1, "city": "Oslo"}}, "a"),
        ({"home": {"zip": {"$gt": 0}}}, "a"),
        ({"home.city": {"$in": ["Oslo", "Rome"]}}, "ab"),
        ({"$or": [{"type": "T"}, {"name": "abe"}]}, "ad"),
        ({"$nor": [{"type": "T"}], "$and": [{"n": {"$gt": 0}}]}, "bd"),
    ],
)
def test_nodes_and_edges_pass_the_same_filters(filled, where, expected):
    assert "".join(node.id for node in filled.find(where=where)) == expected
    assert "".join(edge.source for edge in filled.edges(where=where)) == expected


def test_a_type_narrows_a_filter_that_names_types(filled):
    assert filled.find("T", where={"type": "U"}) == []


@pytest.mark.parametrize(
    ("where", "named"),
    [
        ({"n": {"$regex": "x"}}, "regex"),
        ({"$where": "x"}, "where"),
        ({"a": [{"b": {"$gtt": 1}}]}, "gtt"),
        ({"n": {"$in": "ab"}}, "list"),
        ({"n": {"$gt": None}}, "number"),
        ({"$and": []}, "filters"),
        ("", "maps names"),
    ],
)
def test_a_bad_filter_is_refused_even_by_an_empty_graph(graph, where, named):
    with pytest.raises(InvalidRequest, match=named):
        graph.find(where=where)


def test_a_filter_is_bounded(graph):
    assert graph.find(where={"n": {"$in": list(range(50_000))}}) == []
    with pytest.raises(LimitExceeded, match="conditions"):
        graph.find(where={"$or": [{"n": n} for n in range(300)]})


def test_a_filter_finds_the_very_value_that_was_written(graph):
    colour = Enum("Colour", {"RED": "red"})
    values = [
        UUID(int=7),
        date(2030, 1, 2),
        datetime(2031, 1, 2),
        colour.RED,
        (1, 2),
        Decimal("9.5"),
    ]
    graph.reconcile({str(at): {"v": value} for at, value in enumerate(values)})
    for at, value in enumerate(values):
        assert [node.id for node in graph.find(where={"v": value})] == [str(at)]
    assert "5" in [node.id for node in graph.find(where={"v": {"$lt": Decimal("10")}})]


def test_a_time_with_no_zone_is_stored_as_a_local_time_and_ages(graph):
    then = datetime.now() - timedelta(hours=2)
    graph.add_node(
        "time", {"created_at": then, "more": [(then.replace(microsecond=0), datetime.max)]}
    )
    graph.add_node("text", {"created_at": (then - timedelta(days=2)).isoformat()})
    stored = graph.get_node("time")
    assert stored["created_at"] == then.astimezone()
    assert all(isinstance(moment, datetime) for moment in stored["more"][0])
    assert graph.prune(max_age_secs=3600).removed == ["time", "text"]


def test_the_bus_can_be_listed_before_its_first_write(shared_daemon):
    assert shared_daemon.run("nodes", "list", "__bus__").stdout == ""

"""Facts that 0.2.0 stored under two spellings of a key end each other from the next write on."""

from datetime import UTC, datetime
from secrets import token_hex

import pytest


def year(number):
    return datetime(number, 1, 1, tzinfo=UTC)


@pytest.fixture
def graph(shared_daemon):
    with shared_daemon.connect_sync() as client:
        graph = client.graph(token_hex())
        graph.remember("Boston", about=["Dana"], key="homeCity", at=year(2019))
        graph.remember("Rome", about=["Dana"], key="homeCity", at=year(2022))
        id = graph.remember("Denver", about=["Dana"], key="other", at=year(2021)).id
        graph.update_node(id, {"key": "home_city"})  # which ends nothing, as in 0.2.0
        yield graph


def spans(graph):
    return [(it.text, it.at.year, it.until and it.until.year) for it in graph.facts(history=True)]


def test_a_new_value_leaves_no_other_current(graph):
    graph.remember("Oslo", about=["Dana"], key="home city", at=year(2024))

    assert spans(graph) == [
        ("Boston", 2019, 2021),
        ("Denver", 2021, 2022),
        ("Rome", 2022, 2024),
        ("Oslo", 2024, None),
    ]


def test_a_retraction_leaves_no_fact_ended_by_it(graph):
    graph.retract(graph.facts(history=True)[-1].id)

    assert spans(graph) == [("Boston", 2019, 2021), ("Denver", 2021, None)]

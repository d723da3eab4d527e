"""Every time that a query returns finds its node again, as a Python value and as JSON's text."""
# ruff: noqa: E501 (a query reads best on one line)

from datetime import date, datetime, timedelta

import pytest

from epigraph.client.api.query import as_json


@pytest.mark.parametrize(
    "time",
    [
        "date('2025-04-02')",
        "time('09:30+02:00')",
        "localtime('09:30:00.5')",
        "localdatetime('2025-04-02T09:30')",
        "datetime()",
        "datetime('2025-04-02T09:30-05:00')",
        "datetime('2025-04-02T09:30[Europe/Paris]')",
        "datetime('2025-04-02T09:30:00.000000001[Europe/Paris]')",
        "duration('P1M2DT3.5S')",
    ],
)
def test_a_returned_time_matches_itself(graph, table, time):
    table("UNWIND range(1, 40) AS i CREATE ({due: 'day ' + i})")  # so that an index is used
    ((due, node),) = table(f"CREATE (n {{due: {time}}}) RETURN n.due, n")
    for given in (due, as_json(due), node.properties["due"]):
        for match in ("(n {due: $due})", "(n) WHERE n.due IN [$due]", "(n) WHERE [n.due] = [$due]"):
            assert table(f"MATCH {match} RETURN id(n)", due=given) == [(node.id,)], given
    assert table("RETURN $due", due=due) == [(due,)]


def test_the_apis_times_match_too(graph, table):
    day, naive = date(2025, 4, 2), datetime(2025, 4, 2, 9, 30)
    graph.add_node("n", {"day": day, "at": naive})
    assert table("MATCH (n {day: $day, at: $at}) RETURN $day + $wait", day=day, at=naive, wait=timedelta(1)) == [(date(2025, 4, 3),)]  # fmt: skip
    table("MATCH (n) SET n.again = $at", at=naive)
    assert graph.get_node("n")["again"] == naive.astimezone()

"""The Cypher queries that are timed. Every side gets the same text.

`$name` is a node's name and `$team` a team's, both drawn afresh for each call.
"""

from typing import NamedTuple


class Query(NamedTuple):
    key: str
    title: str
    text: str
    has_ties: bool = False
    """Whether its limit may cut through equal rows, so that only its last column is compared."""
    has_repeats: bool = False
    """Whether FalkorDB leaves repeated rows out, as it does past a node with no variable."""


QUERIES = [
    Query("lookup", "a node by name", "MATCH (n:Note {name: $name}) RETURN n.score"),
    Query(
        "two-hops",
        "two hops, filtered",
        "MATCH (a:Note {name: $name})-[:CALLS]->()-[:CALLS]->(c) WHERE c.score > 0.5 RETURN c.name",
        has_repeats=True,
    ),
    Query("filter", "count over a filter", "MATCH (n:Note) WHERE n.score > 0.9 RETURN count(n)"),
    Query("group", "average by team", "MATCH (n:Note) RETURN n.team, avg(n.score) ORDER BY n.team"),
    Query("top", "top 10 by score", "MATCH (n:Note) RETURN n.name ORDER BY n.score DESC LIMIT 10"),
    Query(
        "called",
        "the 10 most called",
        "MATCH (:Note)-[:CALLS]->(b) RETURN b.name, count(*) AS c ORDER BY c DESC LIMIT 10",
        has_ties=True,
    ),
    Query(
        "callers",
        "a node's best callers",
        "MATCH (a:Note {name: $name})<-[:CALLS]-(b) RETURN b.name ORDER BY b.score DESC LIMIT 5",
    ),
    Query(
        "reach",
        "count within 3 hops",
        "MATCH (a:Note {name: $name})-[:CALLS*1..3]->(b) RETURN count(DISTINCT b.name)",
    ),
    Query(
        "team",
        "what a team calls",
        "MATCH (a:Note {team: $team})-[:CALLS]->(b) RETURN count(DISTINCT b.name)",
    ),
    Query(
        "prefix", "names by prefix", "MATCH (n:Note) WHERE n.name STARTS WITH $name RETURN n.name"
    ),
    Query(
        "histogram",
        "histogram of scores",
        "MATCH (n:Note) RETURN floor(n.score * 10) AS bin, count(*) ORDER BY bin",
    ),
    Query(
        "within",
        "calls within each team",
        "MATCH (a:Note)-[:CALLS]->(b) WHERE a.team = b.team RETURN a.team, count(*)",
    ),
    Query(
        "uncalled",
        "count the uncalled",
        "MATCH (n:Note) WHERE NOT (n)<-[:CALLS]-() RETURN count(n)",
    ),
    Query(
        "optional",
        "a team's nodes by number of callers",
        "MATCH (a:Note {team: $team}) OPTIONAL MATCH (a)<-[:CALLS]-(b)"
        " WITH a, count(b) AS callers RETURN callers, count(*) ORDER BY callers LIMIT 5",
    ),
    Query(
        "mutual", "count mutual calls", "MATCH (a:Note)-[:CALLS]->(b)-[:CALLS]->(a) RETURN count(*)"
    ),
]

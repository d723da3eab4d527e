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
    # The engine was tuned on these.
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
    Query(
        "deep",
        "a team's reach in two hops",
        "MATCH (a:Note {team: $team})-[:CALLS*1..2]->(b) WHERE b.score > 0.99"
        " RETURN count(DISTINCT b.name)",
    ),
    Query("nodes", "count a label", "MATCH (n:Note) RETURN count(n)"),
    Query("edges", "count an edge type", "MATCH ()-[r:CALLS]->() RETURN count(r)"),
    # These were added afterwards. To keep them a fair sample, do not tune on them.
    Query(
        "range",
        "a narrow range of scores",
        "MATCH (n:Note) WHERE n.score >= 0.5 AND n.score < 0.501 RETURN n.name, n.team",
    ),
    Query(
        "extremes",
        "each team's extremes",
        "MATCH (n:Note) WITH n.team AS team, min(n.score) AS low, max(n.score) AS high"
        " WHERE low < 0.001 RETURN team, high - low AS spread ORDER BY spread DESC",
    ),
    Query(
        "pairs",
        "the teams that call each other most",
        "MATCH (a:Note)-[:CALLS]->(b:Note) WHERE a.score > b.score"
        " RETURN a.team, b.team, count(*) AS c ORDER BY c DESC LIMIT 5",
        has_ties=True,
    ),
    Query(
        "collect",
        "a team's good names, collected",
        "MATCH (n:Note) WHERE n.team = $team AND n.score > 0.8 RETURN size(collect(n.name))",
    ),
    Query(
        "contains",
        "names that contain a text",
        "MATCH (n:Note) WHERE toLower(n.name) CONTAINS '777' RETURN count(*)",
    ),
    Query(
        "page",
        "the tenth page by name",
        "MATCH (n:Note) RETURN n.name, n.score ORDER BY n.name SKIP 180 LIMIT 20",
    ),
    Query(
        "siblings",
        "what calls the same as a node",
        "MATCH (a:Note {name: $name})-[:CALLS]->(b)<-[:CALLS]-(c) WHERE c.name <> a.name"
        " RETURN count(DISTINCT c.team)",
    ),
    Query(
        "bands",
        "count by band of score",
        "MATCH (n:Note) RETURN CASE WHEN n.score < 0.2 THEN 'low' WHEN n.score < 0.8 THEN 'middle'"
        " ELSE 'high' END AS band, count(*) ORDER BY band",
    ),
]

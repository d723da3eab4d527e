"""What to write in place of SQL, and of the parts of Neo4j's Cypher that are not here."""

import re

_SCHEMA = "use CALL db.labels(), db.relationshipTypes() or db.propertyKeys(), or ask for the schema"
_LENGTHS = "give a range of lengths, as in (a)-[:TYPE*1..3]->(b)"
_LOOKED_BACK_CHARS = 40

_SYNTAX = [
    (r"", r"```", "send the query without the code fence"),
    (r"^\s*", r"SELECT\b", "this is Cypher, not SQL: write MATCH (n:Label) RETURN n.key"),
    (r"", r"SHOW\b", _SCHEMA),
    (r"", r"PROFILE\b", "use EXPLAIN to see the plan"),
    (r"", r"LOAD\s+CSV\b", "import the file, or pass its rows as a parameter to UNWIND"),
    (r"", r"USE\b", "leave it out: a query runs on the graph that it is sent to"),
    (r"", r"CYPHER\b|USING\b|NODETACH\b|FINISH\b", "leave it out"),
    (r"", r"IN\s+(\w+\s+){0,2}TRANSACTIONS\b", "leave it out: a query is one atomic change"),
    (r";\s*", r"", "send one statement at a time, or join them with WITH"),
    (r"OPTIONAL\s+", r"CALL\b", "use OPTIONAL MATCH inside CALL { ... }"),
    (r"", r"GROUP\s+BY\b", "leave it out: the items that do not aggregate are the grouping keys"),
    (r"", r"HAVING\b", "write WITH key, count(*) AS n WHERE n > 1"),
    (r"", r"NULLS\b", "sort by `value IS NULL` first, and then by the value"),
    (r"", r"(SKIP|OFFSET)\b", "SKIP comes after the items of WITH or RETURN, and before LIMIT"),
    (r"", r"(ORDER\s+BY|LIMIT)\b", "it follows the items of WITH or RETURN: put WITH * before it"),
    (r"", r"WHERE\b", "it follows MATCH, WITH or YIELD, once: write WITH * WHERE, before RETURN"),
    (r"", r"NOT\s+(IN|CONTAINS|STARTS|ENDS)\b", "NOT comes first, as in NOT x IN list"),
    (r"", r"I?LIKE\b", "use STARTS WITH, ENDS WITH, CONTAINS or =~"),
    (r"", r"BETWEEN\b", "write low <= x <= high"),
    (r"=", r"=", "compare with a single ="),
    (r"\bIN\s*\([^()]*", r",", "a list has square brackets, as in x IN [1, 2]"),
    (r"\bWHEN\b[^()]*", r",", "write CASE WHEN x IN [1, 2] THEN ..."),
    (r"\bWHEN\s*", r"[<>=]", "write CASE WHEN x > 1 THEN ..."),
    (r"\{\s*\w+\s*", r"\}", "a parameter is written $name, and a map {key: value}"),
    (r"\bIS\s+(NOT\s+)?", r"::|TYPED\b", "test with toIntegerOrNull(x) = x and the like"),
    (r"\(\s*\w*\s+", r"IS\b", "write (n:Label)"),
    (r":\s*", r"[!%]", "write WHERE NOT n:Label, or WHERE type(r) <> 'TYPE'"),
    (r":\s*", r"\$", "a label or a type is a name: write WHERE $label IN labels(n)"),
    (r":\s*\w+\s*", r"[|&]", "outside a pattern, write n:A OR n:B, or n:A:B"),
    (r"[->)]\s*", r"\{\s*[\d,]|[+*]\s*\(", _LENGTHS),
    (r"\)\s*", r"\(\s*\(", _LENGTHS),
    (r"", r"SHORTEST\b", "write p = shortestPath((a)-[*]->(b))"),
    (r"\bSHORTEST\s+", r"", "write p = shortestPath((a)-[*]->(b))"),
]
"""What comes before the unexpected text, how that starts, and the hint."""

_NAMES = {
    r"apoc\.meta\.|db\.schema": _SCHEMA,
    r"db\.index\.|db\.idx\.": "use CALL search(text) YIELD node, score",
    r"gds\.|algo\.": "call an algorithm by its own name, as in CALL pagerank() YIELD node, score",
    r"apoc\.": "APOC is not here, so use comprehensions, reduce(), UNWIND and collect(DISTINCT x)",
    r"(filter|extract)$": "write [x IN list WHERE condition | value]",
    r"(now|current_?(date|time|timestamp))$": "use datetime() or date()",
    r"(concat|concat_ws)$": "join strings with +",
    r"(len|char(acter)?_length)$": "use size()",
    r"(ifnull|nvl)$": "use coalesce()",
    r"(nullif|if|iif)$": "use CASE WHEN condition THEN value END",
    r"exists$": "write value IS NOT NULL, or EXISTS { pattern }",
    r"contains$": "write text CONTAINS part, or item IN list",
    r"to_?int$": "use toInteger()",
    r"rels$": "use relationships()",
    r"(point|distance)\b": "there are no points, so keep each coordinate as a number",
}
"""By the start of the name of a function or a procedure."""


def for_syntax(text: str, at: int) -> str | None:
    """`at` is where the parser found something that it did not expect."""
    before = text[max(at - _LOOKED_BACK_CHARS, 0) : at]
    after = text[at : at + _LOOKED_BACK_CHARS]
    for lead, start, hint in _SYNTAX:
        if re.match(start, after, re.I) and re.search(rf"(?:{lead})\Z", before, re.I):
            return hint
    return None


def for_name(name: str) -> str | None:
    return next((hint for start, hint in _NAMES.items() if re.match(start, name, re.I)), None)

"""What to write in place of SQL, and of the parts of Neo4j's Cypher that are not here."""

import re

_SCHEMA = "use CALL db.labels(), db.relationshipTypes() or db.propertyKeys(), or ask for the schema"
LITERAL_LENGTH = "a path's length cannot be a parameter: write the number, as in *1..3 or {1,3}"
_LOOKED_BACK_CHARS = 40

_SYNTAX = [
    (r"", r"```", "send the query without the code fence"),
    (r"^\s*", r"SELECT\b", "this is Cypher, not SQL: write MATCH (n:Label) RETURN n.key"),
    (r"", r"SHOW\b", _SCHEMA),
    (r"^\s*|;\s*", r":\w|BEGIN\b|COMMIT\b", "leave it out: a script is one atomic change"),
    (r"", r"LOAD\s+CSV\b", "import the file, or pass its rows as a parameter to UNWIND"),
    (r"", r"USE\b", "leave it out: a query runs on the graph that it is sent to"),
    (r"", r"ON\s+ERROR\b|REPORT\b", "leave it out: a query is one atomic change"),
    (r"", r"GROUP\s+BY\b", "leave it out: the items that do not aggregate are the grouping keys"),
    (r"", r"HAVING\b", "write WITH key, count(*) AS n WHERE n > 1"),
    (r"", r"NULLS\b", "sort by `value IS NULL` first, and then by the value"),
    (r"", r"WHERE\b", "it follows MATCH, WITH or YIELD, once: write WITH * WHERE, before RETURN"),
    (r"", r"NOT\s+(IN|CONTAINS|STARTS|ENDS)\b", "NOT comes first, as in NOT x IN list"),
    (r"", r"I?LIKE\b", "use STARTS WITH, ENDS WITH, CONTAINS or =~"),
    (r"", r"BETWEEN\b", "write low <= x <= high"),
    (r"=", r"=", "compare with a single ="),
    (r"\bIN\s*\([^()]*", r",", "a list has square brackets, as in x IN [1, 2]"),
    (r"[->)]\s*\{[\d\s,]*|\[[^\]]*\*[^\]]*\$\w+\s*", r"\$|\.\.", LITERAL_LENGTH),
    (r"\{\s*\w+\s*", r"\}", "a parameter is written $name, and a map {key: value}"),
]
"""Each entry has a pattern for the text before the error, one for the text at it, and the hint."""

_NAMES = {
    r"apoc\.meta\.|db\.schema": _SCHEMA,
    r"db\.index\.|db\.idx\.": "use CALL search(text) YIELD node, score",
    r"gds\.|algo\.": "call an algorithm by its own name, as in CALL pagerank() YIELD node, score",
    r"apoc\.": "APOC is not here, so use comprehensions, reduce(), UNWIND and collect(DISTINCT x)",
    r"(filter|extract)$": "write [x IN list WHERE condition | value]",
    r"(now|current_?(date|time|timestamp))$": "use datetime() or date()",
    r"(concat|concat_ws)$": "join strings with +",
    r"len$": "use size()",
    r"(ifnull|nvl)$": "use coalesce()",
    r"(if|iif)$": "use CASE WHEN condition THEN value END",
    r"exists$": "write value IS NOT NULL, or EXISTS { pattern }",
    r"contains$": "write text CONTAINS part, or item IN list",
    r"to_?int$": "use toInteger()",
    r"rels$": "use relationships()",
    r"(point|distance)\b": "there are no points, so keep each coordinate as a number",
}
"""Hints for unknown functions and procedures, by a pattern for the start of the name."""


def for_syntax(text: str, at: int) -> str | None:
    """Returns a hint for a syntax error at the offset `at`, if there is one."""
    before = text[max(at - _LOOKED_BACK_CHARS, 0) : at]
    after = text[at : at + _LOOKED_BACK_CHARS]
    for lead, start, hint in _SYNTAX:
        if re.match(start, after, re.I) and re.search(rf"(?:{lead})\Z", before, re.I):
            return hint
    return None


def for_name(name: str) -> str | None:
    return next((hint for start, hint in _NAMES.items() if re.match(start, name, re.I)), None)

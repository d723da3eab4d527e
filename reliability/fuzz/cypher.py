"""Queries made from the grammar's own rules, and mutated ones. A daemon may refuse them only with
an error that names a cause, and one that it refuses must write nothing."""

from collections import defaultdict
from functools import cache
from random import Random

from lark.grammar import Symbol

from epigraph import EpigraphError
from epigraph.server.features.query.compiler.parser import PARSER
from epigraph.server.features.query.engine.aggregates import AGGREGATES
from epigraph.server.features.query.engine.functions import FUNCTIONS
from epigraph.server.features.query.engine.procedures import PROCEDURES
from tests.support.daemons import Daemon

from .mutation import mutate_text
from .results import Results

_QUERIES_PER_GRAPH = 300
_DEADLINE_SECS = 0.5
_CONTENTS = (
    "UNWIND range(0, 599) AS x CREATE (:A {a: x % 7, b: toString(x % 5), c: x / 4.0})"
    "-[:A {a: x}]->(:B:A {a: [x], b: x % 2 = 0})"
)
_OPENINGS = (
    "MATCH p = (n {c: 1.0})-[r]->(m) WITH *, [1, 'a', null] AS l, {a: 1} AS k",
    "MATCH (n)-[r]->(m)",
    "MATCH (n:A)",
    "UNWIND $l AS n",
)
_NAMES = ("n", "n", "m", "r", "p", "l", "k", "a", "b", "c", "A", "B", "id", "type", "labels")
_VALUES = (
    *("0", "1", "-1", "2.5", "9223372036854775807", "-9223372036854775808", "1e308", "0.0 / 0.0"),
    *("1.0 / 0", "''", "'a'", "'12:30'", "'2020-02-29'", "'day'", "'(a'", "'P1D'", "null", "true"),
    *("[]", "[1, 2.0]", "[[null]]", "{}", "{year: 9999, month: 12}", "{days: 1e18}", "{top: 1}"),
    *("{timezone: 'Asia/Tokyo'}", "date('0001-01-01')", "datetime('9999-12-31T23:59-18:00')"),
    *(
        "time('00:00+02:00')",
        "duration('P1MT1S')",
        "n",
        "n.a",
        "n.b",
        "n.c",
        "$l[0]",
        "$l[1]",
        "$l",
    ),
)
_PARAMETERS = {"l": [b"bytes", {1: 2, "a": None}, 2**64 - 1, {"$date": "x"}, float("nan"), "a"]}
_TERMINALS = {
    "NAME": _NAMES,
    "QUOTED_NAME": ("`a b`", "``", '`"`'),
    "NUMBER": ("0", "1", "2", "0.5", "0x7fffffffffffffff", "1e308"),
    "STRING": ("''", "'a'", '"\\u00e9.*"'),
    "PARAMETER": ("$l",),
    "SUBQUERY": ("EXISTS {", "COUNT {", "COLLECT {"),
    "UNEQUAL": ("<>",),
    "_PATTERN_START": ("(",),
    "_OR": ("|",),
    "DYNAMIC": ("$(", "$any("),
    "TRIM": ("trim(BOTH", "trim(LEADING"),
    "NORMALIZED": ("NORMALIZED", "NFKD NORMALIZED"),
    "SELECTOR": ("ANY", "ALL SHORTEST", "SHORTEST 2", "SHORTEST 2 GROUPS"),
    "TYPE_NAME": ("INTEGER", "ANY", "NULL", "LOCAL TIME"),
    "_LIST_OF": ("LIST<",),
    "NOT_NULL": ("NOT NULL",),
    "_CREATE_CONSTRAINT": ("CREATE CONSTRAINT",),
    "_CREATE_INDEX": ("CREATE INDEX",),
    "_DROP_CONSTRAINT": ("DROP CONSTRAINT",),
    "_DROP_INDEX": ("DROP INDEX",),
    "IF_NOT_EXISTS": ("IF NOT EXISTS",),
    "IF_EXISTS": ("IF EXISTS",),
    "REQUIREMENT": ("IS UNIQUE", "IS KEY", "IS NOT NULL"),
    "SHOW": ("SHOW CONSTRAINTS", "SHOW INDEXES"),
    "_VERSION": ("CYPHER 5",),
    "_PLANNER_HINT": ("USING SCAN n:A",),
    "_IN_TRANSACTIONS": ("IN TRANSACTIONS",),
}


@cache
def _rules() -> dict[str, list[tuple[int, list[Symbol]]]]:
    """Each rule's alternatives, with the least depth in which each can come to an end."""
    depths: dict[str, int] = {}
    rules = defaultdict(list)
    waiting = list(PARSER.rules)
    while waiting:
        known, rest, waiting = dict(depths), waiting, []
        for rule in rest:
            inner = [symbol.name for symbol in rule.expansion if not symbol.is_term]
            if all(name in known for name in inner):
                depth = 1 + max(map(known.__getitem__, inner), default=0)
                depths.setdefault(rule.origin.name, depth)
                rules[rule.origin.name].append((depth, rule.expansion))
            else:
                waiting.append(rule)
    return rules


class QueryFuzzer:
    def __init__(self, daemon: Daemon, random: Random, results: Results) -> None:
        self._random, self._results = random, results
        self._client = daemon.connect_sync()
        self._graph = self._client.graph("global:cypher")

    def close(self) -> None:
        self._client.close()

    def queries(self) -> None:
        graph, results = self._graph, self._results
        if results.inputs["cypher"] % _QUERIES_PER_GRAPH == 0:
            graph.clear()
            graph.query(_CONTENTS)
        text, version = self._query(), graph.version()
        try:
            graph.query(text, _PARAMETERS, deadline=_DEADLINE_SECS)
        except EpigraphError as error:
            if type(error) is EpigraphError:
                results.fault(f"cypher: {error}", text)
            if graph.version() != version:
                results.fault("cypher: a refused query wrote", text)
            results.count("cypher", False)
        else:
            results.count("cypher", True)

    def _query(self) -> str:
        random = self._random
        opening = random.choice(_OPENINGS)
        text = random.choice(
            [
                lambda: self._derive("script", 12),
                lambda: f"{opening} {self._derive('_clause', 12)} RETURN *",
                lambda: f"{opening} RETURN {self._derive('projection', 12)}",
                lambda: f"{opening} WHERE {self._derive('expression', 12)} RETURN count(*)",
                lambda: f"{opening} RETURN {self._call([*FUNCTIONS, *AGGREGATES])} LIMIT 700",
                lambda: f"{opening} RETURN {self._derive('comparison', 9)} AS x ORDER BY x",
                lambda: f"CALL {self._call([it.name for it in PROCEDURES.values()])}",
            ]
        )()
        if random.random() < 0.1:
            text = mutate_text(random, text).encode(errors="replace").decode()
        return text

    def _call(self, names: list[str]) -> str:
        name = self._random.choice(names)
        count = len(FUNCTIONS[name].takes) if name in FUNCTIONS else self._random.randint(0, 2)
        return f"{name}({', '.join(self._random.choices(_VALUES, k=count))})"

    def _derive(self, name: str, depth: int) -> str:
        random = self._random
        if name == "atom" and random.random() < 0.7:
            return (
                self._call([*FUNCTIONS])
                if random.random() < 0.15
                else f"({random.choice(_VALUES)})"
            )
        if name not in _rules():
            return random.choice(_TERMINALS.get(name) or [PARSER.get_terminal(name).pattern.value])
        options = _rules()[name]
        least = min(needed for needed, _ in options)
        fitting = [symbols for needed, symbols in options if needed <= max(depth, least)]
        # Short alternatives are likelier, or a query would grow without end.
        (symbols,) = random.choices(fitting, [len(it) ** -2.5 if it else 1 for it in fitting])
        return " ".join(self._derive(it.name, depth - (len(symbols) > 1) * 2) for it in symbols)

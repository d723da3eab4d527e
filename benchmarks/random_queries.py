"""A random graph and random queries on it, all decided by a seed. Each query has one right answer.

Every relationship is named, and said to differ from the others. Cypher implies the latter, but
FalkorDB does not enforce it, and counts parallel relationships as one unless they are used.
"""

from collections.abc import Iterator
from itertools import combinations
from random import Random
from typing import Any, NamedTuple

LABELS, TYPES = ("A", "B", "C"), ("R", "S")
WORDS = ("ant", "Ant", "bee", "beetle", "cat", "", "dog house", "émile")


class Statement(NamedTuple):
    text: str
    parameters: dict[str, Any] | None = None
    ordered: bool = False


def setup(random: Random, size: int) -> Iterator[Statement]:
    """`k` is unique. Any other property may be missing, and `m` mixes integers with floats."""
    for labels in ("", ":A", ":B", ":C", ":A:B"):
        rows = [
            {
                "k": random.getrandbits(40),
                "i": random.randint(-5, 12),
                "f": random.randint(-40, 40) / 8,
                "m": random.choice([random.randint(0, 3), random.randint(0, 3) + 0.5]),
                "s": random.choice(WORDS),
                "b": random.random() < 0.5,
            }
            for _ in range(size * (4 if labels == ":A" else 1) // 8)
        ]
        rows = [
            {k: v for k, v in row.items() if k == "k" or random.random() < 0.85} for row in rows
        ]
        yield Statement(f"UNWIND $rows AS row CREATE (n{labels}) SET n = row", {"rows": rows})
    for type in TYPES:
        ends = [[random.randrange(size), int(size * random.random() ** 2)] for _ in range(size)]
        ends += [*ends[:20], *(pair[::-1] for pair in ends[:40]), *([i, i] for i in range(10))]
        yield Statement(
            "MATCH (n) WITH n ORDER BY n.k WITH collect(n) AS nodes UNWIND $rows AS row"
            " WITH nodes[row[0]] AS a, nodes[row[1]] AS b, row"
            f" CREATE (a)-[:{type} {{w: row[2]}}]->(b)",
            {"rows": [[*pair, random.randint(0, 5)] for pair in ends]},
        )


class Generator:
    def __init__(self, random: Random) -> None:
        self._random, self._pick = random, random.choice
        self._nodes: list[str] = []
        self._edges: list[str] = []

    def statement(self) -> Statement:
        return self._write() if self._random.random() < 0.08 else self._read()

    def _write(self) -> Statement:
        few = f"MATCH (a) WHERE a.k % 97 = {self._random.randrange(97)}"
        word, offset = self._pick(WORDS) + self._pick("xyz"), self._random.getrandbits(40)
        return Statement(
            few
            + self._pick(
                [
                    f" SET a.i = {self._random.randint(-5, 12)}, a.s = '{word}'",
                    f" REMOVE a.{self._pick('ifs')}",
                    f" SET a:{self._pick(LABELS)}",
                    f" REMOVE a:{self._pick(LABELS)}",
                    " AND a.i = 3 DETACH DELETE a",
                    " MATCH (a)-[r:R]->() DELETE r",
                    " MATCH (a)-[r:S]->() SET r.w = r.w + 1",
                    f" CREATE (a)-[:R {{w: 1}}]->(:A {{k: a.k + {offset}, i: 1}})",
                ]
            )
        )

    def _read(self) -> Statement:
        chance, hops = self._random.random, self._pick([0, 0, 1, 1, 1, 2])
        self._nodes, self._edges = ["a", "b", "c"][: hops + 1], ["r", "q"][:hops]
        text = f"MATCH {self._node('a')}"
        for edge, node in zip(self._edges, self._nodes[1:], strict=True):
            text += self._edge(edge) + self._node(node)
        conditions = [f"{edge}.w >= 0" for edge in self._edges]
        conditions += [f"{one} <> {other}" for one, other in combinations(self._edges, 2)]
        conditions += [self._condition(2) for _ in range(self._pick([0, 1, 1, 2]))]
        if chance() < 0.15:
            conditions.append(f"{self._pick(['', 'NOT '])}(a){self._edge('')}({self._label()})")
        text += f" WHERE {' AND '.join(conditions)}" if conditions else ""
        if hops < 2 and chance() < 0.25:
            self._nodes.append("o")
            text += f" OPTIONAL MATCH (a){self._edge('e')}{self._node('o')} WHERE e.w >= 0"
        elif not hops and chance() < 0.2:
            self._nodes.append("o")
            text += (
                f" MATCH (a)-[:{self._pick(TYPES)}*{self._pick('01')}..2]->(o) WITH DISTINCT a, o"
            )
        return self._projection(text)

    def _projection(self, text: str) -> Statement:
        chance = self._random.random
        items = [self._value() for _ in range(self._pick([0, 1, 1, 2]))]
        if groups := not items or chance() < 0.5:
            items += [self._aggregate() for _ in range(self._pick([1, 1, 2]))]
        names = [f"c{number}" for number in range(len(items))]
        text += " RETURN " + ("DISTINCT " if not groups and chance() < 0.4 else "")
        text += ", ".join(f"{item} AS {name}" for item, name in zip(items, names, strict=True))
        if chance() < 0.5:
            return Statement(text)
        self._random.shuffle(names)
        text += " ORDER BY " + ", ".join(name + self._pick(["", " DESC"]) for name in names)
        return Statement(
            text + self._pick(["", " LIMIT 7", " SKIP 3 LIMIT 20", " SKIP 2"]), None, True
        )

    def _label(self) -> str:
        return self._pick(["", "", ":A", ":A", f":{self._pick(LABELS)}"])

    def _node(self, name: str) -> str:
        properties = self._pick([""] * 9 + [" {i: 3}", " {s: 'bee'}", " {b: true}"])
        return f"({name}{self._label()}{properties})"

    def _edge(self, name: str) -> str:
        return self._pick(["-[{}]->", "-[{}]->", "<-[{}]-"]).format(
            name + self._pick(["", ":R", ":S"])
        )

    def _property(self, keys: str) -> str:
        return f"{self._pick(self._nodes)}.{self._pick(keys)}"

    def _number(self, depth: int) -> str:
        choices = [self._property("iif"), self._property("ifm"), *(f"{it}.w" for it in self._edges)]
        if depth and self._random.random() < 0.5:
            inner, other = self._number(depth - 1), self._pick([self._number(0), "2", "0.5"])
            choices = [
                f"({inner} {self._pick('+-*')} {other})",
                f"({inner} / {self._pick(['2', '4.0', '-2'])})",
                f"({self._property('i')} % 3)",
                f"{self._pick(['abs', 'toFloat'])}({inner})",
                f"toInteger(abs({inner}))",  # FalkorDB rounds a negative one down, not towards 0
                f"coalesce({inner}, -1)",
                f"size(replace({self._property('s')}, 'é', 'e'))",
                f"CASE WHEN {self._number(0)} > 1 THEN {inner} ELSE {other} END",
            ]
        return self._pick(choices)

    def _string(self) -> str:
        text = self._property("s")
        return self._pick([text, text, f"toLower({text})", f"left({text}, 1)", f"({text} + '!')"])

    def _condition(self, depth: int) -> str:
        if depth and self._random.random() < 0.4:
            one, other = self._condition(depth - 1), self._condition(depth - 1)
            return self._pick([f"({one} OR {other})", f"({one} AND {other})", f"(NOT {one})"])
        comparison = self._pick(["=", "<>", "<", "<=", ">", ">="])
        test = self._pick(["STARTS WITH", "ENDS WITH", "CONTAINS", comparison])
        return "({})".format(
            self._pick(
                [
                    f"{self._number(1)} {comparison} {self._random.randint(-2, 6)}",
                    f"{self._number(1)} {comparison} {self._number(0)}",
                    f"{self._string()} {test} '{self._pick(['a', 'bee', 't', 'e'])}'",
                    f"{self._property('s')} {comparison} {self._property('s')}",
                    f"{self._property('ifsb')} IS {self._pick(['', 'NOT '])}NULL",
                    f"{self._property('i')} IN [1, 2, 3, 5, 8]",
                    f"{self._property('s')} IN ['ant', 'cat']",
                    self._property("b"),
                ]
            )
        )

    def _value(self) -> str:
        types = [f"type({edge})" for edge in self._edges]
        return self._pick([self._number(1), self._string(), self._property("sbk"), *types])

    def _aggregate(self) -> str:
        counted = self._pick([self._value(), *self._nodes])
        return self._pick(
            [
                "count(*)",
                f"count({self._pick(['', 'DISTINCT '])}{counted})",
                f"{self._pick(['sum', 'min', 'max'])}({self._number(1)})",
                f"{self._pick(['min', 'max'])}({self._string()})",
                f"avg({self._property('i')})",
                f"size(collect({self._value()}))",
            ]
        )


def statements(seed: int, count: int, size: int = 1200) -> list[Statement]:
    """Those that make the graph, and then `count` more."""
    random = Random(seed)
    generator = Generator(random)
    return [*setup(random, size), *(generator.statement() for _ in range(count))]


def comparable(statement: Statement, rows: list[list[Any]]) -> list[str]:
    """Numbers are compared by value, to nine digits: the order of a sum may differ."""
    shown = [
        repr([f"{it + 0.0:.9g}" if type(it) in (int, float) and it < 1e9 else it for it in row])
        for row in rows
    ]
    return shown if statement.ordered else sorted(shown)

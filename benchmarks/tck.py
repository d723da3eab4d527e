"""Run the openCypher Technology Compatibility Kit against a real daemon.

    python benchmarks/tck.py FOLDER [--only TEXT] [--verbose]

FOLDER holds `.feature` files at any depth, and the kit's `graphs`. Each row of an outline is a
scenario. One passes only if its columns, rows, order and side effects are as the kit says, or
its error has the kit's kind, detail and phase. The last line is {"scenarios": N, "passed": M}.
"""

import argparse
import json
import re
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime, time
from functools import partial
from pathlib import Path
from typing import Any

from gherkin.parser import Parser
from gherkin.pickles.compiler import Compiler
from lark import Lark, Transformer, v_args

import epigraph
from epigraph.shared.labels import FURTHER_LABELS, without_labels

if not __package__:
    sys.path[0] = str(Path(__file__).resolve().parent.parent)

from benchmarks.daemons import EpigraphDaemon

PROCEDURE = re.compile(r"there exists a procedure ([\w.]+)\((.*)\) :: \((.*)\) ?:")
ERROR = re.compile(r"an? (\w+) should be raised at (compile time|runtime|any time): (\S+)")

VALUES = r"""
?value: NUMBER -> number | STRING -> string | WORD -> word | list | map | node | edge | path
list: "[" (value ("," value)*)? "]"
map: "{" (entry ("," entry)*)? "}"
entry: NAME ":" value
node: "(" (":" NAME)* [map] ")"
edge: "[" ":" NAME [map] "]"
path: "<" node (step node)* ">"
step: "-" edge "->" -> forward | "<-" edge "-" -> backward
WORD: "null" | "true" | "false" | "NaN" | "Inf" | "-Inf"
NUMBER: /-?\d*\.?\d+([eE][+-]?\d+)?/
STRING: /'(\\.|[^'\\])*'/s
NAME: /\w+|`[^`]*`/
%ignore /\s+/
"""
ESCAPES = {"'": "'", '"': '"', "\\": "\\", "n": "\n", "r": "\r", "t": "\t"}
WORDS = {"null": None, "true": True, "false": False}


class Failure(Exception):
    pass


@dataclass
class Element:
    """A node, a relationship or a path, as the kit writes it."""

    kind: str
    names: frozenset[str]
    content: Any


@v_args(inline=True)
class Values(Transformer[Any, Any]):
    def number(self, text: str) -> int | float:
        return int(text) if text.lstrip("-").isdigit() else float(text)

    def string(self, text: str) -> str:
        return re.sub(r"\\(.)", lambda it: ESCAPES.get(it[1], it[0]), text[1:-1])

    def word(self, text: str) -> object:
        return WORDS[text] if text in WORDS else float(text)

    def list(self, *items: object) -> object:
        return [*items]

    def map(self, *entries: tuple[str, object]) -> object:
        return dict(entries)

    def entry(self, key: str, value: object) -> object:
        return key.strip("`"), value

    def node(self, *parts: Any) -> Element:
        return Element("node", frozenset(map(str, parts[:-1])), parts[-1] or {})

    def edge(self, type: str, properties: object) -> Element:
        return Element("edge", frozenset([str(type)]), properties or {})

    def path(self, *parts: object) -> Element:
        return Element("path", frozenset(), dict(enumerate(parts)))

    def forward(self, edge: Element) -> object:
        return {"forward": edge}

    def backward(self, edge: Element) -> object:
        return {"backward": edge}


parse_value = Lark(VALUES, start="value", parser="lalr", transformer=Values()).parse


def time_text(value: date | time) -> str:
    """As the kit writes a time: with no zeros that it can do without."""
    text = value.isoformat().replace("+00:00", "Z", not getattr(value, "utcoffset", int)())
    text = re.sub(r"(^|T)(\d\d:\d\d):00(?!\.)", r"\1\2", re.sub(r"(\.\d{3})000", r"\1", text))
    zone = getattr(getattr(value, "tzinfo", None), "key", None)
    return f"{text}[{zone}]" if zone else text


def as_element(value: Any) -> Any:
    """What the client gave, in the kit's terms."""
    if isinstance(value, epigraph.Path):
        parts: list[object] = [value.nodes[0]]
        for before, edge, node in zip(value.nodes, value.edges, value.nodes[1:], strict=False):
            way = {(before.id, node.id): "forward"}.get((edge.source, edge.target), "backward")
            if {edge.source, edge.target} != {before.id, node.id}:
                raise Failure(f"{edge} does not join the nodes beside it")
            parts += [{way: edge}, node]
        return Element("path", frozenset(), dict(enumerate(parts)))
    if isinstance(value, epigraph.Node | epigraph.Edge):
        properties = value.properties
        names = [properties["type"]] if "type" in properties else []
        if isinstance(value, epigraph.Node):
            names += properties.get(FURTHER_LABELS, properties.get("labels", []))
        ordinary = without_labels(dict(properties), isinstance(value, epigraph.Node))
        shown = {key: it for key, it in ordinary.items() if it is not None}
        return Element(type(value).__name__.lower(), frozenset(names), untagged(shown))
    return time_text(value) if isinstance(value, date | time | datetime) else value


def untagged(stored: Any) -> Any:
    """A stored time is a map such as {"$date": "2020-01-01"}, and the kit shows its text."""
    if isinstance(stored, dict):
        is_time = len(stored) == 1 and str(*stored).startswith("$")
        return str(*stored.values()) if is_time else {k: untagged(v) for k, v in stored.items()}
    return [*map(untagged, stored)] if isinstance(stored, list) else stored


def canonical(value: Any, ordered_lists: bool = True) -> str:
    """Text that is the same only for the same value: 1, 1.0 and true all differ."""
    inner, value = partial(canonical, ordered_lists=ordered_lists), as_element(value)
    if isinstance(value, Element):
        return f"{value.kind}{sorted(value.names)}{inner(value.content)}"
    if isinstance(value, list):
        return f"[{', '.join(map(inner, value) if ordered_lists else sorted(map(inner, value)))}]"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key!r}: {inner(value[key])}" for key in sorted(value)) + "}"
    return repr(value + 0.0 if isinstance(value, float) else value)


def state(graph: Any) -> dict[str, set[object]]:
    """What side effects are counted in. It is read with the plain API, not with the engine."""
    nodes = {node.id: as_element(node) for node in graph.iter_nodes()}
    edges = {
        (edge.source, edge.target, edge.properties.get("type"), edge.key): as_element(edge)
        for edge in graph.iter_edges()
    }
    return {
        "nodes": {*nodes},
        "relationships": {*edges},
        "labels": {label for node in nodes.values() for label in node.names},
        "properties": {
            (owner, key, canonical(value))
            for owner, element in [*nodes.items(), *edges.items()]
            for key, value in element.content.items()
        },
    }


def table_of(step: dict[str, Any]) -> list[list[str]]:
    rows = step.get("argument", {}).get("dataTable", {}).get("rows", [])
    return [[cell["value"] for cell in row["cells"]] for row in rows]


class Scenario:
    def __init__(self, file: Path, number: int, pickle: dict[str, Any]) -> None:
        self.file, self.title = file, f"{file.stem} {pickle['name']}"
        self.name = f"tck{number}"
        self.steps: list[dict[str, Any]] = pickle["steps"]

    def procedures(self) -> Iterator[dict[str, Any]]:
        """Each gets the scenario's name in front of its own, as one daemon serves them all."""
        for step in self.steps:
            if found := PROCEDURE.fullmatch(step["text"]):
                inputs, outputs = (dict(re.findall(r"(\w+) :: (\w+)", found[i])) for i in (2, 3))
                rows = [[*map(parse_value, row)] for row in table_of(step)[1:]]
                name = f"{self.name}.{found[1]}"
                yield {"name": name, "inputs": inputs, "outputs": outputs, "rows": rows}

    def run(self, graph: Any) -> None:
        self._graph, self._parameters = graph, {}
        checks = 0
        for step in self.steps:
            text, table = step["text"], table_of(step)
            body = step.get("argument", {}).get("docString", {}).get("content", "")
            if named := re.fullmatch(r"the (\S+) graph", text):
                graph.query(self._script(named[1]))
            elif text.endswith("having executed:"):
                graph.query(body)
            elif text in ("parameters are:", "parameter values are:"):
                self._parameters = {name: parse_value(value) for name, value in table}
            elif text.startswith("executing "):
                self._execute(body or text.partition(":")[2])
            elif text.startswith("the result should be"):
                self._check_rows(text, table)
                checks += 1
            elif error := ERROR.fullmatch(text):
                self._check_error(*error.groups())
                checks += 1
            elif text.startswith(("no side effects", "the side effects should be")):
                self._check_effects({name: int(count) for name, count in table})
            elif text not in ("an empty graph", "any graph") and not PROCEDURE.fullmatch(text):
                raise Failure(f"unknown step: {text}")
        if not checks:
            raise Failure("it checks neither a result nor an error")

    def _script(self, name: str) -> str:
        for folder in self.file.parents:
            if (script := folder / "graphs" / name / f"{name}.cypher").exists():
                return script.read_text()
        raise Failure(f"no folder above it has graphs/{name}")

    def _execute(self, query: str) -> None:
        for procedure in self.procedures():
            query = query.replace(procedure["name"].partition(".")[2], procedure["name"])
        self.query, self._before = query, state(self._graph)
        self._outcome = self._attempt(query)

    def _attempt(self, query: str) -> Any:
        try:
            return self._graph.query(query, self._parameters)
        except epigraph.EpigraphError as error:
            return error

    def _check_rows(self, step: str, table: list[list[str]]) -> None:
        if isinstance(rows := self._outcome, Exception):
            raise Failure(str(rows))
        if table and rows.columns != table[0]:
            raise Failure(f"the columns are {rows.columns}, not {table[0]}")
        form = partial(canonical, ordered_lists="ignoring element order" not in step)
        found = [[*map(form, row.values())] for row in rows]
        expected = [[form(parse_value(cell)) for cell in row] for row in table[1:]]
        if found != expected if "in order" in step else sorted(found) != sorted(expected):
            raise Failure(f"the rows are {found}, not {expected}")

    def _check_error(self, kind: str, phase: str, detail: str) -> None:
        expected = f"{kind} (" if detail == "*" else f"{kind} ({detail})"
        if not (isinstance(self._outcome, Exception) and str(self._outcome).startswith(expected)):
            raise Failure(f"expected {kind} ({detail}), and got {self._outcome}")
        compiles = not isinstance(self._attempt(f"EXPLAIN {self.query}"), Exception)
        if phase == ("compile time" if compiles else "runtime"):
            raise Failure(f"{self._outcome} was not raised at {phase}")
        self._check_effects({})

    def _check_effects(self, expected: dict[str, int]) -> None:
        found: Counter[str] = Counter()
        for name, after in state(self._graph).items():
            found[f"+{name}"] = len(after - self._before[name])
            found[f"-{name}"] = len(self._before[name] - after)
        if +found != +Counter(expected):
            raise Failure(f"the side effects are {dict(+found)}, not {expected}")


def read_scenarios(folder: Path) -> list[Scenario]:
    scenarios: list[Scenario] = []
    for file in sorted(folder.resolve().rglob("*.feature")):
        document: Any = {**Parser().parse(file.read_text("utf-8-sig")), "uri": file.name}
        for pickle in Compiler().compile(document):
            scenarios.append(Scenario(file, len(scenarios), dict(pickle)))
    return scenarios


class DaemonWithProcedures(EpigraphDaemon):
    """The kit has procedures of its own, which give rows from a table."""

    def __init__(self, folder: Path, procedures: list[dict[str, Any]]) -> None:
        super().__init__(folder, environment={"GRAPH_SERVICE_EMBEDDING_MODEL": "none"})
        self._file = folder / "procedures.json"
        self._file.write_text(json.dumps(procedures))

    def command(self) -> Sequence[str | Path]:
        launcher = Path(__file__).with_name("tck_daemon.py")
        return [sys.executable, "-P", launcher, self._file, *super().command()[3:]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", default="", help="run the scenarios whose title has this text")
    parser.add_argument("--verbose", action="store_true", help="show each failing query")
    arguments = parser.parse_args()
    scenarios = [it for it in read_scenarios(arguments.folder) if arguments.only in it.title]
    if not scenarios:
        parser.error(f"{arguments.folder} has no such scenarios")
    run: Counter[str] = Counter()
    passed: Counter[str] = Counter()
    procedures = [each for scenario in scenarios for each in scenario.procedures()]
    with (
        tempfile.TemporaryDirectory() as folder,
        DaemonWithProcedures(Path(folder), procedures) as daemon,
        epigraph.connect_sync(
            endpoints=[daemon.endpoint], secret=daemon.secret, autostart=False
        ) as client,
    ):
        for scenario in scenarios:
            share = "temporal" if scenario.file.stem.startswith("Temporal") else "outside temporal"
            run[share] += 1
            try:
                scenario.run(client.graph(f"global:{scenario.name}"))
                passed[share] += 1
            except Exception as failure:  # one that cannot even be read has failed too
                print(f"FAILED {scenario.title}: {failure!s:.400}")
                if arguments.verbose:
                    print("   ", *getattr(scenario, "query", "").split())
        if "Traceback" in (log := daemon.log.read_text()):
            print(log, file=sys.stderr)
    for share, count in run.items():
        print(f"{share}: {passed[share]} of {count} ({passed[share] / count:.2%})")
    print(json.dumps({"scenarios": run.total(), "passed": passed.total()}))


if __name__ == "__main__":
    main()

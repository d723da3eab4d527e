"""Arguments for anything that describes them in JSON Schema, aimed at one of the private graphs."""

import re
from collections.abc import Iterator
from random import Random
from typing import Any

from .private_data import Canaries

Schema = dict[str, Any]

_GRAPH_FIELD = re.compile(r"graphs?|channel(_id)?|(pattern_)?graph_name|node_graph")
_ALWAYS_GIVEN = re.compile(r"graph|text|query|wait|seconds|waitSeconds|request|id")
_TYPES = {"string": str, "integer": int, "number": int, "array": list, "object": dict}


class ArgumentMaker:
    """With no `random`, it gives the fewest and likeliest values.

    With no `graph`, it leaves out each graph that it can, so that the route's default scope is
    tried. Where one is required, it gives the last of `private.graphs`.
    """

    def __init__(
        self, private: Canaries, graph: str | None, random: Random | None, route: str = ""
    ) -> None:
        self.graph = graph or private.graphs[-1]
        self._named, self._private, self._random, self._route = graph, private, random, route

    def at(self, route: str) -> "ArgumentMaker":
        return ArgumentMaker(self._private, self._named, self._random, route)

    def gives(self, name: str) -> bool:
        """Whether to give an optional argument. One with no known value never is."""
        if self._named is None and _GRAPH_FIELD.fullmatch(name):
            return False
        if _ALWAYS_GIVEN.fullmatch(name) or self._route_words(name):
            return True
        known = _GRAPH_FIELD.fullmatch(name) or self._words(name)
        return bool(known and self._random and self._random.random() < 0.5)

    def choose(self, choices: list[Any]) -> Any:
        return self._random.choice(choices) if self._random else choices[0]

    def word(self, name: str, kind: type = object) -> Any:
        if _GRAPH_FIELD.fullmatch(name) and not self._route_words(name):
            return self.graph if issubclass(str, kind) else None
        words = [word for word in self._words(name) if isinstance(word, kind)]
        return self.choose(words) if words else None

    def fill(self, schema: Schema, root: Schema, name: str = "") -> Any:
        if "$ref" in schema:
            target = root
            for step in schema["$ref"].split("/")[1:]:
                target = target[step]
            return self.fill(target, root, name)
        if options := schema.get("anyOf") or schema.get("oneOf"):
            return self.fill(
                self.choose([o for o in options if o.get("type") != "null"]), root, name
            )
        if "enum" in schema or "const" in schema:
            return self.choose(schema.get("enum") or [schema["const"]])
        if "properties" in schema:
            if given := self._route_words(name):
                return self.choose(given)
            return {
                key: self.fill(field, root, key)
                for key, field in schema["properties"].items()
                if key in schema.get("required", ()) or self.gives(key)
            }
        kind = schema.get("type", "object")
        if kind == "boolean":
            return name != "wait" and self.choose([False, True])
        word = self.word(name, _TYPES[kind])
        match kind:
            case "integer" | "number":
                number = max(1 if word is None else word, schema.get("minimum", 0))
                return min(number, schema.get("maximum", number))
            case "array" if word is not None:
                return word
            case "array":
                items = schema.get("prefixItems") or [schema.get("items") or {}]
                return [self.fill(item, root, name) for item in items]
            case "string" if schema.get("format") == "date-time":
                return "2100-01-01T00:00:00Z"
            case "string":
                return word or ("gA==" if "contentEncoding" in schema else "a")
        return word or {}

    def _words(self, name: str) -> list[Any]:
        return self._route_words(name) or _matching(self._private.words, name)

    def _route_words(self, name: str) -> list[Any]:
        return _matching(self._private.route_words, f"{self._route}:{name}")


def _matching(table: dict[str, list[Any]], name: str) -> list[Any]:
    return next((words for key, words in table.items() if re.fullmatch(key, name)), [])


def makers(private: Canaries, random: Random, variants: int) -> Iterator[ArgumentMaker]:
    graphs = [None, *private.graphs]
    for graph in graphs:
        yield ArgumentMaker(private, graph, None)
    for _ in range(variants):
        yield ArgumentMaker(private, random.choice(graphs), random)

"""Works out whether a package differs from another by a patch, a minor or a major step.

A change is a patch or a minor one only if a rule here says so. Any other change is major.
References are followed, so a definition is judged wherever it is used. For example, a new enum
value usually lets a field accept more, but under `not`, `if` or `oneOf` it may let it accept less.
"""

import json
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple, get_args

from ...shared.errors import NotFound
from .package import EXAMPLES, GENERATED, MANIFEST, ORDER, REGISTRY, SCHEMAS, Json, Package, part
from .validation import Schemas

Step = Literal["patch", "minor", "major"]
STEPS: tuple[Step, ...] = get_args(Step)

_NOTES = {"title", "description", "$comment", "examples", "deprecated", "note", "notes"}
_UNORDERED = {"type", "required", "enum"}
_SINGLE = {"items", "additionalProperties", "propertyNames", "then", "else"}
_SINGLE_TESTS = {"not", "if", "contains", "unevaluatedItems", "unevaluatedProperties"}
_LISTS = {"allOf", "anyOf", "oneOf", "prefixItems"}
_MAPS = {"patternProperties", "dependentSchemas"}


class Change(NamedTuple):
    step: Step
    location: str
    what: str


class _Pair(NamedTuple):
    old: Any
    new: Any
    old_file: str
    new_file: str
    location: str
    exact: bool = False
    """Whether accepting more here could make the contract accept less."""

    def inner(self, old: Any, new: Any, step: object, exact: bool = False) -> "_Pair":
        return self._replace(
            old=old, new=new, location=f"{self.location}/{step}", exact=self.exact or exact
        )


def step_for(changes: list[Change]) -> Step:
    return max((change.step for change in changes), key=STEPS.index, default="patch")


def compare(old: Package, new: Package) -> list[Change]:
    """Returns the changes between two packages, with the largest step first."""
    for package in (old, new):
        package.require(path for path in package.unreadable if not _is_derived(path))
    changes = [*_Definitions(old, new).changes(), *_tables(old, new)]
    explained = {change.location.partition("#")[0] for change in changes}
    for path in sorted(old.files.keys() | new.files.keys()):
        if old.files.get(path) != new.files.get(path) and path not in explained:
            changes.append(_file_change(path, old, new))
    return sorted(set(changes), key=lambda change: (-STEPS.index(change.step), change))


def _is_derived(path: str) -> bool:
    return path.startswith((EXAMPLES, GENERATED)) or path.endswith(".md")


def _file_change(path: str, old: Package, new: Package) -> Change:
    if _is_derived(path) or path.startswith((SCHEMAS, MANIFEST, REGISTRY)):
        return Change("patch", path, "differs, and no validation result does")
    if path not in old.files:
        return Change("minor", path, "was added")
    if path in new.documents and _text(old.documents.get(path)) == _text(new.documents[path]):
        return Change("patch", path, "is laid out differently")
    return Change("major", path, "was changed or removed")


def _tables(old: Package, new: Package) -> Iterator[Change]:
    if old.manifest.get("package") != new.manifest.get("package"):
        yield Change("major", f"{MANIFEST}#/package", "was changed")
    yield from _entries(f"{MANIFEST}#/contracts", old.contracts, new.contracts)
    yield from _entries(f"{REGISTRY}#/primitives", old.primitives, new.primitives)
    owners = (part(package.manifest, "ownership", dict) for package in (old, new))
    before, after = (
        {
            f"{concept}/{field}": entry.get("owner")
            for concept, entry in ownership.items()
            for field in part(entry, "fields", list)
            if not concept.startswith("_")
        }
        for ownership in owners
    )
    yield from _entries(f"{MANIFEST}#/ownership", before, after)


def _entries(location: str, old: Json, new: Json) -> Iterator[Change]:
    for key in old.keys() | new.keys():
        if key not in old:
            yield Change("minor", f"{location}/{key}", "was added")
        elif key not in new:
            yield Change("major", f"{location}/{key}", "was removed")
        elif _text(_without_notes(old[key])) != _text(_without_notes(new[key])):
            yield Change("major", f"{location}/{key}", "was changed")


class _Definitions:
    def __init__(self, old: Package, new: Package) -> None:
        self._old, self._new = Schemas(old), Schemas(new)
        self._contracts = old.contracts
        self._followed: set[tuple[int, int, bool]] = set()
        self._waiting: list[_Pair] = []

    def changes(self) -> Iterator[Change]:
        for path, before in self._old.files.items():
            old, new = self._old.definitions(path), self._new.definitions(path)
            if path in self._new.files:
                tops = (_without(each, "$defs", "$id") for each in (before, self._new.files[path]))
                self._waiting.append(_Pair(next(tops), next(tops), path, path, f"{path}#"))
            for name in old:
                location = f"{path}#/$defs/{name}"
                if name in new:
                    self._waiting.append(_Pair(old[name], new[name], path, path, location))
                elif self._contracts.get(name) == path:
                    yield Change("major", location, "was removed")
        while self._waiting:
            yield from self._compare(self._waiting.pop())

    def _compare(self, pair: _Pair) -> Iterator[Change]:
        old, new = _normal(pair.old), _normal(pair.new)
        if not (isinstance(old, dict) and isinstance(new, dict)):
            if _text(old) != _text(new):
                yield Change("major", pair.location, "was changed")
            return
        if "$ref" in old or "$ref" in new:
            yield from self._follow(pair, old, new)
            return
        yield from self._fields(pair, old, new)
        for keyword in (old.keys() | new.keys()) - {"properties"}:
            if keyword in old and keyword in new:
                yield from self._keyword(pair, keyword, old[keyword], new[keyword])
            else:
                what = "was removed" if keyword in old else "was added"
                yield Change("major", f"{pair.location}/{keyword}", what)

    def _follow(self, pair: _Pair, old: Json, new: Json) -> Iterator[Change]:
        if "$ref" in old and "$ref" in new:  # compare the keywords beside the references
            self._waiting.append(
                pair._replace(old=_without(old, "$ref"), new=_without(new, "$ref"))
            )
        elif len(old if "$ref" in old else new) > 1:
            yield Change("major", f"{pair.location}/$ref", "was added or removed")
            return
        try:
            if "$ref" in old:
                file, target = self._old.resolve(pair.old_file, str(old["$ref"]))
                pair = pair._replace(old=target, old_file=file)
            if "$ref" in new:
                file, target = self._new.resolve(pair.new_file, str(new["$ref"]))
                pair = pair._replace(new=target, new_file=file)
        except NotFound as error:
            yield Change("major", pair.location, str(error))
            return
        if old.get("$ref") == new.get("$ref"):
            pair = pair._replace(location=f"{pair.new_file}#{str(new['$ref']).partition('#')[2]}")
        if (key := (id(pair.old), id(pair.new), pair.exact)) not in self._followed:
            self._followed.add(key)
            self._waiting.append(pair)

    def _fields(self, pair: _Pair, old: Json, new: Json) -> Iterator[Change]:
        before, after = part(old, "properties", dict), part(new, "properties", dict)
        # An open object used to accept any value under this name, so declaring it narrows the
        # object.
        was_closed = old.get("additionalProperties") is False and "patternProperties" not in old
        for name in before.keys() | after.keys():
            step = f"properties/{name}"
            if name in before and name in after:
                self._waiting.append(pair.inner(before[name], after[name], step))
            elif name in before:
                yield Change("major", f"{pair.location}/{step}", "was removed")
            elif was_closed and not pair.exact and name not in part(new, "required", list):
                yield Change("minor", f"{pair.location}/{step}", "is a new optional field")
            else:
                yield Change(
                    "major", f"{pair.location}/{step}", "is new, and may refuse a document"
                )

    def _keyword(self, pair: _Pair, keyword: str, old: Any, new: Any) -> Iterator[Change]:
        location, lists = (
            f"{pair.location}/{keyword}",
            isinstance(old, list) and isinstance(new, list),
        )
        if keyword in _SINGLE | _SINGLE_TESTS:
            self._waiting.append(pair.inner(old, new, keyword, keyword in _SINGLE_TESTS))
        elif keyword in _LISTS and lists and len(old) == len(new):
            if keyword != "prefixItems" and sorted(map(_text, old)) == sorted(map(_text, new)):
                old = new
            exact = keyword == "oneOf" and sum(each != {"type": "null"} for each in new) > 1
            for index, (before, after) in enumerate(zip(old, new, strict=True)):
                self._waiting.append(pair.inner(before, after, f"{keyword}/{index}", exact))
        elif keyword in _MAPS and isinstance(old, dict) and _keys(old) == _keys(new):
            self._waiting += (pair.inner(old[key], new[key], f"{keyword}/{key}") for key in old)
        elif keyword in _UNORDERED | (_LISTS - {"prefixItems"}) and lists:
            lost, gained = _less(old, new), _less(new, old)
            if lost:
                yield Change("major", location, f"lost {lost}")
            if gained:
                widens = keyword == "enum" and not pair.exact
                yield Change("minor" if widens else "major", location, f"gained {gained}")
        elif keyword == ORDER and lists:
            if new[: len(old)] != old:
                yield Change("major", location, "has fields in other positions")
        elif _text(old) != _text(new):
            yield Change("major", location, f"was {_text(old)[:80]}, and is {_text(new)[:80]}")


def _normal(schema: Any) -> Any:
    """Returns a schema in a normal form, so that equivalent schemas compare equal."""
    if not isinstance(schema, dict):
        return {} if schema is True else schema
    normal = _without(schema, *_NOTES, "$defs")
    if "const" in normal and "enum" not in normal:
        normal["enum"] = [normal.pop("const")]
    if isinstance(normal.get("type"), str):
        normal["type"] = [normal["type"]]
    if "$ref" not in normal:
        normal.setdefault("required", [])
    return normal


def _without(members: Any, *keys: str) -> Any:
    if not isinstance(members, dict):
        return members
    return {key: value for key, value in members.items() if key not in keys}


def _without_notes(entry: Any) -> Any:
    return _without(entry, *_NOTES)


def _keys(members: Any) -> set[str] | None:
    return set(members) if isinstance(members, dict) else None


def _less(values: list[Any], others: list[Any]) -> str:
    return ", ".join(sorted({*map(_text, values)} - {*map(_text, others)}))


def _text(value: Any) -> str:
    """Returns a value as JSON text for comparing, as Python would take 1 and true to be equal."""
    return json.dumps(value, sort_keys=True)

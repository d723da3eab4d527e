"""Validating documents against a package's schemas. References are never fetched."""

import re
from collections.abc import Iterator
from contextvars import ContextVar
from difflib import get_close_matches
from functools import cache
from typing import Any
from urllib.parse import quote

from jsonschema import Draft202012Validator, FormatChecker, ValidationError, validators
from referencing import Registry, Resource
from referencing.exceptions import Unresolvable
from referencing.jsonschema import DRAFT202012

from ...shared.errors import InvalidRequest, LimitExceeded, NotFound
from .budget import OverBudget, cpu_budget
from .package import MANIFEST, SCHEMAS, Fault, Json, Package, part

DIALECT = "https://json-schema.org/draft/2020-12/schema"

MAX_MESSAGE_CHARS = 240  # the library's messages quote whole values
MAX_REFERENCE_DEPTH = 64  # well before Python's own limit, which the library does not survive
CHECK_SECS = 2.0  # the time allowed for any document; a large one gets more
CHECK_SECS_PER_CHAR = 0.0005  # many times what our slowest schema takes

_HOME = "file:///"  # stands for the package's folder, whatever its schemas' `$id`s say
_FORMATS = FormatChecker()
_depth = ContextVar("depth", default=0)
# What the library raises on a malformed reference, or one through a malformed schema.
_UNUSABLE = (Unresolvable, TypeError, AttributeError, ValueError)


@cache
def _compile(pattern: str) -> re.Pattern[str]:
    r"""Compiles a pattern by JSON Schema's rules: `$` matches only at the very end, and `\d` is
    ASCII.
    """
    tokens = r"\\.|\[(?:\\.|[^\]\\])*\]|\$"
    return re.compile(re.sub(tokens, lambda m: r"\Z" if m[0] == "$" else m[0], pattern), re.ASCII)


def _pattern(_: Any, pattern: str, value: Any, schema: Json) -> Iterator[ValidationError]:
    if isinstance(value, str) and not _compile(pattern).search(value):
        yield ValidationError(f"{value!r} does not match {pattern!r}")


def _matching_fields(validator: Any, rules: Json, value: Any, _: Json) -> Iterator[ValidationError]:
    for pattern, rule in rules.items() if isinstance(value, dict) else ():
        for key in filter(_compile(pattern).search, value):
            yield from validator.descend(value[key], rule, path=key, schema_path=pattern)


def _other_fields(validator: Any, rule: Any, value: Any, schema: Json) -> Iterator[ValidationError]:
    """Checks `additionalProperties`, with a separate error at the path of each unknown field."""
    named, patterns = schema.get("properties", {}), schema.get("patternProperties", {})
    for key in value if isinstance(value, dict) else ():
        if key in named or any(_compile(pattern).search(key) for pattern in patterns):
            continue
        if rule is False:
            yield ValidationError("unknown field", path=[key])
        else:
            yield from validator.descend(value[key], rule, path=key)


def _reference(*arguments: Any) -> list[ValidationError]:
    if _depth.get() == MAX_REFERENCE_DEPTH:
        raise RecursionError
    token = _depth.set(_depth.get() + 1)
    try:
        return list(Draft202012Validator.VALIDATORS["$ref"](*arguments) or ())
    finally:
        _depth.reset(token)


@_FORMATS.checks("date-time")
def _is_time(value: object) -> bool:
    """Checks the `date-time` format. The library's own check wrongly allows a final newline."""
    return Draft202012Validator.FORMAT_CHECKER.conforms(value, "date-time") and not (
        isinstance(value, str) and value.endswith("\n")
    )


_KEYWORDS = {
    "pattern": _pattern,
    "patternProperties": _matching_fields,
    "additionalProperties": _other_fields,
    "$ref": _reference,
}
_Validator = validators.extend(Draft202012Validator, _KEYWORDS)  # type: ignore[no-untyped-call]


def check(schema: Json, document: Any, registry: Registry[Any] | None = None) -> list[Fault]:
    """Returns a document's faults. The location of each is the JSON path of the bad field."""
    validator = _Validator(schema, registry=registry or Registry(), format_checker=_FORMATS)
    errors = validator.iter_errors(document)
    return list(dict.fromkeys(fault for error in errors for fault in _explain(error)))


class Schemas:
    def __init__(self, package: Package) -> None:
        self._package = package
        self.files = package.matching(SCHEMAS + "*")
        self._base = part(package.manifest, "schema_base", str)
        # `$id` is removed, so that a wrong one is reported once and does not also break every
        # reference.
        self._registry: Registry[Any] = Registry().with_resources(
            (base + path.removeprefix(SCHEMAS), _resource(schema))
            for path, schema in self.files.items()
            for base in (self._base, _HOME + SCHEMAS)
            if isinstance(schema, dict)
        )

    def definitions(self, path: str) -> Json:
        definitions: Json = part(self.files.get(path), "$defs", dict)
        return definitions

    def find(self, name: str) -> str:
        """Returns the file of the contract with this name, or else of the one definition."""
        self._package.require([MANIFEST])
        if path := self._package.contracts.get(name):
            self._package.require([path])
            return path
        paths = [path for path in self.files if name in self.definitions(path)]
        if len(paths) == 1:
            return paths[0]
        close = get_close_matches(name, self._package.contracts, n=1)
        hint = f"did you mean {close[0]}?" if close else f"see {MANIFEST}"
        raise NotFound(f"the package has no contract {name[:80]!r}: {hint}")

    def resolve(self, path: str, reference: str) -> tuple[str, Any]:
        """Returns the file and the schema that a reference in the file `path` leads to."""
        try:
            target = self._registry.resolver(_HOME + path).lookup(reference).contents
        except _UNUSABLE:
            target = None
        if not isinstance(target, dict | bool):
            raise NotFound(f"the reference {reference[:200]!r} leads to no schema in the package")
        file = reference.partition("#")[0].rpartition("/")[2]
        return SCHEMAS + file if file else path, target

    def faults(self, name: str, document: Any) -> list[Fault]:
        return self.faults_at(self.find(name), ["$defs", name], document)

    def faults_at(self, path: str, steps: list[str], document: Any) -> list[Fault]:
        """Returns a document's faults against the schema at `steps` within the file `path`.

        Raises `InvalidRequest` if the schema is unusable, and `LimitExceeded` if it takes too long.
        """
        pointer = "".join("/" + step.replace("~", "~0").replace("/", "~1") for step in steps)
        schema = {"$ref": f"{_HOME}{path}#{quote(pointer)}"}
        seconds = CHECK_SECS + CHECK_SECS_PER_CHAR * len(repr(document))
        try:
            with cpu_budget(seconds):
                return check(schema, document, self._registry)
        except OverBudget:
            raise LimitExceeded(
                f"{path}#{pointer} is past the limit of {seconds:.1f} seconds for this document:"
                " look for a pattern that backtracks, or references that fan out"
            ) from None
        except RecursionError:
            raise LimitExceeded(
                f"the references of {path}#{pointer} go round in a circle,"
                f" or past the limit of {MAX_REFERENCE_DEPTH} in a row"
            ) from None
        except Unresolvable as error:
            cause = f"the reference {error.ref!r} leads nowhere"
        except Exception as error:  # the library promises nothing for a schema that is not valid
            cause = f"it is not a valid schema ({error!r:.80})"
        raise InvalidRequest(f"cannot apply {path}#{pointer}: {cause}")


def _resource(schema: Json) -> Resource[Any]:
    return DRAFT202012.create_resource({k: v for k, v in schema.items() if k != "$id"})


def _explain(error: ValidationError) -> Iterator[Fault]:
    if meant := _meant_alternative(error):
        for inner in meant:
            yield from _explain(inner)
        return
    location, schema, value = error.json_path, error.schema, error.instance
    assert isinstance(schema, dict | bool)
    if error.validator == "required":
        missing = (key for key in part(schema, "required", list) if key not in value)  # type: ignore[operator]
        yield from (Fault(f"{location}.{key}", "missing field") for key in missing)
    elif len(message := error.message) > MAX_MESSAGE_CHARS:
        half = MAX_MESSAGE_CHARS // 2
        yield Fault(location, f"{message[:half]} ... {message[-half:]}")
    else:
        yield Fault(location, message)


def _meant_alternative(error: ValidationError) -> list[ValidationError]:
    """Returns the errors of the one alternative of a union whose type and tag match the value."""
    branches: dict[str | int, list[ValidationError]] = {}
    for inner in error.context or ():
        branches.setdefault(inner.relative_schema_path[0], []).append(inner)
    fitting = [errors for errors in branches.values() if not any(map(_rules_out, errors))]
    return fitting[0] if len(fitting) == 1 else []


def _rules_out(error: ValidationError) -> bool:
    is_tag = error.validator == "const" or len(part(error.schema, "enum", list)) == 1
    depth = len(error.relative_path)
    return (depth == 0 and error.validator == "type") or (depth == 1 and is_tag)

"""Finds every fault in a contract package, ours or another project's.

Each fault is reported once, at its source. Checks that depend on the faulty part are skipped.
"""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from jsonschema import Draft202012Validator
from referencing.jsonschema import DRAFT202012

from ...shared.errors import InvalidRequest, LimitExceeded, NotFound
from . import layout
from .package import (
    EXAMPLES,
    INVALID,
    MANIFEST,
    NORMATIVE,
    REGISTRY,
    SCHEMAS,
    VALID,
    Fault,
    Json,
    Package,
    hash_of,
    part,
)
from .validation import DIALECT, Schemas, check

_GOOD_EXTENSION_KEY = "x-a_0.b-c"
_BAD_EXTENSION_KEYS = ("note", "x-", "X-note", "x-Note", "x-a b", "ax-note")


def verify(package: Package) -> list[Fault]:
    schemas = Schemas(package)
    faults = [
        *(Fault(path, reason) for path, reason in package.unreadable.items()),
        *_manifest(package),
        *_hashes(package),
        *(fault for path in schemas.files for fault in _schema_file(package, schemas, path)),
        *_contracts(package, schemas),
        *_examples(package, schemas),
        *_registry(package, schemas),
        *_ownership(package, schemas),
        *_vendor_names(package),
    ]
    return list(dict.fromkeys(faults))


def _shape(package: Package, path: str, schema: Json) -> Iterator[Fault]:
    for fault in check(schema, package.documents[path]) if path in package.documents else ():
        yield Fault(path, f"{fault.location}: {fault.problem}")


def _repeats(location: str, entries: list[Any], key: str) -> Iterator[Fault]:
    for value, count in Counter(part(entry, key, str) for entry in entries).items():
        if value and count > 1:
            yield Fault(location, f"the {key} {value} is listed {count} times")


def _manifest(package: Package) -> Iterator[Fault]:
    yield from _shape(package, MANIFEST, layout.MANIFEST)
    yield from _repeats(MANIFEST, part(package.manifest, "contracts", list), "def")
    version = part(package.manifest, "package_version", str)
    axis = part(package.manifest.get("version_axes"), "abi_package", str)
    if version and axis and version != axis:
        yield Fault(MANIFEST, f"the abi_package axis is {axis}, and package_version is {version}")


def _hashes(package: Package) -> Iterator[Fault]:
    listed = package.manifest.get("files")
    if not isinstance(listed, dict):
        return
    # A package may leave its examples out, but not just some of them.
    hashed = (*NORMATIVE, EXAMPLES) if any(p.startswith(EXAMPLES) for p in listed) else NORMATIVE
    for path, content in package.files.items():
        if path not in listed:
            if path.startswith(hashed):
                yield Fault(path, "the manifest has no hash for it")
        elif re.fullmatch(layout.HASH, str(listed[path])) and listed[path] != hash_of(content):
            yield Fault(path, f"its hash is {hash_of(content)}, unlike the manifest's")


def _schema_file(package: Package, schemas: Schemas, path: str) -> Iterator[Fault]:
    schema, base = schemas.files[path], part(package.manifest, "schema_base", str)
    if not isinstance(schema, dict):
        yield Fault(path, "it is not a JSON object")
        return
    yield from _shape(package, path, dict(Draft202012Validator.META_SCHEMA))
    if part(schema, "$schema", str).removesuffix("#") != DIALECT:
        yield Fault(path, f"its $schema is not {DIALECT}")
    if base and schema.get("$id") != (id := base + path.removeprefix(SCHEMAS)):
        yield Fault(path, f"its $id is not {id}")
    for reference in _references(schema):
        if re.match(r"[A-Za-z][\w+.-]*:|/", reference):
            yield Fault(path, f"the reference {reference[:200]!r} is not relative")
        elif SCHEMAS + reference.partition("#")[0] not in package.unreadable:
            try:
                schemas.resolve(path, reference)
            except NotFound as error:
                yield Fault(path, str(error))
    for name, definition in schemas.definitions(path).items():
        if isinstance(definition, dict) and (
            "properties" in definition
            or (package.contracts.get(name) == path and definition.get("type") == "object")
        ):
            problems = _named_object(schemas, path, name, definition)
            yield from (Fault(f"{path}#/$defs/{name}", problem) for problem in problems)


def _references(schema: Json) -> Iterator[str]:
    """Yields a schema's references. It skips examples, constants and fields named `$ref`."""
    waiting = [schema]
    while waiting:
        if isinstance(schema := waiting.pop(), dict):
            yield from filter(None, (part(schema, key, str) for key in ("$ref", "$dynamicRef")))
            for keyword, value in schema.items():
                with suppress(TypeError, AttributeError):  # the metaschema reports it
                    waiting += DRAFT202012.subresources_of({keyword: value})


def _named_object(schemas: Schemas, path: str, name: str, definition: Json) -> Iterator[str]:
    if definition.get("additionalProperties", definition.get("unevaluatedProperties")) is not False:
        yield "the object is not closed: additionalProperties must be false"
    if "extensions" not in part(definition, "properties", dict):
        yield "the object has no `extensions` field"
        return
    steps = ["$defs", name, "properties", "extensions"]
    with suppress(InvalidRequest, LimitExceeded):
        if schemas.faults_at(path, steps, {_GOOD_EXTENSION_KEY: "text"}):
            yield f"its `extensions` refuses the key {_GOOD_EXTENSION_KEY!r}"
        for key in _BAD_EXTENSION_KEYS:
            if not schemas.faults_at(path, steps, {key: "text"}):
                yield f"its `extensions` accepts the key {key!r}"
                break


def _contracts(package: Package, schemas: Schemas) -> Iterator[Fault]:
    for name, path in package.contracts.items():
        if path not in package.unreadable and name not in schemas.definitions(path):
            yield Fault(MANIFEST, f"the contract {name} is not defined in {path}")


def _examples(package: Package, schemas: Schemas) -> Iterator[Fault]:
    if not package.contracts:
        return
    for folder, kind in ((VALID, "valid"), (INVALID, "invalid")):
        if folder in package.unreadable:
            continue
        paths = sorted(p for p in {*package.files, *package.unreadable} if p.startswith(folder))
        names = {path: path.removeprefix(folder).partition(".")[0] for path in paths}
        for name in sorted(package.contracts.keys() - names.values()):
            yield Fault(folder, f"{name} has no {kind} example")
        for path, name in names.items():
            if path in package.documents:
                yield from (Fault(path, each) for each in _example(package, schemas, path, name))


def _example(package: Package, schemas: Schemas, path: str, name: str) -> Iterator[str]:
    if name not in package.contracts:
        yield f"the manifest has no contract {name}"
    elif name in schemas.definitions(package.contracts[name]):
        try:
            faults = schemas.faults(name, package.documents[path])
        except InvalidRequest:  # the schema's own fault is reported
            return
        except LimitExceeded as error:
            yield str(error)
            return
        if path.startswith(VALID):
            yield from (f"it is not valid: {fault.location}: {fault.problem}" for fault in faults)
        elif not faults:
            yield f"it is an invalid example, and {name} accepts it"


def _registry(package: Package, schemas: Schemas) -> Iterator[Fault]:
    yield from _shape(package, REGISTRY, layout.REGISTRY)
    registry = part(package.documents, REGISTRY, dict)
    primitives, count = registry.get("primitives"), registry.get("count")
    if not isinstance(primitives, list):
        return
    if isinstance(count, int) and count != len(primitives):
        yield Fault(REGISTRY, f"its count is {count}, and it lists {len(primitives)} primitives")
    yield from _repeats(REGISTRY, primitives, "id")
    yield from _repeats(REGISTRY, primitives, "alias")
    defined = {name for path in schemas.files for name in schemas.definitions(path)}
    if not any(path.startswith(SCHEMAS) for path in package.unreadable):
        for id, primitive in package.primitives.items():
            for name in {part(primitive, "request", str), part(primitive, "result", str)}:
                if name and name not in defined and name not in package.contracts:
                    yield Fault(REGISTRY, f"{id} names {name}, which no schema defines")


def _ownership(package: Package, schemas: Schemas) -> Iterator[Fault]:
    concepts: dict[tuple[str, str], str] = {}
    for concept, entry in part(package.manifest, "ownership", dict).items():
        if concept.startswith("_") or not (owner := part(entry, "owner", str)):
            continue
        location = f"{MANIFEST}#/ownership/{concept}"
        if package.contracts and owner not in package.contracts:
            yield Fault(location, f"its owner {owner} is not a contract")
        definition = schemas.definitions(package.contracts.get(owner, "")).get(owner)
        for field in map(str, part(entry, "fields", list)):
            if definition and field not in part(definition, "properties", dict):
                yield Fault(location, f"{owner} has no field {field}")
            if (owner, field) in concepts:
                yield Fault(location, f"{owner}.{field} is owned by {concepts[owner, field]} too")
            concepts.setdefault((owner, field), concept)


def _vendor_names(package: Package) -> Iterator[Fault]:
    for path, content in package.files.items():
        text = f"{path} {content.decode(errors='replace')}"
        for name in sorted({name.lower() for name in layout.VENDOR_NAMES.findall(text)}):
            yield Fault(path, f"it has the vendor or model name {name!r}")

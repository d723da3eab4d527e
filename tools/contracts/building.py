"""Builds Epigraph's own contract package, as files in memory."""

import json
from typing import Any

from epigraph.apps.contracts.examples import invalid_variants, valid_example
from epigraph.apps.contracts.package import (
    INVALID,
    MANIFEST,
    REGISTRY,
    VALID,
    Json,
    Package,
    hash_of,
    part,
)
from epigraph.apps.contracts.validation import Schemas
from epigraph.shared.contracts.table import OPERATIONS
from epigraph.shared.errors import InvalidRequest
from epigraph.shared.version import PROTOCOL_VERSION

from . import rules
from .catalogue import catalogue, result_of
from .schemas import CONTRACT_VERSION, file_of, name_in, schema_files

_LINE_CHARS = 140  # JSON that fits in this many characters stays on one line


def build(version: str) -> dict[str, bytes]:
    """Returns the files of the schemas, the registry and the examples."""
    files = {path: dump(schema) for path, schema in schema_files(_base(version)).items()}
    schemas = Schemas(Package(files))
    files[REGISTRY] = dump(_registry())
    for entry in catalogue().values():
        if entry.struct:
            files |= _examples(schemas, name_in(entry), entry.struct)
    return files


def with_manifest(
    files: dict[str, bytes], version: str, status: str, earlier: Package
) -> dict[str, bytes]:
    """Returns the files with the package's manifest added.

    A contract's `schema_version` is the version of the package that last changed its definition.
    """
    new, old = Schemas(Package(files)), Schemas(earlier)
    versions = {
        entry["def"]: entry["schema_version"] for entry in part(earlier.manifest, "contracts", list)
    }

    def describe(name: str, family: str) -> Json:
        path = new.find(name)
        same = name in versions and old.definitions(path).get(name) == new.definitions(path)[name]
        return {
            "file": file_of(family),
            "def": name,
            "contract_version": CONTRACT_VERSION,
            "schema_version": versions[name] if same else version,
        }

    entries = catalogue()
    manifest = {
        "package": "epigraph-contracts",
        "package_version": version,
        "status": status,
        "version_axes": {
            "doc": f"Epigraph contracts {version.rpartition('.')[0]}",
            "abi_package": version,
            "runtime": f"protocol {PROTOCOL_VERSION}",
            "per_contract": "schema_version: the package's version when its definition changed",
        },
        "schema_base": _base(version),
        "contracts": [
            describe(name_in(entry), entry.family) for entry in entries.values() if entry.struct
        ],
        "ownership": {"_note": rules.OWNERSHIP_NOTE}
        | {
            concept: {"owner": name_in(entries[owner]), "fields": fields}
            for concept, (owner, fields) in rules.OWNERSHIP.items()
        },
        "files": {path: hash_of(files[path]) for path in sorted(files)},
    }
    return files | {MANIFEST: dump(manifest)}


def dump(document: Any) -> bytes:
    return f"{_lay_out(document, '')}\n".encode()


def _lay_out(value: Any, indent: str) -> str:
    line, deeper = json.dumps(value), indent + "  "
    if len(indent + line) <= _LINE_CHARS or not isinstance(value, dict | list):
        return line
    if isinstance(value, list):
        items = [_lay_out(item, deeper) for item in value]
    else:
        items = [f"{json.dumps(key)}: {_lay_out(item, deeper)}" for key, item in value.items()]
    return f"{line[0]}\n{deeper}" + f",\n{deeper}".join(items) + f"\n{indent}{line[-1]}"


def _base(version: str) -> str:
    return f"https://epigraph.invalid/contracts/{version}/"  # an identifier, which is never fetched


def _registry() -> Json:
    primitives = [
        {
            "id": name,
            "alias": name.upper().replace(".", "_"),
            "class": rules.classes_of(operation),
            "request": name_in(catalogue()[operation]),
            "result": name_in(result_of(operation)),
            "access": operation.access.name.lower(),
            "writes": operation.writes,
        }
        for name, operation in OPERATIONS.items()
    ]
    return {"count": len(primitives), "class_legend": rules.CLASS_LEGEND, "primitives": primitives}


def _examples(schemas: Schemas, name: str, struct: type) -> dict[str, bytes]:
    valid = valid_example(schemas, name)
    for fault in schemas.faults(name, valid):
        raise InvalidRequest(
            f"the example of {name} needs a value for {fault.location} ({fault.problem}):"
            " add one to _VALUES in apps/contracts/examples.py"
        )
    reason, first = next(invalid_variants(schemas.definitions(schemas.find(name))[name], valid))
    invalid = {reason: first} | {
        rule.breach: valid | rule.example for rule in rules.RULES.get(struct, ())
    }
    return {f"{VALID}{name}.json": dump(valid)} | {
        f"{INVALID}{name}.{reason}.json": dump(document) for reason, document in invalid.items()
    }

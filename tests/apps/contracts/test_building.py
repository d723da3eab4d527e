"""The published package is the one that the code calls for, and it keeps the rules."""

import json
import re
from functools import cache

import pytest

from epigraph.apps.contracts.package import GENERATED, INVALID, MANIFEST, VALID, Package, own_folder
from epigraph.apps.contracts.validation import check
from epigraph.shared.errors import Conflict
from tools.contracts import building, regeneration
from tools.contracts.catalogue import catalogue
from tools.contracts.regeneration import stale, successor, write
from tools.contracts.rules import RULES
from tools.contracts.schemas import name_in

build_once = cache(building.build)

REASONS = {
    "unknown_field": "unknown field",
    "unknown_enum_value": "is not one of",
    "out_of_range": "minimum",
    "too_short": "non-empty|too short",
    "bad_time": "is not a 'date-time'",
}


@pytest.fixture(autouse=True)
def _build_each_version_once(monkeypatch):
    monkeypatch.setattr(regeneration, "build", lambda version: dict(build_once(version)))


@pytest.fixture
def generate(package):
    """The types as published. tools/contracts/check.py runs their generators."""
    return lambda *_: {
        p: content for p, content in package.files.items() if p.startswith(GENERATED)
    }


def test_the_package_is_current(package, generate):
    assert stale(own_folder(), successor(package, generate)) == [], (
        "run `python -m tools.contracts`"
    )


def test_every_operation_is_classed(package):
    assert all(primitive["class"] for primitive in package.primitives.values())


def test_each_invalid_example_fails_for_the_reason_in_its_name(package, schemas):
    for path, document in package.matching(INVALID + "*").items():
        name, reason, _ = path.removeprefix(INVALID).split(".")
        (fault,) = schemas.faults(name, document)
        clauses = schemas.definitions(schemas.find(name))[name].get("allOf", [])
        broken = [clause["title"] for clause in clauses if check(clause, document)]
        assert broken == [f"no {reason}"] or re.search(REASONS[reason], fault.problem), path


def test_a_models_answer_is_no_decision(package, schemas):
    answer = package.documents[f"{VALID}ClassificationV1.json"]
    for name in (name_in(catalogue()[decision]) for decision in RULES):
        valid = package.documents[f"{VALID}{name}.json"]
        assert schemas.faults(name, answer)
        assert schemas.faults(name, valid | {"producer": "model"})


def frozen_with(package, edit):
    """As the package would be, had it been frozen before the code changed."""
    files = dict(package.files)
    files[MANIFEST] = files[MANIFEST].replace(b'"DRAFT"', b'"FROZEN"')
    schema = json.loads(files["schemas/common.schema.json"])
    edit(schema["$defs"]["NodeV1"])
    return Package(files | {"schemas/common.schema.json": building.dump(schema)})


@pytest.mark.parametrize(
    ("step", "edit"),
    [
        ("patch", lambda node: node.update(description="Earlier words.")),
        ("minor", lambda node: node["properties"].pop("version")),
        ("major", lambda node: node["properties"].update(colour={})),
    ],
)
def test_a_frozen_package_changes_only_by_the_step_that_is_due(package, generate, step, edit):
    with pytest.raises(Conflict, match=f"this is a {step} change"):
        successor(frozen_with(package, edit), generate)


def test_a_version_step_is_taken_if_it_is_large_enough(package, generate, tmp_path):
    major, minor, _ = map(int, package.manifest["package_version"].split("."))
    version = f"{major}.{minor + 1}.0"
    with pytest.raises(Conflict, match=f"--version {major + 1}.0.0"):
        successor(frozen_with(package, lambda node: node["required"].pop()), generate, version)
    earlier = frozen_with(package, lambda node: node["properties"].pop("version"))
    write(tmp_path, successor(earlier, generate, version, freeze=True))
    manifest = Package.load(tmp_path).manifest
    assert (manifest["package_version"], manifest["status"]) == (version, "FROZEN")
    changed = [each["def"] for each in manifest["contracts"] if each["schema_version"] == version]
    assert changed == ["NodeV1"]
    assert Package(successor(earlier, generate, version)).manifest["status"] == "DRAFT"


def test_a_major_step_renames_no_contract(package, generate):
    major = int(package.manifest["package_version"].partition(".")[0])
    earlier = frozen_with(package, lambda node: node["required"].pop())
    stepped = Package(successor(earlier, generate, f"{major + 1}.0.0"))
    assert stepped.contracts == package.contracts

import pytest

from epigraph.apps.contracts.differences import compare, step_for
from epigraph.apps.contracts.package import Package


def fields(package):
    return package.job["properties"]


def rename_helper(package):
    package.shared["Key"] = package.shared.pop("Id")
    fields(package)["id"] = {"$ref": "shared.schema.json#/$defs/Key"}


def add_contract(package):
    package.manifest["contracts"].append({"file": "shared.schema.json", "def": "PartV1"})


def add_required_field(package):
    fields(package)["cost"] = {}
    package.job["required"].append("cost")


CHANGES = {
    "patch": {
        "nothing": lambda p: None,
        "description": lambda p: p.job.update(description="A job."),
        "order of required": lambda p: p.job["required"].reverse(),
        "order of an enum": lambda p: p.shared["State"]["enum"].reverse(),
        "order of a union": lambda p: fields(p)["parts"]["anyOf"].reverse(),
        "example": lambda p: p.example.update(id="8"),
        "inlined helper": lambda p: fields(p).update(id=p.shared["Id"]),
        "renamed helper": rename_helper,
        "note": lambda p: p.primitives[0].update(note="Reads the log."),
    },
    "minor": {
        "optional field": lambda p: fields(p).update(cost={"type": "number"}),
        "field named as a note": lambda p: fields(p).update(description={"type": "string"}),
        "optional field of a part": lambda p: p.shared["PartV1"]["properties"].update(cost={}),
        "enum value": lambda p: p.shared["State"]["enum"].append("lost"),
        "contract": add_contract,
        "primitive": lambda p: p.primitives.append({"id": "a.b", "alias": "B", "class": None}),
    },
    "major": {
        "required field": add_required_field,
        "field made optional": lambda p: p.job["required"].pop(),
        "removed field": lambda p: fields(p).pop("state"),
        "field of an open object": lambda p: fields(p)["inline"]["properties"].update(
            cost={"type": "number"}
        ),
        "removed enum value": lambda p: p.shared["State"]["enum"].pop(),
        "wider type": lambda p: p.shared["Id"].update(type=["string", "null"]),
        "pattern": lambda p: p.shared["Id"].update(pattern="^\\d*$"),
        "format": lambda p: fields(p)["at"].pop("format"),
        "opened object": lambda p: p.job.update(additionalProperties=True),
        "other reference": lambda p: fields(p).update(id=fields(p)["state"]),
        "broken reference": lambda p: p.shared.pop("Id"),
        "unknown keyword": lambda p: p.job.update(futureKeyword=1),
        "removed contract": lambda p: p.manifest["contracts"].clear(),
        "removed primitive": lambda p: p.primitives.pop(),
        "data": lambda p: p.documents["data/limits.json"].update(jobs=4),
    },
}


def step_between(old, new):
    return step_for(compare(Package.load(old.save()), Package.load(new.save())))


@pytest.mark.parametrize(("step", "name"), [(s, name) for s in CHANGES for name in CHANGES[s]])
def test_a_change_has_its_step(original, foreign, step, name):
    CHANGES[step][name](foreign)
    assert step_between(original, foreign) == step


@pytest.mark.parametrize("keyword", ["not", "if", "oneOf"])
def test_an_enum_value_is_major_where_it_can_refuse_a_document(original, foreign, keyword):
    test = {"properties": {"id": {"$ref": "shared.schema.json#/$defs/State"}}}
    for package in (original, foreign):
        package.job[keyword] = [test, {"required": ["at"]}] if keyword == "oneOf" else test
    CHANGES["minor"]["enum value"](foreign)
    assert step_between(original, foreign) == "major"


@pytest.mark.parametrize(
    ("order", "step"), [(["id", "at", "cost"], "minor"), (["id", "cost", "at"], "major")]
)
def test_a_field_that_travels_by_position_may_only_come_last(original, foreign, order, step):
    original.job["x-order"], foreign.job["x-order"] = ["id", "at"], order
    CHANGES["minor"]["optional field"](foreign)
    assert step_between(original, foreign) == step


def test_the_command_gives_the_step_and_then_its_reasons(contracts, original, foreign):
    CHANGES["minor"]["enum value"](foreign)
    assert contracts("diff", original.save(), foreign.save()).output.splitlines() == [
        "minor",
        '  schemas/shared.schema.json#/$defs/State/enum gained "lost"',
    ]
    (foreign.folder / "MANIFEST.json").unlink()
    assert "MANIFEST.json" in str(contracts("diff", original.folder, foreign.folder).exception)

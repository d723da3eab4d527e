import json
import os
import socket

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from epigraph.apps.contracts import validation
from epigraph.apps.contracts.differences import compare
from epigraph.apps.contracts.package import Package
from epigraph.apps.contracts.verification import verify

JOB = "schemas/job.schema.json"
VALID = "conformance/examples/valid/JobV1.json"
INVALID = "conformance/examples/invalid/JobV1.no_id.json"


def put(members, key, value):
    members[key] = value


def owning(owner, field):
    return lambda p: put(p.manifest["ownership"], "more", {"owner": owner, "fields": [field]})


def referring(to):
    return lambda p: put(p.job["properties"], "id", {"$ref": to})


BREAKAGES = {
    "unlike the manifest's": lambda p: put(p.hashes, JOB, "sha256:" + "0" * 64),
    "does not match '^sha256": lambda p: put(p.hashes, JOB, "A" * 64),
    "no hash for it": lambda p: put(p.hashes, JOB, None),
    "it is missing": lambda p: put(p.hashes, "data/gone.json", "sha256:" + "0" * 64),
    "leads outside": lambda p: put(p.hashes, "../secret", "sha256:" + "0" * 64),
    "$.status: missing": lambda p: p.manifest.pop("status"),
    "abi_package axis": lambda p: put(p.manifest, "package_version", "1.1.0"),
    "listed 2 times": lambda p: p.manifest["contracts"].append(p.manifest["contracts"][0]),
    "JobV1 is not defined": lambda p: p.definitions.clear(),
    "its $id is not": lambda p: put(p.documents[JOB], "$id", "https://other.example/job"),
    "its $schema is not": lambda p: p.documents[JOB].pop("$schema"),
    "is not JSON": lambda p: put(p.documents, "schemas/shared.schema.json", b"{"),
    "given twice": lambda p: put(p.documents, VALID, b'{"id": "7", "id": "8"}'),
    "nested past": lambda p: put(p.documents, VALID, b"[" * 100_000),
    "80 levels": lambda p: put(p.example, "inline", json.loads("[" * 80 + "]" * 80)),
    "'strung' is not": lambda p: put(p.shared["Id"], "type", "strung"),
    "is not a 'regex'": lambda p: put(p.shared["Id"], "pattern", "("),
    "leads to no schema": referring("shared.schema.json#/$defs/Lost"),
    "is not relative": referring("https://schemas.example/1.0.0/other.schema.json"),
    "go round in a circle": lambda p: (
        put(p.shared, "State", {"$ref": "#/$defs/State"}) or put(p.example, "state", "open")
    ),
    "not closed": lambda p: p.shared["PartV1"].pop("additionalProperties"),
    "no `extensions`": lambda p: p.job["properties"].pop("extensions"),
    "accepts the key 'note'": lambda p: put(p.job["properties"], "extensions", {}),
    "no valid example": lambda p: p.documents.pop(VALID),
    "no invalid example": lambda p: p.documents.pop(INVALID),
    "$.at: '2030-02-30T": lambda p: put(p.example, "at", "2030-02-30T12:00:00Z"),
    "JobV1 accepts it": lambda p: put(p.documents, INVALID, p.example),
    "no contract TaskV1": lambda p: put(p.documents, VALID.replace("Job", "Task"), {}),
    "count is 3": lambda p: put(p.registry, "count", 3),
    "id ver.lint is listed": lambda p: put(p.primitives[0], "id", "ver.lint"),
    "alias: 'log'": lambda p: put(p.primitives[0], "alias", "log"),
    "class[0]: 'X'": lambda p: put(p.primitives[0], "class", ["X"]),
    "owned by work too": owning("JobV1", "state"),
    "has no field colour": owning("JobV1", "colour"),
    "TaskV1 is not a contract": owning("TaskV1", "state"),
    "name 'gpt'": lambda p: put(p.job, "description", "Made by GPT-4."),
    "name 'openai'": lambda p: put(p.documents, "data/limits.json", {"useOpenAIKey": 1}),
}


def problems(folder):
    return [problem for _, problem in verify(Package.load(folder))]


def test_our_package_and_anothers_have_no_fault(contracts, foreign):
    for folder in ([], [foreign.save()]):
        assert contracts("verify", *folder).output.startswith("Found nothing wrong")


@pytest.mark.parametrize("words", BREAKAGES)
def test_a_breakage_is_reported_once_and_nothing_is_fetched(foreign, words, monkeypatch):
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_: pytest.fail("it went to the network"))
    BREAKAGES[words](foreign)
    (problem,) = problems(foreign.save())
    assert words in problem


def test_every_fault_is_reported_in_one_run(contracts, foreign):
    chosen = ["no hash for it", "not closed", "JobV1 accepts it", "count is 3", "name 'gpt'"]
    for words in chosen:
        BREAKAGES[words](foreign)
    result = contracts("verify", "--json", foreign.save())
    faults = json.loads(result.output)["faults"]
    assert result.exit_code == 1
    assert [sum(words in fault["problem"] for fault in faults) for words in chosen] == [1] * 5


@pytest.mark.parametrize(
    "definitions",
    [
        {"State": {"pattern": "^(a+)+$"}},
        {
            f"State{'_' * n}": {"allOf": [{"$ref": f"#/$defs/State_{'_' * n}"}] * 2}
            for n in range(40)
        }
        | {f"State{'_' * 40}": {}},
    ],
    ids=["backtracking", "fanning out"],
)
def test_a_schema_that_would_take_for_ever_is_a_fault(foreign, definitions, monkeypatch):
    monkeypatch.setattr(validation, "CHECK_SECS", 0.3)
    foreign.shared |= definitions
    foreign.example["state"] = "a" * 60 + "!"
    (problem,) = problems(foreign.save())
    assert "seconds for this document" in problem


def test_links_out_of_the_folder_and_pipes_are_not_read(foreign, tmp_path):
    folder, outside = foreign.save(), tmp_path / "outside.json"
    outside.write_text('"claude"')
    (folder / "data" / "link.json").symlink_to(outside)
    os.mkfifo(folder / "data" / "pipe.json")
    assert problems(folder) == ["it leads outside the package", "it is not a file"]


def test_an_empty_folder_and_a_missing_one(contracts, tmp_path):
    assert "MANIFEST.json: it is missing" in contracts("verify", tmp_path).output
    assert "is not a folder" in str(contracts("verify", tmp_path / "none").exception)


def places(node):
    for key in node if isinstance(node, dict) else range(len(node)):
        yield node, key
        if isinstance(node[key], dict | list):
            yield from places(node[key])


@settings(max_examples=25, deadline=None, database=None, suppress_health_check=list(HealthCheck))
@given(st.randoms(use_true_random=True))
def test_no_damage_raises(original, random):
    damaged = type(original)(original.folder.with_name("damaged"))
    junk = [None, True, 0, "", "//[", "\0", "\ud800", "#", [], [[]], {}, {"$ref": 1}, {"$id": 1}]
    for members, key in random.sample([*places([damaged.manifest, damaged.documents])][2:], 4):
        if members is not damaged.documents and key != 1:
            members[key] = random.choice(junk)
    old, new = Package.load(original.save()), Package.load(damaged.save())
    assert all(isinstance(fault.problem, str) for fault in verify(new))
    assert all(change.step for change in compare(old, new) + compare(new, old))


@pytest.mark.parametrize(
    ("fields", "line"),
    [
        ({"parts": [{"size": 1}, {"size": "big"}]}, "$.parts[1].size: 'big' is not of type"),
        ({"colour": "red"}, "$.colour: unknown field"),
        ({"id": "7\n"}, "$.id: "),
        ({"id": "\u0667"}, "$.id: "),
        ({"at": "2030-01-31T12:00:00"}, "$.at: "),
        ({"at": "2030-01-31T12:00:00Z\n"}, "$.at: "),
        ({"extensions": {"note": 1}}, "$.extensions: 'note' does not match"),
    ],
)
def test_validate_gives_the_path_of_the_bad_field(contracts, foreign, fields, line):
    document = json.dumps(foreign.example | fields)
    result = contracts("validate", "--package", foreign.save(), "JobV1", "-", input=document)
    assert (result.exit_code, result.output[: len(line)]) == (1, line)


@pytest.mark.parametrize(
    ("extensions", "line"),
    [
        ({"x-a": "text"}, "It is a valid"),
        ({"x-a": 1}, "1 is not of type"),
        ({"note": "text"}, "$.extensions.note: unknown field"),
        ({"x-a\n": "text"}, "unknown field"),
    ],
)
def test_keys_match_patterns_as_values_do(contracts, foreign, extensions, line):
    patterns = {"^x-[a-z0-9_.-]+$": {"type": "string"}}
    foreign.shared["More"] = {"patternProperties": patterns, "additionalProperties": False}
    document = json.dumps(foreign.example | {"extensions": extensions})
    result = contracts("validate", "--package", foreign.save(), "JobV1", "-", input=document)
    assert line in result.output


def test_validate_takes_our_package_by_default(contracts):
    def validate(name, edit):
        document = json.dumps({"graph": "g", "edits": [edit]}).encode("utf-8-sig")
        return contracts("validate", name, "-", input=document)

    assert validate("BatchApplyRequestV1", {"op": "drop_node", "id": "a"}).exit_code == 0
    missing = validate("BatchApplyRequestV1", {"op": "drop_node"})
    assert missing.output == "$.edits[0].id: missing field\n"
    assert "did you mean BatchApplyRequestV1" in str(validate("BatchApplyRequest", {}).exception)

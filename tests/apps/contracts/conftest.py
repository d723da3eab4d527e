import json

import pytest
from click.testing import CliRunner

from epigraph.apps.cli import cli
from epigraph.apps.contracts.package import Package, hash_of, own_folder
from epigraph.apps.contracts.validation import DIALECT, Schemas
from epigraph.shared.errors import EpigraphError

BASE = "https://schemas.example/1.0.0/"


@pytest.fixture(scope="session")
def package():
    return Package.load(own_folder())


@pytest.fixture(scope="session")
def schemas(package):
    return Schemas(package)


@pytest.fixture
def contracts():
    """Runs a command in process. An error is one that the command line shows as a single line."""

    def run(*words, **options):
        result = CliRunner().invoke(cli, ["contracts", *map(str, words)], **options)
        assert isinstance(result.exception, EpigraphError | None), result.exc_info
        return result

    return run


class Foreign:
    """A small package by someone else, with keys and habits that ours lacks."""

    def __init__(self, folder):
        self.folder = folder
        self.shared = {
            "Id": {"type": "string", "pattern": "^\\d+$"},
            "More": {"type": "object", "propertyNames": {"pattern": "^x-[a-z0-9_.-]+$"}},
            "State": {"enum": ["open", "done"]},
            "PartV1": self._closed(size={"type": "integer"}),
        }
        self.job = self._closed(
            id={"$ref": "shared.schema.json#/$defs/Id"},
            at={"type": "string", "format": "date-time", "description": "When it was coherent."},
            state={"$ref": "shared.schema.json#/$defs/State"},
            parts={
                "anyOf": [
                    {"type": "array", "items": {"$ref": "shared.schema.json#/$defs/PartV1"}},
                    {"type": "null"},
                ]
            },
            inline={"properties": {"$ref": {}}, "examples": [{"$ref": "nowhere"}]},
        ) | {"required": ["id", "at"]}
        self.example = {"id": "7", "at": "2030-01-31T12:00:00Z"}
        self.primitives = [
            {"id": "obs.vcs.log", "alias": "LOG", "class": None, "note": None},
            {"id": "ver.lint", "alias": "LINT", "class": ["V"]},
        ]
        legend = dict.fromkeys([*"DSGVPMR", "_note"], "text")
        self.registry = {"count": 2, "class_legend": legend, "primitives": self.primitives}
        self.definitions = {"JobV1": self.job}
        self.documents = {
            "schemas/shared.schema.json": self._file("shared", self.shared),
            "schemas/job.schema.json": self._file("job", self.definitions),
            "registry/primitives.json": self.registry,
            "data/limits.json": {"jobs": 3},
            "conformance/examples/valid/JobV1.json": self.example,
            "conformance/examples/invalid/JobV1.no_id.json": {"at": self.example["at"]},
            "generated/ts/tsconfig.json": {},
        }
        entry = {"file": "job.schema.json", "def": "JobV1", "contract_version": "V1 (old)"}
        axes = {"doc": "1", "abi_package": "1.0.0", "runtime": "none", "per_contract": "V1"}
        self.manifest = {
            "package": "jobs",
            "package_version": "1.0.0",
            "status": "FROZEN",
            "version_axes": axes,
            "schema_base": BASE,
            "decisions": {"Q1": "none"},
            "contracts": [entry | {"schema_version": "1.0.0", "envelope": False}],
            "ownership": {"_rule": "a note", "work": {"owner": "JobV1", "fields": ["state"]}},
        }
        self.hashes = {}

    def save(self):
        hashes = {}
        for path, document in self.documents.items():
            content = document if isinstance(document, bytes) else json.dumps(document).encode()
            (self.folder / path).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / path).write_bytes(content)
            if path.startswith(("schemas", "registry", "data")):
                hashes[path] = hash_of(content)
        listed = {path: hash for path, hash in (hashes | self.hashes).items() if hash}
        (self.folder / "MANIFEST.json").write_text(json.dumps({"files": listed} | self.manifest))
        return self.folder

    @staticmethod
    def _closed(**fields):
        fields["extensions"] = {"$ref": "shared.schema.json#/$defs/More"}
        return {"type": "object", "properties": fields, "additionalProperties": False}

    @staticmethod
    def _file(family, definitions):
        return {"$schema": DIALECT, "$id": f"{BASE}{family}.schema.json", "$defs": definitions}


@pytest.fixture
def foreign(tmp_path):
    return Foreign(tmp_path / "theirs")


@pytest.fixture
def original(tmp_path):
    return Foreign(tmp_path / "original")

"""Reads a contract package's files, Epigraph's or another project's, without trusting them.

No file outside the folder is opened, whatever the manifest or a link says. A file that cannot be
used raises no error, and is listed in `unreadable`.
"""

import json
from collections.abc import Iterable
from fnmatch import fnmatchcase
from functools import cached_property
from hashlib import sha256
from os.path import realpath
from pathlib import Path
from typing import Any, NamedTuple, NoReturn, Self

from ...shared.errors import InvalidRequest, LimitExceeded, NotFound
from ...shared.limits import MAX_NESTING_LEVELS, MIB

MAX_FILE_BYTES = 16 * MIB  # the size of the largest request
MAX_PACKAGE_BYTES = 128 * MIB  # the whole package is held in memory
# Enough for a request with the deepest properties; validation is recursive, so it needs a limit.
MAX_LEVELS = MAX_NESTING_LEVELS + 16

MANIFEST = "MANIFEST.json"
REGISTRY = "registry/primitives.json"
SCHEMAS = "schemas/"
EXAMPLES = "conformance/examples/"
VALID = EXAMPLES + "valid/"
INVALID = EXAMPLES + "invalid/"
GENERATED = "generated/"
NORMATIVE = (SCHEMAS, "registry/", "data/")
ORDER = "x-order"
"""The keyword that lists an object's fields in the order of its array on the wire."""

Json = dict[str, Any]


class Fault(NamedTuple):
    location: str
    problem: str


def own_folder() -> Path:
    """Returns the folder of Epigraph's package: beside the code in a wheel, or config/ in a
    checkout.
    """
    code = Path(__file__).parents[2]
    installed = code / "contracts"
    return installed if installed.is_dir() else code.parent / "config" / "contracts"


def hash_of(content: bytes) -> str:
    return "sha256:" + sha256(content).hexdigest()


def parse(content: bytes) -> Any:
    """Parses JSON, and refuses what two parsers could read differently, such as a repeated key."""
    if len(content) > MAX_FILE_BYTES:
        raise LimitExceeded(f"it is past the limit of {MAX_FILE_BYTES} bytes")
    try:
        document = json.loads(
            content, object_pairs_hook=_without_repeats, parse_constant=_no_number
        )
    except ValueError as error:
        raise InvalidRequest(f"it is not JSON: {error}") from None
    except RecursionError:
        raise _too_deep() from None
    level = [document]
    for _ in range(MAX_LEVELS):
        if not level:
            return document
        parents = (each for each in level if isinstance(each, dict | list))
        level = [c for each in parents for c in (each.values() if isinstance(each, dict) else each)]
    raise _too_deep()


def part(document: Any, key: str, kind: type[Any]) -> Any:
    """Returns `document[key]`, or an empty `kind` if it is missing or of another type."""
    value = document.get(key) if isinstance(document, dict) else None
    return value if isinstance(value, kind) else kind()


class Package:
    def __init__(self, files: dict[str, bytes]) -> None:
        self.files: dict[str, bytes] = {}
        self.documents: Json = {}
        """The files that end in .json, parsed."""
        self.unreadable: dict[str, str] = {}
        """The files that could not be read, by path, each with the reason."""
        self._size = 0
        for path, content in files.items():
            self._add(path, content)

    @classmethod
    def load(cls, folder: Path) -> Self:
        """Reads the manifest, the files that it lists, and the standard folders' JSON files."""
        if not folder.is_dir():
            raise NotFound(f"{folder} is not a folder: name the one that holds {MANIFEST}")
        package, root = cls({}), Path(realpath(folder))
        package._read(root, MANIFEST)
        paths = {REGISTRY, *part(package.manifest, "files", dict)}
        for name in (*NORMATIVE, VALID, INVALID):
            if Path(realpath(root / name)).is_relative_to(root):
                paths.update(name + path.name for path in (root / name).glob("*.json"))
            else:
                package.unreadable[name] = "it leads outside the package"
        for path in sorted(paths - {MANIFEST}):
            package._read(root, path)
        return package

    @property
    def manifest(self) -> Json:
        manifest: Json = part(self.documents, MANIFEST, dict)
        return manifest

    @cached_property
    def contracts(self) -> dict[str, str]:
        """The path of each contract's schema file, by the contract's name."""
        return {
            entry["def"]: SCHEMAS + entry["file"].removeprefix(SCHEMAS)
            for entry in part(self.manifest, "contracts", list)
            if part(entry, "def", str) and part(entry, "file", str)
        }

    @cached_property
    def primitives(self) -> dict[str, Json]:
        entries = part(self.documents.get(REGISTRY), "primitives", list)
        return {entry["id"]: entry for entry in entries if part(entry, "id", str)}

    def matching(self, pattern: str) -> Json:
        return {path: each for path, each in self.documents.items() if fnmatchcase(path, pattern)}

    def require(self, paths: Iterable[str]) -> None:
        for path in paths:
            if path in self.unreadable:
                raise InvalidRequest(f"cannot use {path}: {self.unreadable[path]}")

    def _read(self, root: Path, path: str) -> None:
        try:
            file = Path(realpath(root / path))
            if Path(path).is_absolute() or not file.is_relative_to(root):
                self.unreadable[path] = "it leads outside the package"
            elif not file.is_file():  # reading a named pipe would never end
                self.unreadable[path] = "it is not a file" if file.exists() else "it is missing"
            elif file.stat().st_size > MAX_FILE_BYTES:
                self.unreadable[path] = f"it is past the limit of {MAX_FILE_BYTES} bytes"
            else:
                self._add(path, file.read_bytes())
        except (OSError, ValueError) as error:
            self.unreadable[path] = f"it cannot be read: {error}"

    def _add(self, path: str, content: bytes) -> None:
        self._size += len(content)
        if self._size > MAX_PACKAGE_BYTES:
            raise LimitExceeded(f"a package has at most {MAX_PACKAGE_BYTES} bytes")
        self.files[path] = content
        # Generated folders hold other tools' files, such as tsconfig.json with its comments.
        if path.endswith(".json") and not path.startswith(GENERATED):
            try:
                self.documents[path] = parse(content)
            except (InvalidRequest, LimitExceeded) as error:
                self.unreadable[path] = str(error)


def _too_deep() -> LimitExceeded:
    return LimitExceeded(f"it is nested past the limit of {MAX_LEVELS} levels")


def _without_repeats(pairs: list[tuple[str, Any]]) -> Json:
    members: Json = {}
    for key, value in pairs:
        if key in members:
            raise ValueError(f"the key {key[:80]!r} is given twice")
        members[key] = value
    return members


def _no_number(name: str) -> NoReturn:
    raise ValueError(f"{name} is not a number")

"""Turns untrusted JSON into checked values, with error messages that say where a fault is."""

import json
import re
import stat
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from ...shared.errors import InvalidRequest, LimitExceeded
from ...shared.limits import MIB
from ...shared.taxonomy import well_formed

T = TypeVar("T")

_MAX_FILE_BYTES = 512 * MIB  # a file is read whole
_SEPARATORS = re.compile(r"[\s_-]")


@contextmanager
def located(location: object) -> Iterator[None]:
    """Turns a parsing error inside the block into an `InvalidRequest` that names `location`."""
    try:
        yield
    except UnicodeDecodeError:
        raise InvalidRequest(f"{location} is not UTF-8: save it as that") from None
    except (ValueError, RecursionError) as error:
        raise InvalidRequest(f"{location}: {cause_of(error)}") from None


def cause_of(error: Exception) -> str:
    if not isinstance(error, json.JSONDecodeError):
        return str(error)[:300]
    line = f"line {error.lineno}, " if "\n" in error.doc else ""
    found = repr(error.doc[error.pos :][:20]) if error.doc[error.pos :] else "the end"
    return f"not JSON at {line}column {error.colno}, {found}: {error.msg.lower()}"


def check_file(path: Path) -> None:
    if not stat.S_ISREG((status := path.stat()).st_mode):
        raise InvalidRequest(f"{path} is not a regular file")
    if status.st_size > _MAX_FILE_BYTES:
        raise LimitExceeded(f"{path} is past the limit of {_MAX_FILE_BYTES} bytes")


def read_text(path: Path) -> str:
    check_file(path)
    with located(path):
        return path.read_text(encoding="utf-8-sig")


def read_json(path: Path) -> Any:
    with located(path):
        return json.loads(read_text(path))


def numbered_lines(path: Path) -> list[tuple[int, str]]:
    """Returns the lines that are not blank, with their numbers.

    Only a line feed ends a line, because a JSON string may hold other line separators.
    """
    return [(n, line) for n, line in enumerate(read_text(path).split("\n"), 1) if line.strip()]


def fields_of(given: object, names: Mapping[str, str], *, closed: bool = False) -> dict[str, Any]:
    """Returns an object's values by field name, ignoring case and separators in its keys.

    `names` maps each field to its key in the JSON. With `closed`, an unknown key is an error.
    """
    if not isinstance(given, Mapping):
        raise ValueError(f"expected an object, not {json.dumps(given, default=str)[:60]}")
    known = {bare(name): field for field, key in names.items() for name in (field, key)}
    if closed and (unknown := [key for key in given if bare(key) not in known]):
        raise ValueError(f"unknown key {unknown[0]!r}; known: {', '.join(names.values())}")
    return {
        known[bare(key)]: value
        for key, value in given.items()
        if bare(key) in known and value is not None
    }


def bare(key: object) -> str:
    return _SEPARATORS.sub("", str(key)).lower()


def items_of(given: object, what: str) -> list[Any]:
    if not isinstance(given, list):
        raise ValueError(f"expected a list of {what}")
    return given


def texts_of(given: object) -> dict[str, str]:
    """Returns a node's axes as text. People and models also write numbers and nulls there."""
    if not isinstance(given, Mapping):
        raise ValueError("axes must be an object")
    return {
        name: value if isinstance(value, str) else json.dumps(value)
        for name, value in given.items()
        if value is not None
    }


def path_axes_of(given: object) -> dict[str, dict[str, str]]:
    if not isinstance(given, Mapping):
        raise ValueError("the axes of a path must be an object, by id")
    return {id: texts_of(axes or {}) for id, axes in given.items()}


def checked(fields: object, kind: type[T]) -> T:
    return msgspec.convert(_encodable(fields), kind, strict=False)


def _encodable(value: object) -> object:
    if isinstance(value, str):
        return well_formed(value)
    if isinstance(value, Mapping):
        return {_encodable(key): _encodable(item) for key, item in value.items()}
    return [*map(_encodable, value)] if isinstance(value, list | tuple) else value

"""Decides whether a tool call is allowed, by the policy and by the paths in its arguments.

Tools name and write their paths in many ways, so each argument is interpreted in every way that a
tool might. A value that is not a path resolves to somewhere inside the workspace, and a wrong guess
only makes the call need approval.
"""

import os
import re
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from urllib.parse import unquote

from msgspec import Struct

from ....shared.errors import InvalidRequest, LimitExceeded
from ....shared.limits import MAX_NAME_CHARS, MAX_NESTING_LEVELS
from ....shared.rules import Judgement
from ..folder import Folder, redacted
from .approvals import Approvals, records_folder
from .model import Verdict, public_decision

_TOOL = re.compile(rf"\w[\w.:/@-]{{0,{MAX_NAME_CHARS - 1}}}", re.ASCII)

_MAX_PATH_CHARS = 4096  # Linux's PATH_MAX

# These patterns are matched against lower-case keys.
_PATH_KEY = re.compile(
    "path|file|dir|folder|cwd|root|src|source|de?st|target|glob|^to$|^from$|^out"
)
_PROSE_KEYS = {"content", "contents", "text", "body", "message", "query", "prompt", "title"}
_PROSE_KEYS |= {f"{age}_{kind}" for age in ("old", "new") for kind in ("str", "string", "text")}
_BASE_KEYS = {"cwd", "workdir", "working_dir", "working_directory", "base_dir"}
_SEPARATORS = re.compile(r"""[\s,;=|"'\[\]{}]+""")
_OPTION = re.compile(r"^(?:--?[\w-]+=|-[A-Za-z])")
_ELSEWHERE = re.compile(r"\$\{?[A-Za-z_]|[A-Za-z]:/(?!/)")  # a variable, or a drive
_FILE_URL = re.compile("^file:(?://[^/]*)?", re.IGNORECASE)


def check(folder: Folder, tool: str, arguments: Mapping[str, object]) -> Verdict:
    """Returns the verdict on a tool call. A path outside the workspace makes it need approval."""
    if not _TOOL.fullmatch(tool):
        raise InvalidRequest(f"{tool[:80]!r} is not a tool's name: use letters, digits and _.:/@-")
    judgement = Approvals(folder).in_force().decide(tool.lower())
    if judgement.decision == "allow" and (outside := first_outside(folder.root, arguments)):
        said = f"{outside.key}={redacted(outside.text)[:200]}".lstrip("=")
        said = said.encode(errors="backslashreplace").decode()  # a path need not be UTF-8
        judgement = Judgement("ask", f"{said} is outside the workspace")
    return Verdict(tool, public_decision(judgement.decision), redacted(judgement.rule))


class Argument(Struct, frozen=True):
    """One text value from anywhere in a tool's arguments."""

    key: str
    text: str
    names_paths: bool
    """Whether its key, or an enclosing key, suggests that it is a path."""


def first_outside(root: Path, arguments: Mapping[str, object]) -> Argument | None:
    """Returns the first argument that may lead outside the workspace, or None."""
    found = dict.fromkeys(_flatten(arguments, "", False, 0))
    base = next((it.text for it in found if it.key in _BASE_KEYS), "")
    starts, records = {root, root / base}, records_folder()

    def is_inside(path: str, start: Path) -> bool:
        target = _resolve(start, path)
        return bool(target and target.is_relative_to(root) and not target.is_relative_to(records))

    for argument in found:
        if not all(is_inside(path, start) for path in _readings(argument) for start in starts):
            return argument
    return None


def _flatten(value: object, key: str, names_paths: bool, depth: int) -> Iterator[Argument]:
    if depth > MAX_NESTING_LEVELS:
        raise LimitExceeded(f"the arguments are nested past {MAX_NESTING_LEVELS} levels")
    if isinstance(value, str | bytes | bytearray | os.PathLike):
        text = os.fsdecode(bytes(value) if isinstance(value, bytearray) else value)
        is_prose = len(text) > _MAX_PATH_CHARS or "\n" in text.strip() or key in _PROSE_KEYS
        if names_paths or not is_prose:
            yield Argument(key, text, names_paths)
    elif isinstance(value, Mapping):
        for name, item in value.items():
            yield from _flatten(name, key, names_paths, depth + 1)  # a key may be a path too
            inner = str(name).lower()
            is_path = bool(_PATH_KEY.search(inner)) or (names_paths and inner not in _PROSE_KEYS)
            yield from _flatten(item, inner, is_path, depth + 1)
    elif isinstance(value, Collection):
        for item in value:
            yield from _flatten(item, key, names_paths, depth + 1)


def _readings(argument: Argument) -> set[str]:
    bare = argument.text.strip().strip("\"'")
    readings = {argument.text, bare, _OPTION.sub("", bare)}
    if argument.names_paths and len(bare) <= _MAX_PATH_CHARS:
        readings |= {*_SEPARATORS.split(bare)}
        readings |= {it.replace("\\", "/") for it in readings}
    return readings


def _resolve(start: Path, path: str) -> Path | None:
    """Returns the absolute path that `path` leads to, or None if that cannot be known."""
    if _FILE_URL.match(path):
        path = unquote(_FILE_URL.sub("", path))
    if len(path) > _MAX_PATH_CHARS or _ELSEWHERE.match(path):
        return None
    try:
        return (start / Path(path).expanduser()).resolve()
    except (OSError, ValueError, RuntimeError):  # a loop of links, a NUL or an unknown user
        return None

"""The check that a host makes before each use of a tool."""

import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from urllib.parse import unquote

from ....shared.errors import InvalidRequest
from ....shared.limits import MAX_NAME_CHARS
from ....shared.rules import Judgement
from ..folder import Folder, redacted
from .approvals import Approvals, records_folder
from .model import Verdict, answer_for

_TOOL = re.compile(rf"\w[\w.:/@-]{{0,{MAX_NAME_CHARS - 1}}}", re.ASCII)
_PATH_KEY = re.compile(
    "path|file|dir|folder|cwd|root|src|source|de?st|target|^to$|^from$|^out", re.IGNORECASE
)
_PROSE_KEY = re.compile("contents?|text|body|message|query|prompt|pattern|title", re.IGNORECASE)
_VARIABLE = re.compile(r"\$\{?[A-Za-z_]")
_FILE_URL = re.compile("^file:(?://[^/]*)?", re.IGNORECASE)
_MAX_PATH_CHARS = 4096  # the kernel takes no longer one


def check(folder: Folder, tool: str, arguments: Mapping[str, object]) -> Verdict:
    if not _TOOL.fullmatch(tool):
        raise InvalidRequest(f"{tool[:80]!r} is not a tool's name: use letters, digits and _.:/@-")
    judgement = Approvals(folder).standing().decide(tool.lower())
    if judgement.decision == "allow":
        for key, path in _paths("", arguments):
            if not _is_inside(folder.root, path):
                judgement = Judgement(
                    "ask", f"{key}={redacted(path)[:200]} is outside the workspace"
                )
                break
    return Verdict(tool, answer_for(judgement.decision), redacted(judgement.rule))


def _paths(key: str, value: object) -> Iterator[tuple[str, str]]:
    """Tools name their paths as they like. A value that is none resolves to the inside."""
    if isinstance(value, Mapping):
        for name, item in value.items():
            yield from _paths(str(name), item)
    elif isinstance(value, list | tuple | set):
        for item in value:
            yield from _paths(key, item)
    elif isinstance(value, str | bytes | os.PathLike):
        text = os.fsdecode(value)
        is_prose = len(text) > _MAX_PATH_CHARS or "\n" in text or _PROSE_KEY.fullmatch(key)
        if not is_prose or _PATH_KEY.search(key):
            yield key, text


def _is_inside(root: Path, path: str) -> bool:
    if _FILE_URL.match(path):
        path = unquote(_FILE_URL.sub("", path))
    if len(path) > _MAX_PATH_CHARS or _VARIABLE.match(path):
        return False
    try:
        target = (root / Path(path).expanduser()).resolve()
    except (OSError, ValueError, RuntimeError):  # a loop of links, a NUL or an unknown user
        return False
    return target.is_relative_to(root) and not target.is_relative_to(records_folder())

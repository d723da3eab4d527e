"""Normalizes the paths and glob patterns of file reservations."""

import re
import unicodedata
from collections.abc import Sequence

from .contracts.reservations import MAX_PATTERNS
from .errors import InvalidRequest, LimitExceeded

_ALTERNATIVES = re.compile(r"\{([^{}]*,[^{}]*)}")
_ABSOLUTE = re.compile(r"/|~/|[A-Za-z]:/")


def normalize(path: str) -> str:
    """Return the one spelling of a path or pattern. A folder's trailing slash becomes `/**`."""
    text = unicodedata.normalize("NFC", path).strip().replace("\\", "/")
    names = [name for name in text.split("/") if name not in ("", ".")]
    if not text or any(unicodedata.category(char) == "Cc" for char in text):
        raise InvalidRequest(f"{path!r} is not a path")
    if _ABSOLUTE.match(text) or ".." in names:
        raise InvalidRequest(f"{path!r} must start at the repository's root, and hold no '..'")
    return "/".join([*names, "**"] if text.endswith("/") or not names else names)


def expand(patterns: Sequence[str]) -> list[str]:
    """Return the patterns normalized, with a separate one for each alternative of `{a,b}`."""
    pending, found = list(reversed(patterns)), list[str]()
    while pending:
        if len(found) + len(pending) > MAX_PATTERNS:
            raise LimitExceeded(f"one call takes at most {MAX_PATTERNS} patterns")
        pattern = pending.pop()
        if braces := _ALTERNATIVES.search(pattern):
            before, after = pattern[: braces.start()], pattern[braces.end() :]
            pending += (before + each.strip() + after for each in reversed(braces[1].split(",")))
        else:
            found.append(normalize(pattern))
    return list(dict.fromkeys(found))

"""The rules for fingerprints, ids and keyword tags, on which client, daemon and AgentX agree."""

import re
from collections.abc import Iterable
from hashlib import sha256

from .limits import MAX_NAME_CHARS

# These are the characters that JavaScript counts as whitespace. Python's set differs.
_WHITESPACE = re.compile("[\t-\r \xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000\ufeff]+")
_ID = re.compile(r"[a-z0-9][a-z0-9_.-]*")
_NOT_IN_ID = re.compile(r"[^a-z0-9_.-]+")

_KEYWORDS = {
    "deployment": "deploy|push|release|ship",
    "review": "review|check|look at|approve",
    "bugfix": "fix|bug|broken|error|issue",
    "feature": "create|add|build|implement",
    "testing": "test|spec|coverage",
    "refactor": "refactor|clean|improve",
    "docs": "docs|document|readme",
    "security": "security|vuln|auth|token",
    "performance": "perf|slow|optim|fast",
    "status": "status|update|progress|standup",
    "question": "help|how|what|explain",
    "gitlab": "gitlab|merge|mr|issue|pipeline",
    "marketing": "seo|analytics|content|marketing",
    "devops": "infra|server|docker|k8s|devops",
}
_TAGGED_CHARS = 2000  # only the start of a message is searched, once for each tag


def well_formed(text: str) -> str:
    """Returns the text with U+FFFD for each lone surrogate, such as half of an emoji."""
    if text.isascii():
        return text
    return text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")


def normalise(text: str) -> str:
    return _WHITESPACE.sub(" ", text.lower()).strip(" ")


def fingerprint(text: str, channel: str | None = None, sender: str | None = None) -> str:
    """Returns the key of a message in the exact cache. Case and spacing do not count."""
    joined = "\x01".join((normalise(well_formed(text)), channel or "", sender or ""))
    return sha256(well_formed(joined).encode()).hexdigest()[:32]


def is_id(id: str) -> bool:
    return _ID.fullmatch(id) is not None


def repair_id(id: str) -> str:
    """Returns a valid id made from any text, or an empty string if nothing usable is left."""
    if is_id(id):
        return id
    return _NOT_IN_ID.sub("-", id.lower()).lstrip("_.-")[:MAX_NAME_CHARS].rstrip("-")


def repair_path(path: Iterable[str]) -> list[str]:
    return [*filter(None, map(repair_id, path))]


def keyword_tags(text: str) -> list[str]:
    """Returns the tags whose keywords start a word: "optim" in "optimise", not "ship" in
    "worship"."""
    words = " " + re.sub(r"\W+", " ", text[:_TAGGED_CHARS].lower())
    return [
        tag
        for tag, keywords in _KEYWORDS.items()
        if any(f" {keyword}" in words for keyword in keywords.split("|"))
    ]

"""A git work tree, and the agents that have been set up in it. Hooks have no time to run git."""

import json
from pathlib import Path

Flags = dict[str, str]
"""Options of `epigraph mcp`, by their names without dashes."""

RECORD = "epigraph-agents.json"


def root_of(folder: Path) -> Path:
    """Outside a repository, the folder itself."""
    folder = folder.resolve()
    return next((it for it in (folder, *folder.parents) if (it / ".git").exists()), folder)


def record_file(root: Path) -> Path:
    """It is in the work tree's own git folder, since all work trees share one pre-commit hook."""
    git = root / ".git"
    if git.is_file():
        git = root / git.read_text().removeprefix("gitdir:").strip()
    return git / RECORD


def agents_in(root: Path) -> dict[str, Flags]:
    """By host."""
    file = record_file(root)
    return json.loads(file.read_bytes()) if file.is_file() else {}

"""Finds the files that a shell command or a commit changes, which no host reports."""

import os
import re
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from .project import Checkout

Snapshot = dict[str, tuple[int, int, int]]
"""The inode, size and time of last change of each file, by its path from the root."""

_CLOCK_SLACK_NS = 20_000_000  # the kernel stamps files with a clock that lags by up to a tick
_CARRIED_COMMITS = ("MERGE_HEAD", "CHERRY_PICK_HEAD", "REBASE_HEAD")
_COMMIT = re.compile(r"\bgit(?: +-[cC] +\S+)* +commit\b")
_STAGING = re.compile(r"\bgit +(?:add|rm|mv)\b| -\w*a\w*\b| --all\b| -- ")
_QUOTED = re.compile(r"'[^']*'|\"[^\"]*\"")
_FIRST_WILDCARD = re.compile(r"[^/]*[*?\[].*")


def snapshot(checkout: Checkout, patterns: Iterable[str]) -> Snapshot:
    """Return the state of the files that may match reserved patterns, and of few others."""
    prefixes = {_FIRST_WILDCARD.sub("", pattern) or "." for pattern in patterns}
    folders = {prefix for prefix in prefixes if (checkout.root / prefix).is_dir()}
    paths = prefixes - folders
    if folders and checkout.git_dir:  # git leaves out what it ignores, such as build products
        listing = ["--literal-pathspecs", "ls-files", "-z", "-co", "--exclude-standard", "--"]
        paths.update(checkout.git_paths(*listing, *folders))
    elif folders:
        files = (it for folder in folders for it in (checkout.root / folder).rglob("*"))
        paths.update(str(it.relative_to(checkout.root)) for it in files if it.is_file())
    root = str(checkout.root)
    return {path: state for path in paths if (state := _state(f"{root}/{path}"))}


def differences(before: Snapshot, after: Snapshot) -> list[str]:
    """Return the paths that were added, changed or removed."""
    return sorted({path for path, _ in before.items() ^ after.items()})


def staged_changes(checkout: Checkout) -> list[str]:
    """Return the staged paths, without those that a merge or a rebase only carries in."""
    assert checkout.git_dir

    def differing(*commit: str) -> set[str]:
        options = "--cached", "--name-only", "--no-renames", "-z"
        return {*checkout.git_paths("diff", *options, *commit, "--")}

    files = [checkout.git_dir / name for name in _CARRIED_COMMITS]
    carried = [commit for file in files if file.exists() for commit in file.read_text().split()]
    # This is the tree that git made by itself, with the files that both sides changed.
    is_merging = carried or (checkout.git_dir / "SQUASH_MSG").exists()
    if is_merging and checkout.git("rev-parse", "--verify", "--quiet", "AUTO_MERGE"):
        carried.append("AUTO_MERGE")
    return sorted(differing().intersection(*map(differing, carried)))


def paths_to_commit(checkout: Checkout, command: str) -> list[str]:
    """Return the paths that a shell command may commit. There are none if it runs no commit."""
    if not (checkout.git_dir and _COMMIT.search(command)) or "--no-verify" in command:
        return []
    if not _STAGING.search(_QUOTED.sub("", command)):
        return staged_changes(checkout)
    unstaged = checkout.git_paths("ls-files", "-z", "-mo", "--exclude-standard")
    return sorted({*staged_changes(checkout), *unstaged})


class TurnChanges:
    """The files that one session changes during a turn, while others may share its worktree."""

    def __init__(self, checkout: Checkout) -> None:
        self.edited: set[str] = set()
        """The paths that editing tools were run on."""
        self._checkout = checkout
        self._commit = ""
        self._deleted_before: set[str] = set()
        self._commands: list[tuple[int, int]] = []

    def note_start(self) -> None:
        """Note the commit and the deleted files that the turn starts with."""
        self._commit = self._checkout.git("rev-parse", "--verify", "HEAD").strip()
        self._deleted_before = {*self._differing("--diff-filter=D")}

    def note_command(self, started_ns: int) -> None:
        """Note that a shell command has just ended."""
        self._commands.append((started_ns - _CLOCK_SLACK_NS, time.time_ns()))

    def paths(self) -> list[str]:
        """Return what was edited, and what changed while one of the shell commands ran."""
        if not self._commands:
            return sorted(self.edited)
        untracked = self._checkout.git_paths("ls-files", "-z", "-o", "--exclude-standard")
        candidates = [*self._differing(), *untracked]
        return sorted(self.edited.union(filter(self._was_changed_by_command, candidates)))

    def _differing(self, *options: str) -> list[str]:
        since = [self._commit] if self._commit else []
        return self._checkout.git_paths(
            "diff", "-z", "--name-only", "--no-renames", *options, *since
        )

    def _was_changed_by_command(self, path: str) -> bool:
        if state := _state(self._checkout.root / path):
            return any(start <= state[2] <= end for start, end in self._commands)
        return path not in self._deleted_before


def _state(file: str | Path) -> tuple[int, int, int] | None:
    with suppress(OSError):
        found = os.lstat(file)
        return found.st_ino, found.st_size, found.st_ctime_ns
    return None

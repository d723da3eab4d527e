"""Reads what a workspace's files say: its identity, policy, tasks, memories and skills."""

import re
from functools import cached_property
from typing import NamedTuple

from ...shared.front_matter import split_front_matter
from . import layout, markdown, notes
from .config import Manifest, load_manifest, parse_json
from .folder import Folder, lines_of
from .notes import entries_in
from .policy.approvals import policy_files
from .policy.model import Policy
from .policy.reading import Tool, read_policy, read_tools
from .skills import Skills, index
from .tasks import Task, TaskGraph, read_items

RECENT_DAYS = 14  # older daily logs are not loaded, but a search of the graph finds them

_KEYS = {"name": "name", "nature": "nature", "creature": "nature", "role": "nature", "vibe": "vibe"}
_FIELD = re.compile(r"[\W_]*+(\w+?)[*_`]*+\s*[:\uff1a](?:\*\*|__)?(.*)")
_PLACEHOLDER = re.compile(r"[_*]*\(.*\)[_*]*")


class Memory(NamedTuple):
    """One entry of a daily log, a lessons file or MEMORY.md."""

    source: str
    """The file's name. Its folder is left out, because that may differ between machines."""
    text: str
    labels: dict[str, str]


class Contents:
    """A workspace's parsed files. Each part is read when it is first needed, and then cached."""

    def __init__(self, folder: Folder) -> None:
        self.folder = folder
        self._texts: dict[str, str] = {}
        self._memories: dict[str, list[Memory]] = {}

    def text(self, name: str) -> str:
        """Returns the text that people typed in the files of this name, without HTML comments."""
        if name not in self._texts:
            typed = (notes.split(self.folder.read(p)).typed for p in self.folder.find(name))
            self._texts[name] = "\n\n".join(filter(None, map(_without_comments, typed)))
        return self._texts[name]

    def memories(self, name: str) -> list[Memory]:
        """Returns the entries of the files of this name, the last one first."""
        if name not in self._memories:
            self._memories[name] = self._read_memories(name, self.folder.find(name))
        return self._memories[name]

    @cached_property
    def manifest(self) -> Manifest | None:
        return load_manifest(self.folder)

    @cached_property
    def identity(self) -> dict[str, str]:
        return read_identity(self.text("IDENTITY.md") + "\n")

    @cached_property
    def policy(self) -> Policy:
        return read_policy(policy_files(self.folder))

    @cached_property
    def tools(self) -> list[Tool]:
        paths = self.folder.find(layout.REGISTRY)
        return [tool for path in paths for tool in read_tools(self.folder.read(path), path)]

    @cached_property
    def days(self) -> dict[str, list[str]]:
        return self.folder.logs()

    @cached_property
    def recent(self) -> list[Memory]:
        """The entries of the latest daily logs, newest first."""
        found: list[Memory] = []
        days = 0
        for day, paths in reversed(self.days.items()):
            if days < RECENT_DAYS and (entries := self._read_memories(f"{day}.md", paths)):
                found += entries
                days += 1
        return found

    @cached_property
    def tasks(self) -> list[Task]:
        if paths := self.folder.find(layout.TASK_LIST):
            items = [item for path in paths for item in read_items(self.folder.read(path), path)]
            return [Task(item.id, item.title, item.meant) for item in items]
        text = self.folder.read(layout.TASK_GRAPH)
        return parse_json(text, TaskGraph, layout.TASK_GRAPH).nodes if text else []

    @cached_property
    def skills(self) -> Skills:
        return index(self.folder)

    def _read_memories(self, name: str, paths: list[str]) -> list[Memory]:
        parts = [notes.split(self.folder.read(path)) for path in paths]
        # Generated lines are memories only in a daily log. In other files they are an index.
        is_log = name not in layout.USUAL_PATHS
        lines = [line for part in parts for line in part.generated] if is_log else []
        found = [Memory(name, line[2:], {}) for line in lines if line.startswith("- ")]
        found += [Memory(name, it.text, it.labels) for p in parts for it in entries_in(p.typed)]
        return found[::-1]


def _without_comments(text: str) -> str:
    lines = lines_of(text)
    for block in reversed(markdown.blocks(text) if "<!--" in text else []):
        if block.kind == "html_block" and not markdown.uncommented(block.token.content).strip():
            del lines[block.start : block.end]
    return "\n".join(lines).strip()


def read_identity(text: str) -> dict[str, str]:
    """Returns the name, nature and vibe that IDENTITY.md gives.

    They may be in front matter, a table, a list or plain lines, or under headings.
    """
    fields, text = split_front_matter(text)
    lines, given, rows = lines_of(text), [*fields.items()], []
    for block, headings, _ in markdown.under_headings(markdown.blocks(text)):
        if block.kind == "tr":
            key, value, *_more = [*markdown.cells(lines[block.start]), "", ""]
            rows.append((key.strip("*_: "), value))
        elif block.kind == "inline" and block.level < 4:
            first, *rest = block.token.content.split("\n")
            for line, following in zip([first, *rest], [*rest, ""], strict=True):
                if field := _FIELD.fullmatch(line):
                    value = field[2].strip() or ("" if _FIELD.match(following) else following)
                    given.append((field[1], _value(value)))
            if headings and markdown.plain(first) != headings[-1] and not _FIELD.match(first):
                given.append((headings[-1], _value(first)))
    # In a table the last match wins, because the header may read "Name | Value". Elsewhere the
    # first match wins, because a later name is more likely that of the agent's user.
    found = {key.lower(): value for key, value in [*given[::-1], *rows] if value}
    return {_KEYS[key]: found[key] for key in reversed(_KEYS) if key in found}


def _value(typed: str) -> str:
    return "" if _PLACEHOLDER.fullmatch(typed.strip()) else markdown.plain(typed.strip())

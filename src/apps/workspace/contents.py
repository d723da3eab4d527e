"""What a workspace holds. Each part is read when it is first needed, and then kept."""

from functools import cached_property
from typing import NamedTuple

from . import generated, layout, markdown
from .config import Manifest, load_manifest
from .entries import entries_in
from .folder import Folder, lines_of
from .identity import read_identity
from .policy.approvals import policy_files
from .policy.model import Policy
from .policy.reading import Tool, read_policy, read_tools
from .records import parse_json
from .skills import Skills, index
from .tasks import Task, TaskGraph, read_items

RECENT_DAYS = 14  # logs that are loaded; older ones are reached by searching the graph


class Memory(NamedTuple):
    source: str
    """A file's name without its folder, which may differ from one machine to the next."""
    text: str
    labels: dict[str, str]


class Contents:
    def __init__(self, folder: Folder) -> None:
        self.folder = folder
        self._texts: dict[str, str] = {}
        self._memories: dict[str, list[Memory]] = {}

    def text(self, name: str) -> str:
        """What people typed in all the files of that name, without their comments."""
        if name not in self._texts:
            typed = (generated.split(self.folder.read(p)).typed for p in self.folder.find(name))
            self._texts[name] = "\n\n".join(filter(None, map(_without_comments, typed)))
        return self._texts[name]

    def memories(self, name: str) -> list[Memory]:
        """The last in the file first."""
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
        parts = [generated.split(self.folder.read(path)) for path in paths]
        # In any other file, sync's lines are an index of what is elsewhere.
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

"""Boots a workspace, and reports its status.

A boot has six phases of several steps each. A step that fails is reported, and the rest still run.
"""

import os
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import Literal

import msgspec
from msgspec import Struct
from msgspec.structs import asdict

from ...client.search.tokens import Tokenizer
from ...shared.errors import EpigraphError
from . import checkpoints, layout, locks, pack, replacing
from .checkpoints import Checkpoint
from .config import load_config, to_json, variable_in
from .contents import Contents
from .folder import DRAFT_SUFFIX, Folder, redacted
from .policy.approvals import Approvals
from .tasks import OPEN

StepStatus = Literal["ok", "absent", "warning", "failed"]
Result = tuple[StepStatus, str]


class Step(Struct):
    """The outcome of one step of a boot."""

    number: int
    """Its position in the boot, from 1."""
    phase: str
    """The phase that it belongs to, such as `identity`."""
    name: str
    """What it loads or checks."""
    status: StepStatus
    """How it went. `absent` means that its optional files do not exist."""
    detail: str
    """What it found, or why it failed."""


class Boot(Struct, kw_only=True):
    """The report of a boot."""

    ok: bool = False
    """False if a step failed."""
    name: str | None = None
    """The agent's name, from IDENTITY.md."""
    focus: str | None = None
    """The checkpoint's goal, or else the first open task that is not blocked."""
    pack_hash: str | None = None
    """The hash of the context pack that was built."""
    checkpoint: Checkpoint | None = None
    """The checkpoint to resume from, if there is one."""
    sync: str = "off"
    """A summary of the sync that ran during the boot, or `off`."""
    steps: list[Step]
    """Every step, in the order in which they ran."""


class BootSequence:
    """Runs the steps of one boot. The caller must hold the session lock."""

    def __init__(self, folder: Folder, crashed: str, budget: int, tokenizer: Tokenizer) -> None:
        self._folder = folder
        self._crashed = crashed
        self._contents = Contents(folder)
        self._build = partial(pack.build, budget=budget, tokenizer=tokenizer)
        self._boot = Boot(steps=[])

    def run(self, sync: Callable[[], str] | None) -> Boot:
        """Runs every step. `sync` runs after the first phase, so later steps see its changes."""
        boot = self._boot
        for number, (phase, steps) in enumerate(self._phases()):
            if number == 1 and sync:
                boot.sync = sync()
                self._folder = Folder(self._folder.root)
                self._contents = Contents(self._folder)
            for name, step in steps.items():
                try:
                    status, detail = step()
                except (EpigraphError, OSError) as error:
                    status, detail = "failed", str(error)
                boot.steps.append(Step(len(boot.steps) + 1, phase, name, status, redacted(detail)))
        boot.ok = all(step.status != "failed" for step in boot.steps)
        return boot

    def _phases(self) -> Iterator[tuple[str, dict[str, Callable[[], Result]]]]:
        yield "system", {"lock": self._lock, "manifest": self._manifest, "recovery": self._recover}
        yield "identity", {
            "IDENTITY.md": self._identity,
            "AGENTS.md": partial(self._documents, layout.CONSTITUTION, "PLAYBOOK.md"),
            "SOUL.md": partial(self._documents, "SOUL.md", "VOICE.md"),
            "USER.md": partial(self._documents, "USER.md"),
        }  # fmt: skip
        yield "environment", {
            "TOOLS.md": partial(self._documents, "TOOLS.md"),
            "SYSTEM.md": partial(self._documents, "SYSTEM.md", "HEARTBEAT.md"),
            "CHANNELS.md": partial(self._documents, "CHANNELS.md"),
            "POLICY.md": self._policy,
        }  # fmt: skip
        yield "memory", {
            "MEMORY.md": partial(self._entries, layout.MEMORY),
            "daily logs": self._logs,
            "active tasks": self._tasks,
            "lessons": partial(self._entries, layout.LESSONS),
            "self-reviews": partial(self._entries, layout.REVIEWS),
        }  # fmt: skip
        yield "capabilities", {
            "skills": self._skills,
            "tool registry": self._registry,
            "providers": self._providers,
        }  # fmt: skip
        yield "context", {"context pack": self._pack, "resume": self._resume}

    def _lock(self) -> Result:
        if self._crashed:
            return "warning", f"process {self._crashed} had not released {locks.SESSION}"
        return "ok", f"process {os.getpid()} holds {locks.SESSION}"

    def _manifest(self) -> Result:
        if manifest := self._contents.manifest:
            return "ok", f"{manifest.workspace_id}, version {manifest.workspace_version}"
        return "absent", "`epigraph workspace init` adds what is missing"

    def _recover(self) -> Result:
        folder = self._folder
        with locks.locked(folder, locks.WRITING) as writer:
            found = [f"process {id} had died" for id in sorted({self._crashed, writer} - {""})]
            drafts = len(folder.names_in(layout.DRAFTS))
            found += [f"text was rescued to {path}" for path in replacing.sweep(folder)]
            for path in (layout.PACK, layout.SKILL_INDEX, layout.SYNC_STATE, layout.TASK_GRAPH):
                drafts += folder.discard(path + DRAFT_SUFFIX)
            found += [f"unfinished writes cleared: {drafts}"] if drafts else []
            if torn := checkpoints.cut_torn_end(folder):
                path = replacing.set_aside(folder, layout.CHECKPOINTS, torn)
                found.append(f"an unfinished checkpoint was moved to {path}")
        return ("warning", "; ".join(found)) if found else ("ok", "the last run ended cleanly")

    def _identity(self) -> Result:
        identity = self._contents.identity
        if name := identity.get("name"):
            self._boot.name = redacted(name)
            return "ok", ", ".join(reversed(identity.values()))
        if self._folder.find("IDENTITY.md"):
            return "warning", "it gives no name: add a line such as - **Name:** coder"
        return "absent", "no such file"

    def _documents(self, *names: str) -> Result:
        found = [name for name in names if self._folder.find(name)]
        sizes = [f"{name}: {len(self._contents.text(name))} characters" for name in found]
        return ("ok", ", ".join(sizes)) if found else ("absent", "no such file")

    def _policy(self) -> Result:
        in_force = Approvals(self._folder).in_force()
        if waiting := in_force.waiting():
            return "warning", f"looser rules wait for approval: {', '.join(waiting)}"
        if self._folder.find(layout.POLICY):
            return "ok", f"rules: {len(in_force.current.rows)}"
        return "absent", "every tool that is not read-only requires approval"

    def _entries(self, name: str) -> Result:
        if self._folder.find(name):
            return "ok", f"entries: {len(self._contents.memories(name))}"
        return "absent", "no such file"

    def _logs(self) -> Result:
        days, recent = len(self._contents.days), self._contents.recent
        loaded = len({memory.source for memory in recent})
        detail = f"days: {days}; entries in the latest {loaded}: {len(recent)}"
        return ("ok", detail) if days else ("absent", "no logs")

    def _tasks(self) -> Result:
        states = Counter(task.state for task in self._contents.tasks)
        if not states and "\n" in self._contents.text(layout.TASK_LIST):
            return "warning", "it has text but no task: write each as - [ ] Title"
        if states or self._folder.find(layout.TASK_LIST):
            return "ok", ", ".join(f"{state}: {states[state]}" for state in (*OPEN, "done"))
        return "absent", "no such file"

    def _skills(self) -> Result:
        indexed = self._contents.skills
        entries = [{"path": it.path, **asdict(it.contract)} for it in indexed.skills]
        index = to_json({"skills": entries, "broken": indexed.broken})
        locks.publish(self._folder, layout.SKILL_INDEX, index.decode())
        if not (indexed.skills or indexed.broken):
            return "absent", "no skills"
        detail = "; ".join([f"indexed: {len(indexed.skills)}", *indexed.broken])
        return "warning" if indexed.broken else "ok", detail

    def _registry(self) -> Result:
        tiers = Counter(tool.tier or "no tier" for tool in self._contents.tools)
        detail = ", ".join(f"{tier}: {count}" for tier, count in sorted(tiers.items()))
        return ("ok", detail) if tiers else ("absent", "no tools")

    def _providers(self) -> Result:
        config = load_config(self._folder)
        keys = {name: provider.api_key for name, provider in config.providers.items()}
        variables = {name: variable_in(key) for name, key in keys.items() if key}
        unset = [f"{name} needs ${it}" for name, it in variables.items() if not os.getenv(it)]
        named = ", ".join([f"kernel at {config.kernel.endpoint or 'the default address'}", *keys])
        return "warning" if unset else "ok", "; ".join([named, *unset])

    def _pack(self) -> Result:
        try:
            built = self._build(self._contents)
        except (EpigraphError, OSError):
            self._folder.discard(layout.PACK)  # so that no agent starts from an outdated pack
            raise
        locks.publish(self._folder, layout.PACK, built.text)
        self._boot.pack_hash, self._boot.focus = built.hash, built.content["summary"]["focus"]
        omitted = sum(built.omitted.values())
        return "ok", f"{built.tokens} of {built.budget} tokens; items left out: {omitted}"

    def _resume(self) -> Result:
        found, damaged = checkpoints.read(self._folder)
        remarks = [f"{layout.CHECKPOINTS}, line {line} is damaged" for line in damaged[:10]]
        if not found:
            return "warning" if damaged else "absent", "; ".join(["no checkpoint", *remarks])
        last = self._boot.checkpoint = found[-1]
        self._boot.focus = last.agent_state.current_goal or self._boot.focus
        if last.context_hash not in (None, self._boot.pack_hash):
            remarks.append("the context has changed since")
        return "warning" if damaged else "ok", "; ".join([f"from {last.id}", *remarks])


class Status(Struct, kw_only=True):
    """A summary of a workspace. A field is None if its file could not be read."""

    root: str
    workspace_id: str | None = None
    name: str | None = None
    session: int | None
    """The id of the process that has a session open, if any."""
    tasks: dict[str, int] | None = None
    skills: int
    daily_logs: int
    checkpoint: str | None
    pack_hash: str | None
    synced_as: str | None
    awaiting_approval: list[str] | None = None
    """Tools whose looser rules are not yet in force."""
    set_aside: int
    problems: list[str]


def describe(folder: Folder) -> Status:
    """Returns a workspace's status. It needs no daemon and does not wait for a sync."""
    contents, saved = Contents(folder), checkpoints.read(folder)[0]
    status = Status(
        root=str(folder.root),
        session=locks.holder(folder, locks.SESSION),
        skills=len(contents.skills.skills),
        daily_logs=len(contents.days),
        checkpoint=saved[-1].id if saved else None,
        pack_hash=pack_hash(folder),
        synced_as=_field(folder, layout.SYNC_STATE, "agent"),
        set_aside=len(folder.names_in(layout.SET_ASIDE)),
        problems=[*contents.skills.broken],
    )
    fallible: dict[str, Callable[[], object]] = {
        "workspace_id": lambda: contents.manifest and contents.manifest.workspace_id,
        "name": lambda: contents.identity.get("name"),
        "tasks": lambda: dict(Counter(task.state for task in contents.tasks)),
        "awaiting_approval": lambda: Approvals(folder).in_force().waiting(),
    }
    for name, read in fallible.items():
        try:
            setattr(status, name, read())
        except (EpigraphError, OSError) as error:
            status.problems.append(str(error))
    return status


def pack_hash(folder: Folder) -> str | None:
    """Returns the hash of the context pack on disk, or None if there is none."""
    return _field(folder, layout.PACK, "hash")


def _field(folder: Folder, path: str, key: str) -> str | None:
    with suppress(ValueError, KeyError):
        fields = msgspec.json.decode(folder.read(path), type=dict[str, msgspec.Raw])
        return msgspec.json.decode(fields[key], type=str)
    return None

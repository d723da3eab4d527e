"""Stores session checkpoints in an append-only file of JSON lines. A boot resumes from the last."""

import os
from datetime import UTC, datetime
from typing import Annotated

import msgspec
from msgspec import Meta, Struct, field
from msgspec.structs import replace

from ...shared.errors import InvalidRequest, LimitExceeded, NotFound
from . import layout
from .folder import MAX_FILE_BYTES, Folder, redacted


class AgentState(Struct):
    """What the agent was thinking about when it saved a checkpoint."""

    current_goal: str | None = None
    """What the agent is trying to achieve."""
    recent_decisions: list[str] = []
    """What it has decided lately."""
    open_questions: list[str] = []
    """What it still needs to find out."""
    blockers: list[str] = []
    """What is in its way."""


class TaskState(Struct):
    """How far the agent had got with its task when it saved a checkpoint."""

    active_task_id: str | None = None
    """The id of the task that it is working on."""
    progress_percent: Annotated[float, Meta(ge=0, le=100)] = 0
    """How far it has got, from 0 to 100."""
    completed_steps: list[str] = []
    """The steps that are done."""
    pending_steps: list[str] = []
    """The steps that remain."""
    verification_status: str | None = None
    """How far the work has been verified, in any words."""


class Checkpoint(Struct):
    """A saved point in a session, from which a later session can resume."""

    id: str
    """Its id, which `restore` takes."""
    timestamp: str = ""
    """When it was saved, in ISO 8601."""
    session_id: str = ""
    """The session that saved it."""
    agent_state: AgentState = field(default_factory=AgentState)
    """The agent's goal, decisions, questions and blockers."""
    task_state: TaskState = field(default_factory=TaskState)
    """The progress of its task."""
    context_hash: str | None = None
    """The hash of the context pack that the agent was using."""
    restored_from: str | None = None
    """The id of the checkpoint that this is a copy of, if it was restored."""


def read(folder: Folder) -> tuple[list[Checkpoint], list[int]]:
    """Returns the checkpoints, oldest first, and the numbers of any damaged lines."""
    found, damaged = [], []
    decoder = msgspec.json.Decoder(Checkpoint)
    for number, line in enumerate(_content(folder).splitlines(), 1):
        try:
            found += [decoder.decode(line)] if line.strip() else []
        except ValueError:
            damaged.append(number)
    return found, damaged


def add(folder: Folder, checkpoint: Checkpoint) -> Checkpoint:
    """Appends a checkpoint with a new id and timestamp, and returns it once it is on disk."""
    now = datetime.now(UTC)
    id = f"chk-{now:%Y%m%d-%H%M%S}-{os.urandom(4).hex()}"
    try:
        line = msgspec.json.encode(replace(checkpoint, id=id, timestamp=now.isoformat()))
        line = redacted(line.decode()).encode() + b"\n"
        # Refuse now what could not be read back.
        checkpoint = msgspec.json.decode(line, type=Checkpoint)
    except (ValueError, TypeError) as error:
        raise InvalidRequest(f"bad checkpoint: {error}") from None
    before = _content(folder)
    if len(before) + len(line) >= MAX_FILE_BYTES:
        raise LimitExceeded(
            f"{layout.CHECKPOINTS} would pass {MAX_FILE_BYTES} bytes: move its old lines away"
        )
    with os.fdopen(folder.open(layout.CHECKPOINTS, os.O_WRONLY | os.O_APPEND), "wb") as file:
        file.write(line if before[-1:] in (b"", b"\n") else b"\n" + line)
        file.flush()
        os.fsync(file.fileno())
    with folder.enter(layout.STATE) as parent:
        os.fsync(parent)
    return checkpoint


def restore(folder: Folder, id: str) -> Checkpoint:
    """Appends a copy of an earlier checkpoint, so that it is the latest and none is lost."""
    for checkpoint in read(folder)[0]:
        if checkpoint.id == id:
            return add(folder, replace(checkpoint, restored_from=id))
    raise NotFound(f"checkpoint {id[:80]!r} not found: see `epigraph workspace checkpoint list`")


def cut_torn_end(folder: Folder) -> bytes:
    """Remove a last line that a crash left unfinished, and return it."""
    content = _content(folder)
    whole, _, end = content.rpartition(b"\n")
    if not end.strip() or len(content.splitlines()) not in read(folder)[1]:
        return b""
    folder.overwrite(layout.CHECKPOINTS, whole and whole + b"\n")
    return end


def _content(folder: Folder) -> bytes:
    return (folder.read_bytes(layout.CHECKPOINTS) or b"").removeprefix(b"\xef\xbb\xbf")

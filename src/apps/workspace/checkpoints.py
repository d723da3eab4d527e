"""Session checkpoints: lines of JSON that are only ever added to. A boot resumes from the last."""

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
    current_goal: str | None = None
    recent_decisions: list[str] = []
    open_questions: list[str] = []
    blockers: list[str] = []


class TaskState(Struct):
    active_task_id: str | None = None
    progress_percent: Annotated[float, Meta(ge=0, le=100)] = 0
    completed_steps: list[str] = []
    pending_steps: list[str] = []
    verification_status: str | None = None


class Checkpoint(Struct):
    id: str
    timestamp: str = ""
    session_id: str = ""
    agent_state: AgentState = field(default_factory=AgentState)
    task_state: TaskState = field(default_factory=TaskState)
    context_hash: str | None = None
    """That of the pack that the agent was working from."""
    restored_from: str | None = None


def read(folder: Folder) -> tuple[list[Checkpoint], list[int]]:
    """Oldest first, and the numbers of the lines that hold none, as after a crash in mid-write."""
    found, damaged = [], []
    decoder = msgspec.json.Decoder(Checkpoint)
    for number, line in enumerate(_content(folder).splitlines(), 1):
        try:
            found += [decoder.decode(line)] if line.strip() else []
        except ValueError:
            damaged.append(number)
    return found, damaged


def add(folder: Folder, checkpoint: Checkpoint) -> Checkpoint:
    """Under a new id and time. It is on disk when this returns."""
    now = datetime.now(UTC)
    id = f"chk-{now:%Y%m%d-%H%M%S}-{os.urandom(4).hex()}"
    try:
        line = msgspec.json.encode(replace(checkpoint, id=id, timestamp=now.isoformat()))
        line = redacted(line.decode()).encode() + b"\n"
        checkpoint = msgspec.json.decode(line, type=Checkpoint)  # one that cannot be read is none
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
    """Make a checkpoint the last again, by a copy, so that those after it are kept."""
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

"""What the parts of one sync share: the last synced state, the files, and the report."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import msgspec
from msgspec import Struct

from ....client.api.client import Client
from ....client.api.modes import Blocking
from ....shared.errors import AuthError, Conflict, EpigraphError, ShardUnavailable
from ....shared.names import agent_name
from .. import layout, replacing
from ..config import Resolution
from ..folder import Folder, decode, redacted, text_of
from ..tasks import State

CAUSE = "workspace sync"


class SyncState(Struct):
    """What both sides last agreed on. Without it, all that differs is a conflict."""

    agent: str = ""
    documents: dict[str, str] = {}
    merging: dict[str, tuple[str, str]] = {}
    """The digest of a merge that is about to be written, and the base that holds once it is."""
    tasks: dict[str, tuple[str, State]] = {}
    policy: dict[str, str] | None = None
    daemon: str = ""
    cursors: dict[str, int] = {}
    days: dict[str, str] = {}
    """The digest of each day's generated lines."""


class Disagreement(Struct):
    path: str
    line: int
    local: str | None
    remote: str | None
    resolution: Resolution
    """`ask` if it is still open."""


class Synced(Struct):
    written: list[str] = []
    """Files."""
    sent: list[str] = []
    """Files whose changes went to the daemon."""
    conflicts: list[Disagreement] = []
    set_aside: list[str] = []
    """Files that keep text which lost a conflict, or which the daemon did not take."""
    notes: list[str] = []
    problems: list[str] = []
    """Why some files were not synced."""

    @property
    def changed(self) -> bool:
        return bool(self.written or self.sent)

    @property
    def ok(self) -> bool:
        return not self.problems and all(each.resolution != "ask" for each in self.conflicts)


class File(NamedTuple):
    path: str
    content: bytes | None
    text: str


class Run:
    def __init__(self, folder: Folder, client: Client[Blocking], resolution: Resolution) -> None:
        self.folder = folder
        self.client = client
        self.graph = client.graph(agent_name(client.agent))
        self.resolution = resolution
        self.report = Synced()
        self.interruptions: list[str] = []
        try:
            content = folder.read_bytes(layout.SYNC_STATE) or b"{}"
            self.state = msgspec.json.decode(content, type=SyncState)
        except ValueError:
            self.state = SyncState()
            self.report.notes.append(f"{layout.SYNC_STATE} was damaged, and is made again")
        if self.state.agent not in ("", client.agent):
            raise Conflict(f"this is {self.state.agent}'s workspace, not {client.agent}'s")

    def save(self) -> None:
        self.folder.overwrite(layout.SYNC_STATE, msgspec.json.encode(self.state, order="sorted"))

    def rescan(self) -> None:
        self.folder = Folder(self.folder.root)

    def open(self, path: str) -> File:
        content = self.folder.read_bytes(path)
        return File(path, content, decode(content or b"", path))

    def write(self, file: File, text: str) -> File:
        """No text deletes the file. Raises `Changed` if it was saved since it was opened."""
        if text == file.text:
            return file
        ending = "\r\n" if b"\r\n" in (file.content or b"") else "\n"
        content = text.replace("\n", ending).encode() or None
        replacing.replace(self.folder, file.path, file.content, content)
        self.report.written.append(file.path)
        return File(file.path, content, text)

    def set_aside(self, origin: str, text: str) -> str:
        path = replacing.set_aside(self.folder, origin, redacted(text).encode())
        self.report.set_aside.append(path)
        return path

    def disagree(self, conflict: Disagreement) -> None:
        """Report a conflict, and keep each side that may not stay as it was."""
        self.report.conflicts.append(conflict)
        path, _, local, remote, resolution = msgspec.structs.astuple(conflict)
        sides = {"ask": [], "local": [remote], "remote": [local], "merge": [local, remote]}
        if lost := [side.removesuffix("\n") for side in sides[resolution] if side]:
            self.set_aside(path, text_of(lost))

    @contextmanager
    def attempt(self, path: str) -> Iterator[None]:
        """One file's trouble does not keep the others from being synced."""
        try:
            yield
        except replacing.Changed as error:
            self.interruptions.append(str(error))
        except (ShardUnavailable, AuthError):
            raise
        except (EpigraphError, OSError) as error:
            message = str(error)
            self.report.problems.append(message if path in message else f"{path}: {message}")

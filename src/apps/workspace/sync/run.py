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
    """What the files and the graph held after the last sync, which is the base for merging.

    Without it, every difference is a conflict.
    """

    agent: str = ""
    documents: dict[str, str] = {}
    merging: dict[str, tuple[str, str]] = {}
    """For a merge that is about to be written, its digest and the base to use once it is."""
    tasks: dict[str, tuple[str, State]] = {}
    policy: dict[str, str] | None = None
    daemon: str = ""
    cursors: dict[str, int] = {}
    days: dict[str, str] = {}
    """The digest of each day's generated lines."""


class Disagreement(Struct):
    """A conflict between a file and the graph."""

    path: str
    line: int
    local: str | None
    remote: str | None
    resolution: Resolution
    """How it was resolved. `ask` means that it is still unresolved."""


class Synced(Struct):
    """The report of a sync."""

    written: list[str] = []
    """The files that were changed on disk."""
    sent: list[str] = []
    """Files whose changes went to the daemon."""
    conflicts: list[Disagreement] = []
    set_aside: list[str] = []
    """The files that now keep text which lost a conflict, or which the daemon refused."""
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
    """A file as it was when it was read. `content` is None if it did not exist."""

    path: str
    content: bytes | None
    text: str


class Run:
    """The state of one sync in progress."""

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
        """Lists the folder again, to see the files that have been created."""
        self.folder = Folder(self.folder.root)

    def open(self, path: str) -> File:
        content = self.folder.read_bytes(path)
        return File(path, content, decode(content or b"", path))

    def write(self, file: File, text: str) -> File:
        """Writes a file, or deletes it if `text` is empty.

        Raises `Changed` if someone has saved it since it was opened.
        """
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
        """Reports a conflict, and sets aside each version that its resolution may overwrite."""
        self.report.conflicts.append(conflict)
        path, _, local, remote, resolution = msgspec.structs.astuple(conflict)
        sides = {"ask": [], "local": [remote], "remote": [local], "merge": [local, remote]}
        if lost := [side.removesuffix("\n") for side in sides[resolution] if side]:
            self.set_aside(path, text_of(lost))

    @contextmanager
    def attempt(self, path: str) -> Iterator[None]:
        """Reports an error about one file, so that the other files are still synced."""
        try:
            yield
        except replacing.Changed as error:
            self.interruptions.append(str(error))
        except (ShardUnavailable, AuthError):
            raise
        except (EpigraphError, OSError) as error:
            message = str(error)
            self.report.problems.append(message if path in message else f"{path}: {message}")

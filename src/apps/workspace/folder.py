"""Reads and writes a workspace's files without leaving the workspace.

- A read follows symbolic links only inside the workspace, because what is read goes into prompts
  and graphs.
- A write follows no links. Each folder on its path is opened relative to its parent's descriptor,
  so a link that is created meanwhile cannot redirect it.
"""

import errno
import os
import re
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from hashlib import sha256
from pathlib import Path

from ...shared.errors import InvalidRequest, LimitExceeded
from ...shared.limits import MIB
from . import layout

MAX_FILE_BYTES = 16 * MIB  # files are read whole; the largest daily log is a quarter of this
DRAFT_SUFFIX = ".part"

_TOKEN = re.compile(r"eg1\.[\w-]{40,}")


def digest(content: str | bytes) -> str:
    return sha256(content.encode() if isinstance(content, str) else content).hexdigest()


def redacted(text: str) -> str:
    """Returns the text with every agent token replaced by `(token)`."""
    return _TOKEN.sub("(token)", text)


def decode(content: bytes, path: str) -> str:
    """Decodes a file as UTF-8 and normalises its line endings. `path` is for error messages."""
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise InvalidRequest(f"{path}, line {line}: not UTF-8: save the file as UTF-8") from None
    if "\0" in text:
        raise InvalidRequest(f"{path} holds NUL characters: save the file as UTF-8")
    return normalised(text)


def normalised(text: str) -> str:
    """Returns the text with every line, including the last, ending in a line feed.

    The Markdown parser and `lines_of` then number lines the same way.
    """
    if "\r" in text:
        text = re.sub(r"\r?\r\n|\r", "\n", text)
    return text if text.endswith("\n") or not text else text + "\n"


def lines_of(text: str) -> list[str]:
    """Splits normalised text into lines. `str.splitlines` would also split at form feeds."""
    return text.split("\n")[:-1]


def text_of(lines: list[str]) -> str:
    return "".join(f"{line}\n" for line in lines)


class Folder:
    """A workspace's root folder. It caches its listing, so make a new one to see new files."""

    def __init__(self, root: Path) -> None:
        self.root = root

    def names_in(self, folder: str) -> list[str]:
        try:
            return sorted(os.listdir(self.root / folder))  # noqa: PTH208  (no Path for each)
        except (FileNotFoundError, NotADirectoryError):
            return []

    @cached_property
    def paths(self) -> list[str]:
        """The paths of everything in the folders where well-known files and daily logs may be."""
        return [
            f"{folder}/{name}" if folder else name
            for folder in layout.FOLDERS
            for name in self.names_in(folder)
        ]

    @cached_property
    def _named(self) -> list[tuple[str, str]]:
        return [(name, path) for path in self.paths if (name := layout.name_of(path))]

    def find(self, name: str) -> list[str]:
        """Returns the paths of the well-known files of this name, such as `POLICY.md`."""
        return [path for found, path in self._named if found == name]

    def logs(self) -> dict[str, list[str]]:
        """Returns the paths of each day's logs, oldest day first, and shortest name first."""
        days: dict[str, list[str]] = {}
        for path in sorted(self.paths, key=lambda path: len(path.rpartition("/")[2])):
            if day := layout.day_of(path):
                days.setdefault(day, []).append(path)
        return dict(sorted(days.items()))

    def read_bytes(self, path: str) -> bytes | None:
        """Returns a file's content, or None if there is no such file."""
        # This avoids pathlib, which would take most of the time of a sync that changes nothing.
        target, is_following = str(self.root), False
        try:
            for name in path.split("/"):
                target += f"/{name}"
                status = os.lstat(target)
                if stat.S_ISLNK(status.st_mode) or name == "..":
                    target, is_following = os.path.realpath(target), True
                    if not Path(target).is_relative_to(self.root):
                        raise InvalidRequest(
                            f"{path} leads out of the workspace by a link: copy the file in"
                        )
                    status, is_following = os.lstat(target), False
        except (FileNotFoundError, NotADirectoryError):
            if is_following:
                raise InvalidRequest(f"{path} has a link to nothing") from None
            return None
        if not stat.S_ISREG(status.st_mode):
            raise InvalidRequest(f"{path} is not a regular file")
        if status.st_size > MAX_FILE_BYTES:
            raise LimitExceeded(f"{path} is past the limit of {MAX_FILE_BYTES} bytes: split it")
        with os.fdopen(os.open(target, os.O_RDONLY | os.O_NOFOLLOW), "rb", 0) as file:
            return file.read()

    def read(self, path: str) -> str:
        """Returns a file's normalised text, which is empty if there is no such file."""
        return decode(self.read_bytes(path) or b"", path)

    @contextmanager
    def enter(self, folder: str) -> Iterator[int]:
        """Opens a folder for writing, creating it if needed, and yields its descriptor."""
        descriptor = os.open(self.root, os.O_RDONLY | os.O_DIRECTORY)
        try:
            for name in filter(None, folder.split("/")):
                descriptor, parent = _step_into(descriptor, name, folder), descriptor
                os.close(parent)
            yield descriptor
        finally:
            os.close(descriptor)

    def open(self, path: str, flags: int) -> int:
        """Opens or creates a file without following links, and returns its descriptor."""
        folder, _, name = path.rpartition("/")
        with self.enter(folder) as parent:
            return os.open(name, flags | os.O_CREAT | os.O_NOFOLLOW, 0o666, dir_fd=parent)

    def overwrite(self, path: str, content: bytes) -> bool:
        """Atomically replaces a file that only programs write. Returns whether it changed."""
        with suppress(InvalidRequest):  # if the path is a link, it is replaced
            if self.read_bytes(path) == content:
                return False
        folder, _, name = path.rpartition("/")
        with self.enter(folder) as parent:
            write_draft(parent, name + DRAFT_SUFFIX, content)
            os.replace(name + DRAFT_SUFFIX, name, src_dir_fd=parent, dst_dir_fd=parent)
            os.fsync(parent)
        return True

    def discard(self, path: str) -> bool:
        """Deletes a file that only programs write. Returns whether it existed."""
        folder, _, name = path.rpartition("/")
        with self.enter(folder) as parent, suppress(FileNotFoundError):
            os.unlink(name, dir_fd=parent)
            return True
        return False


def write_draft(parent: int, name: str, content: bytes, mode: int | None = None) -> None:
    """Writes and flushes a new file in the folder whose descriptor is `parent`."""
    with suppress(FileNotFoundError):
        os.unlink(name, dir_fd=parent)
    descriptor = os.open(name, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666, dir_fd=parent)
    with os.fdopen(descriptor, "wb") as file:
        if mode is not None:
            os.fchmod(descriptor, mode)
        file.write(content)
        file.flush()
        os.fsync(descriptor)


def _step_into(parent: int, name: str, folder: str) -> int:
    if name == "..":
        raise InvalidRequest(f"{folder} leads out of the workspace")
    with suppress(FileExistsError):
        os.mkdir(name, dir_fd=parent)
    try:
        return os.open(name, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=parent)
    except OSError as error:
        if error.errno not in (errno.ELOOP, errno.ENOTDIR):
            raise
        raise InvalidRequest(f"cannot write in {folder}: {name} is a link or a file") from None

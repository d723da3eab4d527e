"""The files that readers and writers are given, with progress, warnings and atomic replacement."""

import os
import secrets
import shutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from io import TextIOWrapper
from pathlib import Path
from typing import TextIO

from ...shared.contracts.query import Constraint

_PROGRESS_STEP_LINES = 4096

Warn = Callable[[str], None]


def printable(text: str) -> str:
    """Returns text as one line with no control characters, which is safe to print."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)


def locate(path: Path, line: int | None = None) -> str:
    return printable(str(path)) + ("" if line is None else f", line {line}")


@dataclass
class InputFile:
    """A file that is being read. A reader keeps `line` current, so that errors can name it."""

    path: Path
    on_warning: Warn
    on_progress: Callable[[int], None] | None = None
    on_embedding: Callable[[str, list[float]], None] | None = None
    graph: str | None = None
    line: int | None = None
    multigraph: bool = False
    """Whether the file says that its edges are distinct, even those that look alike."""
    constraints: list[Constraint] = field(default_factory=list)
    """A reader adds the constraints that the file declares."""
    _position: int = 0
    _warned: set[str] = field(default_factory=set)

    def warn(self, message: str) -> None:
        """Report each message once, at the first line that it applies to."""
        if message not in self._warned:
            self._warned.add(message)
            self.on_warning(f"{locate(self.path, self.line)}: {message}")

    def reach(self, position: int) -> None:
        """Report that the file is read up to this byte."""
        if self.on_progress and position > self._position:
            self.on_progress(position - self._position)
            self._position = position

    def lines(self) -> Iterator[tuple[int, str]]:
        """Yields each line, with its number and its ending. CR CR LF counts as one ending."""
        number, previous = 0, ""
        with self.path.open("rb") as raw, TextIOWrapper(raw, "utf-8-sig", newline="") as file:
            try:
                for text in file:
                    if text != "\r\n" or not previous.endswith("\r"):
                        number += 1
                    if number % _PROGRESS_STEP_LINES == 0 and raw.seekable():
                        self.reach(raw.tell())
                    previous = text
                    yield number, text
            except UnicodeDecodeError as error:
                self.line = number + 1 + error.object.count(b"\n", 0, error.start)
                raise


@dataclass
class OutputFile:
    """A file that is being written. Each is written under a temporary name until `commit`."""

    path: Path
    on_warning: Warn
    vectors: Mapping[str, Sequence[float]]
    constraints: Sequence[Constraint] = ()
    _drafts: dict[Path, Path] = field(default_factory=dict)

    def warn(self, message: str) -> None:
        self.on_warning(f"{locate(self.path)}: {message}")

    @contextmanager
    def open(self, path: Path) -> Iterator[TextIO]:
        if path.exists() and not path.is_file():
            raise ValueError("only a regular file can be replaced")
        draft = self._drafts[path] = path.resolve().with_name(f".{secrets.token_hex(8)}.part")
        with draft.open("x", encoding="utf-8", newline="") as file:
            with suppress(FileNotFoundError):
                shutil.copymode(path, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())

    def commit(self) -> list[Path]:
        for path, draft in self._drafts.items():
            draft.replace(path.resolve())
        return list(self._drafts)

    def discard(self) -> None:
        for draft in self._drafts.values():
            draft.unlink(missing_ok=True)

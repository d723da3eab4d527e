"""Replaces a file that a person may be saving at the same moment, without losing their text.

Editors take no lock, so comparing and then renaming would lose a save made between the two steps.
Instead, the new file (the draft) and the old one are swapped atomically, and the old one is checked
afterwards.

- A draft's name holds the digests of the expected old text and of the new text.
- A file among the drafts that matches neither digest must be a person's save, even after a crash.
- Only `sweep` deletes drafts, and it first copies such a save to the set-aside folder.
"""

import ctypes
import errno
import fcntl
import os
import signal
import stat
import sys
from contextlib import suppress

from ...shared.errors import Conflict, InvalidRequest
from . import layout
from .folder import DRAFT_SUFFIX, Folder, digest, write_draft

_RENAME_EXCHANGE = 2
_renameat2 = getattr(ctypes.CDLL(None, use_errno=True), "renameat2", None)


class Changed(Conflict):
    """Something changed between reading it and writing it. Another try may succeed."""


def replace(folder: Folder, path: str, old: bytes | None, new: bytes | None) -> None:
    """Write `new`, or delete the file if that is None, provided that it holds `old`."""
    directory, _, name = path.rpartition("/")
    draft = ".".join([digest(old or b""), digest(new or b""), os.urandom(4).hex()])
    changed = Changed(f"{path} was saved during the sync: the next one will take it up")
    with folder.enter(directory) as parent, folder.enter(layout.DRAFTS) as drafts:
        try:
            mode = None if old is None else _mode(parent, name, path)
            if new is None:
                os.rename(name, draft, src_dir_fd=parent, dst_dir_fd=drafts)
            else:
                write_draft(drafts, draft + DRAFT_SUFFIX, new, mode)
                os.rename(draft + DRAFT_SUFFIX, draft, src_dir_fd=drafts, dst_dir_fd=drafts)
                if old is None:
                    os.link(draft, name, src_dir_fd=drafts, dst_dir_fd=parent)
                    os.unlink(draft, dir_fd=drafts)
                else:
                    _exchange(drafts, draft, parent, name)
            if old is not None and folder.read_bytes(f"{layout.DRAFTS}/{draft}") != old:
                if new is None:
                    os.link(draft, name, src_dir_fd=drafts, dst_dir_fd=parent)
                else:
                    _exchange(drafts, draft, parent, name)
                raise changed
        except (FileExistsError, FileNotFoundError):
            raise changed from None
        os.fsync(parent)


def set_aside(folder: Folder, origin: str, content: bytes) -> str:
    """Saves text that is about to be overwritten in the set-aside folder, and returns its path.

    The same text is saved only once.
    """
    path = f"{layout.SET_ASIDE}/{digest(content)[:12]}-{origin.rpartition('/')[2]}"
    folder.overwrite(path, content)
    return path


def sweep(folder: Folder) -> list[str]:
    """Deletes the drafts. Returns the paths where people's text among them was saved."""
    kept = []
    for name in folder.names_in(layout.DRAFTS):
        with folder.enter(layout.DRAFTS) as drafts:
            if _is_being_written(drafts, name):
                continue
            content = folder.read_bytes(f"{layout.DRAFTS}/{name}")
            if content and not name.endswith(DRAFT_SUFFIX) and digest(content) not in name:
                kept.append(set_aside(folder, "saved-during-sync.md", content))
            os.unlink(name, dir_fd=drafts)
    return kept


def _mode(parent: int, name: str, path: str) -> int:
    mode = os.stat(name, dir_fd=parent, follow_symlinks=False).st_mode
    if not stat.S_ISREG(mode):
        raise InvalidRequest(f"{path} is a link, and nothing is written through one")
    return stat.S_IMODE(mode)


def _exchange(drafts: int, draft: str, parent: int, name: str) -> None:
    if _renameat2:
        if not _renameat2(drafts, os.fsencode(draft), parent, os.fsencode(name), _RENAME_EXCHANGE):
            return
        if (code := ctypes.get_errno()) not in (errno.EINVAL, errno.ENOSYS):
            raise OSError(code, os.strerror(code), name)
    # This file system has no atomic swap, so a save between the next two calls could be lost.
    os.link(name, f"{draft}.old", src_dir_fd=parent, dst_dir_fd=drafts)
    os.rename(draft, name, src_dir_fd=drafts, dst_dir_fd=parent)
    os.rename(f"{draft}.old", draft, src_dir_fd=drafts, dst_dir_fd=drafts)


def _is_being_written(drafts: int, name: str) -> bool:
    """Returns whether any process has the draft open for writing.

    An editor that opened the file before the swap is still writing to the old one.
    """
    if sys.platform == "linux":
        with suppress(OSError), os.fdopen(os.open(name, os.O_RDONLY, dir_fd=drafts)) as file:
            fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGURG)  # the default, SIGIO, would kill us
            try:
                fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_RDLCK)
            except BlockingIOError:  # a read lease is refused while any writer has the file open
                return True
    return False

"""Replacing a file that a person may be saving at that very moment.

No editor takes a lock, so to compare and then rename would lose a save that came between the two.
Here the new file and the old one change places in one step, and the old one is judged afterwards.

- A draft's name holds the digests of the text that was read and of the text to be written.
- So whatever lies among the drafts with any other digest is a person's, after a crash too.
- A draft is deleted only by `sweep`, which sets such text aside first.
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
    """Keep text that has lost its place. Returns where; the same text is kept only once."""
    path = f"{layout.SET_ASIDE}/{digest(content)[:12]}-{origin.rpartition('/')[2]}"
    folder.overwrite(path, content)
    return path


def sweep(folder: Folder) -> list[str]:
    """Clear the drafts away. Returns the files in which people's text was set aside."""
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
    # A file system that cannot exchange leaves a gap of one system call.
    os.link(name, f"{draft}.old", src_dir_fd=parent, dst_dir_fd=drafts)
    os.rename(draft, name, src_dir_fd=drafts, dst_dir_fd=parent)
    os.rename(f"{draft}.old", draft, src_dir_fd=drafts, dst_dir_fd=drafts)


def _is_being_written(drafts: int, name: str) -> bool:
    """An editor that opened the file before the exchange goes on writing to the old one."""
    if sys.platform == "linux":
        with suppress(OSError), os.fdopen(os.open(name, os.O_RDONLY, dir_fd=drafts)) as file:
            fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGURG)  # the default would end the process
            try:
                fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_RDLCK)
            except BlockingIOError:  # a read lease is refused while any writer has the file open
                return True
    return False

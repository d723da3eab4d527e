"""Finds the documents to ingest, in a folder or in a mapping, and notes what is left out."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import rignore

from ...shared.errors import InvalidRequest, NotFound
from ...shared.taxonomy import well_formed
from .readers import SUFFIXES, max_bytes, missing_extra, suffix_of

_DEPENDENCY_FOLDERS = ("node_modules", "site-packages")
_LOGSEQ_BACKUPS = (("logseq", "bak"), ("logseq", "version-files"))
_IGNORED = "an ignore file such as .gitignore excludes it"
_LINK_TO_IGNORED = "it is a link to a file that is ignored, hidden or outside the folder"


@dataclass
class Collection:
    """The documents of one call of `ingest`. A document's path in the graph is its source."""

    root: str
    """What each source starts with, up to and including a slash."""
    readers: dict[str, Callable[[], bytes | str]] = field(default_factory=dict)
    """By source, a function that returns the document's content."""
    left_out: dict[str, str] = field(default_factory=dict)
    """By source, why a file or a folder is not read. A folder's source ends with a slash."""
    removed: set[str] = field(default_factory=set)
    """The sources that the caller asked to remove."""
    folder: Path | None = None
    """The folder that `root` stands for, if the documents are files."""
    is_whole_folder: bool = False

    def is_gone(self, source: str) -> bool:
        """Returns whether a stored document that is not among `readers` is to be removed."""
        if not (self.folder and self.is_whole_folder and source.startswith(self.root)):
            return source in self.removed
        folders = (source[: at + 1] for at, char in enumerate(source) if char == "/")
        reasons = map(self.left_out.get, (source, *folders))
        is_ignored = not {_IGNORED, _LINK_TO_IGNORED}.isdisjoint(reasons)
        return is_ignored or not os.path.isfile(self._file(source))  # noqa: PTH113

    def exists(self, source: str) -> bool:
        """Returns whether there is a file or a folder at this source, be it a document or not."""
        return bool(self.folder) and os.path.exists(self._file(source))  # noqa: PTH110

    def _file(self, source: str) -> str:
        """Returns a source's path as text, because `Path`'s methods raise for a name that is too
        long.
        """
        return f"{self.folder}/{os.path.relpath(source, self.root)}"


def collection_of_texts(texts: Mapping[str, str | None], name: str | None) -> Collection:
    """Returns the collection of texts by path. A text of None removes that document."""
    collection = Collection(f"{name.rstrip('/')}/" if name else "")
    for path, text in texts.items():
        if text is None:
            collection.removed.add(collection.root + path)
        else:
            collection.readers[collection.root + path] = partial(str, text)
    return collection


def collection_at(path: Path, name: str | None, include_ignored: bool = False) -> Collection:
    """Returns the collection of one file, or of a folder. `name` stands for the folder."""
    if not path.exists():
        raise NotFound(f"{str(path)!r} does not exist")
    path = path.resolve()
    folder = path if path.is_dir() else path.parent
    root = (name or folder.as_posix()).rstrip("/") + "/"
    collection = Collection(root, folder=folder, is_whole_folder=path == folder)
    if path != folder:
        collection.readers[root + path.name] = partial(_read_file, path, folder)
        return collection
    _add_folder(collection, folder, None if include_ignored else not_ignored(folder))
    # An empty folder may be a disk that is not mounted, which must not remove every document.
    if not collection.readers and _IGNORED not in collection.left_out.values():
        reasons = "".join(f"; {it}: {why}" for it, why in [*collection.left_out.items()][:3])
        raise InvalidRequest(f"{str(path)!r} holds no file that can be ingested{reasons}")
    return collection


def not_ignored(folder: Path) -> set[Path]:
    """Returns the files and folders below `folder` that no ignore file excludes.

    The rules are git's: every .gitignore from the repository's root down, .git/info/exclude and
    the user's global file. `.ignore` files count too, as does a .gitignore with no repository.
    """
    # Inside a repository, `require_git` keeps out the rules of any folder above its root.
    in_repository = any((it / ".git").exists() for it in (folder, *folder.parents))
    walker = rignore.walk(
        folder,
        ignore_hidden=True,
        require_git=in_repository,
        additional_ignores=[f"{name}/" for name in _DEPENDENCY_FOLDERS],
    )
    found: set[Path] = set()
    while True:
        try:
            found.update(filter(None, walker))
            break
        except ValueError:
            continue  # the walker raises this for a name that is not UTF-8, and can then go on
        except OSError as error:
            raise InvalidRequest(f"cannot list {str(folder)!r}: {error}") from None
    for each in (*filter(Path.is_dir, found), *folder.parents):
        _check_ignore_files(each)
    return found


def _check_ignore_files(folder: Path) -> None:
    """Refuses an ignore file that is not UTF-8. The walker stops reading it at the first such line,
    and would then take the files that its later rules exclude."""
    for file in (folder / name for name in (".gitignore", ".ignore", ".git/info/exclude")):
        try:
            if file.is_file():
                file.read_bytes().decode()
        except UnicodeDecodeError:
            raise InvalidRequest(f"{str(file)!r} is not UTF-8: save it as that") from None


def _add_folder(collection: Collection, folder: Path, allowed: set[Path] | None) -> None:
    def fail(error: OSError) -> None:
        raise InvalidRequest(f"cannot list {error.filename!r}: {error.strerror}")

    for parent, folders, files in os.walk(folder, onerror=fail):
        entries = [(name, False) for name in sorted(files)] + [(it, True) for it in sorted(folders)]
        folders.clear()
        for name, is_folder in entries:
            path = Path(parent, name)
            source = collection.root + path.relative_to(folder).as_posix()
            if reason := _reason_to_leave_out(path, is_folder, allowed):
                collection.left_out[source + "/" * is_folder] = reason
            elif is_folder:
                folders.append(name)
            else:
                collection.readers[source] = partial(_read_file, path, folder)


def _reason_to_leave_out(path: Path, is_folder: bool, allowed: set[Path] | None) -> str | None:
    if path.name.startswith("."):
        return "it is hidden"
    if well_formed(path.name) != path.name:
        return "its name is not UTF-8"
    if is_folder and path.name in _DEPENDENCY_FOLDERS:
        return "it holds installed packages"
    if allowed is not None and path not in allowed:
        return _IGNORED
    if is_folder and path.parts[-2:] in _LOGSEQ_BACKUPS:
        return "it holds Logseq's old copies of pages"
    if is_folder:
        return "it is a link to a folder: ingest that separately" if path.is_symlink() else None
    if allowed is not None and path.is_symlink() and Path(os.path.realpath(path)) not in allowed:
        return _LINK_TO_IGNORED
    if suffix_of(path.name) not in SUFFIXES:
        return "there is no reader for this kind of file"
    return missing_extra(path.name)


def _read_file(file: Path, folder: Path) -> bytes:
    if not file.resolve().is_relative_to(folder):
        raise ValueError("it is a link that leads out of the folder")
    if not file.is_file():
        raise ValueError("it is not a regular file")
    if file.stat().st_size > (limit := max_bytes(file.name)):
        raise ValueError(f"it is past the limit of {limit} bytes")
    return file.read_bytes()

"""Which project a folder belongs to, and what `epigraph setup` chose for it.

A git repository is one project, with all of its worktrees and subfolders. Its record lies in git's
common directory, which the worktrees share and no commit includes. A folder outside any repository
is a project too, and its record lies in the user's config folder.
"""

import fcntl
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import sha256
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
from msgspec import Struct, field

from ...shared.errors import InvalidRequest
from ...shared.folders import answers, listed_sockets
from ...shared.names import team_name
from ...shared.settings import config_file, load_settings

_RECORD_FILE = "epigraph.json"
_NAME_CHARS = 20  # of the folder's name. The project's id is part of longer ids.


class HostOptions(Struct, omit_defaults=True):
    """The options of `epigraph setup` that each host has for itself."""

    agent: str | None = None
    graph: str | None = None
    tools: str | None = None


class Record(Struct, omit_defaults=True):
    """What `epigraph setup` stores for one project, or with `--user` for every project."""

    id: str = ""
    """The folder's name and a random suffix, so that two folders of one name differ."""
    path: str = ""
    """Where this record was written, which tells a copied repository from a moved one."""
    repository: str = ""
    """The first commit, which all clones have. It is empty until it is known."""
    team: str | None = None
    capture: bool = True
    connection: dict[str, Any] = field(default_factory=dict)
    """The options of `connect` that say where the daemon is."""
    hosts: dict[str, HostOptions] = field(default_factory=dict)
    worktrees: dict[str, dict[str, HostOptions]] = field(default_factory=dict)
    """For each linked worktree that was given an agent of its own, its options by host."""
    accounts: list[str] = field(default_factory=list)
    """Every agent that was ever named for the project, so that its conversations can be erased."""
    projects: dict[str, list[str]] = field(default_factory=dict)
    """In the user's record: for each host, the records of the projects that share its config."""


class Checkout(NamedTuple):
    """A git worktree, or a plain folder. It is found without running git, which is slower."""

    root: Path
    git_dir: Path | None = None
    common_dir: Path | None = None

    @classmethod
    def find(cls, folder: Path) -> "Checkout":
        """Return the worktree that holds a path. A submodule counts as part of its superproject."""
        folder = Path(os.path.realpath(folder))
        for root in (folder, *folder.parents):
            git_dir = root / ".git"
            if os.path.isfile(git_dir):  # noqa: PTH113 - unlike `Path.is_file`, it never raises
                git_dir = (root / _read_path(git_dir).removeprefix("gitdir: ")).resolve()
            if not os.path.isfile(git_dir / "HEAD"):  # noqa: PTH113
                if read_record(cls(root).record_file).hosts:  # `setup` has been run there
                    return cls(root)
            elif (git_dir / "commondir").exists():
                return cls(root, git_dir, (git_dir / _read_path(git_dir / "commondir")).resolve())
            elif not _is_submodule(root, git_dir) or (git_dir / _RECORD_FILE).exists():
                return cls(root, git_dir, git_dir)
        return cls(folder)

    @property
    def main_root(self) -> Path:
        """The root of the main worktree. For a bare repository, it is the repository's folder."""
        if self.common_dir is None or self.common_dir == self.git_dir:
            return self.root
        return self.common_dir.parent if self.common_dir.name == ".git" else self.common_dir

    @property
    def worktree_name(self) -> str | None:
        """Git's name for a linked worktree. The main worktree has none."""
        return self.git_dir.name if self.git_dir and self.git_dir != self.common_dir else None

    @property
    def record_file(self) -> Path:
        if self.common_dir:
            return self.common_dir / _RECORD_FILE
        name = sha256(bytes(self.root)).hexdigest()[:24]
        return config_file().with_name("projects") / f"{name}.json"

    def read_record(self) -> Record:
        """Return the project's record. It has no id if it is new, or a copy of another's."""
        record = read_record(self.record_file)
        if self.common_dir and not record.id:  # it may have been set up before `git init`
            record = read_record(Checkout(self.main_root).record_file)
            record.path = ""
        elif record.id and record.path != str(self.record_file):
            if read_record(Path(record.path)).id == record.id and not self._is_at(record.path):
                record.id = ""
            record.path = ""
        return record

    def complete(self, record: Record) -> None:
        """Give a record its id and path, and the repository's first commit if there is one."""
        name = re.sub(r"[^a-z0-9]+", "-", self.main_root.name.lower().removesuffix(".git"))
        name = name.strip("-")[:_NAME_CHARS] or "project"
        record.id = record.id or f"{name}-{os.urandom(4).hex()}"
        record.path = str(self.record_file)
        # A shallow clone's first commit is not that of the other clones.
        if self.common_dir and not (record.repository or (self.common_dir / "shallow").exists()):
            first = self.git("rev-list", "--max-parents=0", "--first-parent", "HEAD")
            record.repository = first.strip()

    def git(self, *arguments: str) -> str:
        """Run git in the worktree and return its output, which is empty if it fails."""
        import subprocess

        command = ["git", "--no-optional-locks", *arguments]
        done = subprocess.run(command, cwd=self.root, capture_output=True, stdin=subprocess.DEVNULL)
        return "" if done.returncode else os.fsdecode(done.stdout)

    def git_paths(self, *arguments: str) -> list[str]:
        """Run a git command that was given `-z`, and return the paths that it prints."""
        return self.git(*arguments).split("\0")[:-1]

    def path_of(self, file: Path) -> str | None:
        """Return a file's path from its worktree's root, or None if it is outside this project."""
        theirs = Checkout.find(file.parent)
        if self.common_dir and theirs.common_dir == self.common_dir:
            return file.relative_to(theirs.root).as_posix()
        return file.relative_to(self.root).as_posix() if file.is_relative_to(self.root) else None

    def _is_at(self, path: str) -> bool:
        """Whether a path is another way to the same record, as through a bind mount."""
        return self.record_file.samefile(path)


class Project(NamedTuple):
    """A project as one host sees it, from one worktree."""

    checkout: Checkout
    id: str
    team: str
    """The team whose graph is the board and the memory. By default it is the project's id."""
    agent: str | None
    """The account that sessions belong to. It is None if a token names the account."""
    repository: str
    """The same in all clones. If it is empty, reservations cover all of a team's repositories."""
    graph: str | None
    tools: str | None
    capture: bool
    connection: dict[str, Any]

    @classmethod
    def find(cls, folder: Path, host: str | None = None) -> "Project | None":
        """Return the project of a folder, or None if `host` is not set up there.

        With no `host`, any project that has a record is returned.
        """
        checkout = Checkout.find(folder)
        record, user = checkout.read_record(), read_record(user_record_file())
        hosts = user.hosts | record.hosts | record.worktrees.get(checkout.worktree_name or "", {})
        if not (host in hosts if host else hosts and (record.id or record.hosts)):
            return None
        team = record.team or user.team
        if not (record.id and record.path) or (host and team and not record.repository):
            record = _completed_record(checkout)
        options = hosts.get(host or "", HostOptions())
        return cls(
            checkout,
            record.id,
            team or record.id,
            None if load_settings().token else options.agent or record.id,
            record.repository if team else "",
            options.graph,
            options.tools,
            record.capture and user.capture,
            record.connection or user.connection,
        )

    @property
    def root(self) -> Path:
        return self.checkout.root

    @property
    def board(self) -> str:
        return team_name(self.team)

    def accounts(self) -> set[str]:
        """Return the accounts that the project's sessions belong to, or once did."""
        record, user = self.checkout.read_record(), read_record(user_record_file())
        return {self.id, *record.accounts, *(it.agent for it in user.hosts.values() if it.agent)}

    @property
    def client_options(self) -> dict[str, Any]:
        """The options of `connect` for the project's account."""
        return {**self.connection, "agent": self.agent}


class LocalSockets:
    """Tells at once that a project's daemon is down, where a client would first try for seconds."""

    def __init__(self, project: Project) -> None:
        from ...client.net.local import LocalDaemon

        settings = load_settings(**project.connection)
        if settings.gateway:
            self._paths = []
        elif settings.endpoints:
            paths = listed_sockets(settings)
            self._paths = paths if len(paths) == len(settings.endpoints) else []
        else:
            self._paths = [*map(Path, LocalDaemon(settings, autostart=False).sockets)]
        self.exists = bool(self._paths)
        """Whether the daemon is reached through Unix sockets alone."""

    def is_down(self) -> bool:
        return self.exists and not any(map(answers, self._paths))


def relative_to_root(path: str, folder: Path) -> str:
    """Make an absolute path relative to its work tree, which must be of `folder`'s repository.

    A relative path is returned as it is.
    """
    if not os.path.isabs(path) or "\0" in path:  # noqa: PTH117
        return path
    real, ours = Path(os.path.realpath(path)), Checkout.find(folder)
    theirs = Checkout.find(real)
    root = theirs.root if theirs.common_dir and theirs.common_dir == ours.common_dir else ours.root
    if not real.is_relative_to(root):
        raise InvalidRequest(f"{path!r} is outside this project, {ours.root}")
    return real.relative_to(root).as_posix() + "/" * path.endswith("/")


def patterns_from_root(patterns: list[str], folder: Path) -> list[str]:
    """Make patterns relative to the root of `folder`'s repository.

    A caller that works in a subfolder may give paths from there. A path is read that way if it
    exists there and not at the root.
    """
    root, found = Checkout.find(folder).root, []
    for pattern in patterns:
        first = pattern.partition("/")[0]
        is_local = first in (".", "..") or (
            os.path.lexists(first) and not os.path.lexists(root / first)
        )
        if is_local and Path.cwd().is_relative_to(root):
            pattern = os.path.join(Path.cwd(), pattern)  # noqa: PTH118 - it keeps a trailing slash
        found.append(relative_to_root(pattern, folder))
    return found


def user_record_file() -> Path:
    return config_file().with_name("hosts.json")


def read_record(file: Path) -> Record:
    try:
        return msgspec.json.decode(file.read_bytes(), type=Record)
    except (FileNotFoundError, NotADirectoryError):
        return Record()
    except msgspec.DecodeError as error:
        raise InvalidRequest(f"{file} is damaged ({error}): correct it, or remove it") from None


def record_text(record: Record) -> str:
    return msgspec.json.format(msgspec.json.encode(record)).decode() + "\n"


def replace_file(file: Path, text: str, mode: int = 0o600) -> None:
    """Write a file so that a reader sees either all of the old text or all of the new."""
    file.parent.mkdir(parents=True, exist_ok=True)
    draft = file.with_name(f"{file.name}.{os.getpid()}")
    draft.touch(0o600)
    draft.write_bytes(text.encode(errors="surrogateescape"))
    draft.chmod(mode)
    draft.replace(file)


def _completed_record(checkout: Checkout) -> Record:
    # A host starts its MCP server and its first hook together, and both must get the same id.
    with _locked(checkout.common_dir or checkout.root):
        record = checkout.read_record()
        checkout.complete(record)
        replace_file(checkout.record_file, record_text(record))
    return record


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def _is_submodule(root: Path, git_dir: Path) -> bool:
    return git_dir != root / ".git" and "modules" in git_dir.parts


def _read_path(file: Path) -> str:
    return os.fsdecode(file.read_bytes()).rstrip("\r\n")

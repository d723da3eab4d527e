"""`Workspace`, the public class behind the commands and the HTTP routes.

Most imports are inside the methods, so that `epigraph workspace check` starts quickly. A host runs
it before every tool call.
"""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Unpack, get_args

from ...shared.errors import AccessDenied, InvalidRequest, NotFound
from . import checkpoints, layout, locks
from .checkpoints import AgentState, Checkpoint, TaskState
from .folder import Folder
from .policy import check
from .policy.approvals import Approvals, policy_files
from .policy.model import Verdict

if TYPE_CHECKING:
    from ...client.api.client import Options
    from ...client.search.tokens import Tokenizer
    from .boot import Boot, Status
    from .config import Config, Resolution
    from .pack import Pack
    from .skills import Skills
    from .sync.run import Synced
if TYPE_CHECKING:
    from ...client.api.client import Options
    from .sync.run import Synced

DEFAULT_BUDGET = 32_000
BOOT_TIMEOUT_SECS = 5  # a daemon that does not answer must not hold up a boot for long


class Workspace:
    """An agent's workspace folder.

    `connecting` takes the options of `connect`, which override config.toml. Only syncing uses them.
    """

    def __init__(self, root: str | os.PathLike[str] = ".", **connecting: Unpack[Options]) -> None:
        self.root = Path(os.path.realpath(Path(root).expanduser()))
        if self.root.name == layout.HOME:
            self.root = self.root.parent
        self._connecting = connecting

    def __repr__(self) -> str:
        return f"<Workspace {self.root}>"

    def init(self, name: str, nature: str = "Assistant", vibe: str = "Direct") -> list[str]:
        """Creates a workspace's files and returns their paths. Existing files are left alone."""
        from .templates import write_layout

        self.root.mkdir(parents=True, exist_ok=True)
        folder = Folder(self.root)
        if not (_is_workspace(folder) or self._acts_as_agent()):
            Approvals(folder).forget()  # they belong to an earlier workspace at this path
        return write_layout(folder, name, nature, vibe)

    def boot(
        self, budget: int = DEFAULT_BUDGET, *, tokenizer: Tokenizer = None, offline: bool = False
    ) -> Boot:
        """Load the workspace, and report each step. Raises `Conflict` if a session is open."""
        with self._booted(budget, tokenizer, offline) as boot:
            return boot

    @contextmanager
    def session(
        self, budget: int = DEFAULT_BUDGET, *, tokenizer: Tokenizer = None, offline: bool = False
    ) -> Iterator[Boot]:
        """Boots and holds the session lock until the block ends.

        Meanwhile it syncs as the `auto` and `on_shutdown` settings say.
        """

        from .session import attempt_and_log, repeating

        with ExitStack() as stack:
            boot = stack.enter_context(self._booted(budget, tokenizer, offline))
            if boot.ok and not offline:
                settings, sync = self.config().sync, partial(attempt_and_log, self._sync_if_up)
                if settings.on_shutdown:
                    stack.callback(sync)
                if settings.auto:
                    stack.enter_context(repeating(sync, settings.interval))
            yield boot

    def check(self, tool: str, arguments: Mapping[str, object] | None = None) -> Verdict:
        """Returns whether a tool may be used. Raises if the policy files cannot be parsed."""
        return check.check(self._folder(), tool, arguments or {})

    def approve(self) -> list[str]:
        """Approves the current policy and config. Returns the tools whose rules become looser."""
        if self._acts_as_agent():
            raise AccessDenied(
                "no agent approves its own policy: leave out --as and unset the agent's token,"
                " or have its manager approve the proposal that sync makes"
            )
        folder = self._folder()
        return Approvals(folder).approve(policy_files(folder))

    def config(self) -> Config:
        """Returns the settings in config.toml, or the defaults."""
        from .config import load_config

        return load_config(self._folder())

    def status(self) -> Status:
        """Returns a summary of the workspace. It needs no daemon and takes no lock."""
        from .boot import describe

        return describe(self._folder())

    def skills(self, query: str | None = None) -> Skills:
        """Returns all skills sorted by id, or those that match a query, best first."""
        from .skills import index, rank

        folder = self._folder()
        return rank(folder, index(folder), query) if query else index(folder)

    def build_pack(self, budget: int = DEFAULT_BUDGET, *, tokenizer: Tokenizer = None) -> Pack:
        """Builds the context pack, writes it to `context/pack.current.json` and returns it."""
        from .contents import Contents
        from .pack import build

        folder = self._folder()
        pack = build(Contents(folder), budget, tokenizer)
        locks.publish(folder, layout.PACK, pack.text)
        return pack

    def checkpoint(
        self,
        session_id: str,
        agent_state: AgentState | None = None,
        task_state: TaskState | None = None,
    ) -> Checkpoint:
        """Record where a session stands. It is on disk when this returns."""
        from .boot import pack_hash

        folder = self._folder()
        states = agent_state or AgentState(), task_state or TaskState()
        with locks.locked(folder, locks.WRITING):
            return checkpoints.add(
                folder, Checkpoint("", "", session_id, *states, pack_hash(folder))
            )

    def checkpoints(self) -> list[Checkpoint]:
        """Returns the saved checkpoints, oldest first."""
        return checkpoints.read(self._folder())[0]

    def restore(self, checkpoint_id: str) -> Checkpoint:
        """Have the next boot resume from an earlier checkpoint."""
        folder = self._folder()
        with locks.locked(folder, locks.WRITING):
            return checkpoints.restore(folder, checkpoint_id)

    def sync(self, resolution: Resolution | None = None) -> Synced:
        """Syncs with the daemon once. In an empty folder, this rebuilds the agent's workspace."""
        return self._sync(resolution, self._connecting)

    def _sync_if_up(self) -> Synced:
        return self._sync(
            None, {"autostart": False, "timeout": BOOT_TIMEOUT_SECS, **self._connecting}
        )

    def _sync(self, resolution: Resolution | None, connecting: Options) -> Synced:
        from .config import Config, Resolution
        from .session import connection_options

        if resolution not in (None, *get_args(Resolution)):
            raise InvalidRequest(f"a resolution is one of {', '.join(get_args(Resolution))}")
        config = self.config() if self.root.exists() else Config()
        options = connection_options(config.kernel, connecting)
        # Imported this late so that a boot with no token fails above without loading the client.
        from ...client.api.client import connect_sync
        from .sync import sync

        with connect_sync(**options) as client:
            self.root.mkdir(parents=True, exist_ok=True)
            return sync(self._folder(), client, resolution)

    @contextmanager
    def _booted(self, budget: int, tokenizer: Tokenizer, offline: bool) -> Iterator[Boot]:
        from .boot import BootSequence

        folder = self._folder()
        with locks.locked(folder, locks.SESSION, wait_secs=0) as crashed:
            sequence = BootSequence(folder, crashed, budget, tokenizer)
            yield sequence.run(None if offline else self._sync_on_boot)

    def _sync_on_boot(self) -> str:
        from .session import attempt

        try:
            wanted = self.config().sync.on_boot
        except InvalidRequest:  # the boot steps that read the config will report the error
            wanted = False
        return attempt(self._sync_if_up)[1] if wanted else "off"

    def _acts_as_agent(self) -> bool:
        from .config import Kernel, load_config, variable_in

        kernels = Kernel(), load_config(Folder(self.root)).kernel
        tokens = (os.getenv(variable_in(kernel.api_key)) for kernel in kernels)
        return any([self._connecting.get("token"), self._connecting.get("agent"), *tokens])

    def _folder(self) -> Folder:
        folder = Folder(self.root)
        if not self.root.is_dir() or (folder.names_in("") and not _is_workspace(folder)):
            raise NotFound(f"{self.root} is no workspace: run `epigraph workspace init`, or use -w")
        return folder


def _is_workspace(folder: Folder) -> bool:
    signs = (layout.HOME, "memory", "skills", "config.toml")
    return any(path in signs or layout.name_of(path) for path in folder.paths)

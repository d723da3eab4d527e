"""What has been approved, kept outside the workspace, where an agent's file tools do not reach.

- The policy that is found at a workspace's first use counts as approved.
- Each version that is seen after it joins it, and the strictest of them all decides. So to tighten
  works at once and to loosen waits, with no need to compare globs.
- An approval drops all versions but the present one.
- The files are read at every call. Only parsing is spared, and only for the very same bytes.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from ....shared.errors import InvalidRequest, LimitExceeded, StorageError
from ....shared.rules import DECISIONS, Judgement, strictest
from ....shared.version import VERSION
from .. import layout
from ..folder import Folder, digest
from ..locks import locked
from .model import Policy

MAX_EARLIER_VERSIONS = 64  # each is consulted at every check


class PolicyInForce(Struct, frozen=True, kw_only=True):
    current: Policy
    earlier: tuple[Policy, ...] = ()
    """The other versions from the last approval on."""
    guarded: bool
    """`policy_changes_require_approval`. To turn it off is itself a change that waits."""
    kernel: str
    """The daemon whose approvals count, lest an agent name one of its own."""
    grant: str = ""
    """The daemon's last approval. Each is used once."""
    source: str = ""
    """The digest of the files that `current` was parsed from."""

    def decide(self, tool: str) -> Judgement:
        now = self.current.decide(tool)
        before = strictest([now, *(version.decide(tool) for version in self.earlier)])
        if before is now:
            return now
        return replace(before, rule=f"{before.rule}, until the change to policy is approved")

    def waiting(self) -> list[str]:
        """The names and globs that the files treat more loosely than is in force."""
        versions = (self.current, *self.earlier) if self.earlier else ()
        return [
            tool
            for tool in sorted({tool for each in versions for _, tool, _ in each.meaning()})
            if DECISIONS.index(self.decide(tool).decision)
            > DECISIONS.index(self.current.decide(tool).decision)
        ]


def records_folder() -> Path:
    # Not through platformdirs, whose import would add a tenth to a check.
    config = os.getenv("XDG_CONFIG_HOME") or Path.home() / ".config"
    return Path(config, "epigraph", "workspaces").resolve()


def policy_files(folder: Folder) -> dict[str, str]:
    paths = folder.find(layout.POLICY) + folder.find(layout.REGISTRY)
    return {path: folder.read(path) for path in paths}


def kernel_of(folder: Folder) -> str:
    from ..config import load_config

    kernel = load_config(folder).kernel
    return digest(f"{kernel.endpoint}\n{kernel.api_key}")


class Approvals:
    def __init__(self, folder: Folder) -> None:
        self._folder = folder
        self._records = Folder(records_folder())
        self._name = digest(bytes(folder.root))[:32] + ".json"

    def in_force(self) -> PolicyInForce:
        """Raises `InvalidRequest` if the files are not understood."""
        files = policy_files(self._folder)
        recorded = self._load(self._records, self._name)
        if recorded and recorded.source == self._source(files):
            return recorded
        with self._changing() as recorded:
            in_force = _joined(recorded, self._parse(files))
            if len(in_force.earlier) > MAX_EARLIER_VERSIONS:
                raise LimitExceeded(
                    f"policy has changed over {MAX_EARLIER_VERSIONS} times since it was approved:"
                    " review it, and run `epigraph workspace approve`"
                )
            return self._save(in_force)

    def approve(self, files: dict[str, str], grant: str | None = None) -> list[str]:
        """Returns what had been waiting. A person approves the config too; the daemon's `grant`
        covers only `files`."""
        seen = self._parse(files)
        with self._changing() as recorded:
            joined = _joined(recorded, seen)
            approved = replace(seen if grant is None else joined, earlier=())
            self._save(replace(approved, grant=grant or joined.grant))
        return joined.waiting()

    def begin_with(self, policy: Policy, grant: str) -> None:
        """Say what counts as approved, unless the workspace has been used."""
        with self._changing() as recorded:
            if recorded is None:
                kernel = kernel_of(self._folder)
                self._save(PolicyInForce(current=policy, guarded=True, kernel=kernel, grant=grant))

    def forget(self) -> None:
        (self._records.root / self._name).unlink(missing_ok=True)

    def _source(self, files: dict[str, str]) -> str:
        configs = [self._folder.read_bytes(path) for path in layout.CONFIGS]
        return digest(msgspec.json.encode([VERSION, files, configs]))

    def _parse(self, files: dict[str, str]) -> PolicyInForce:
        # Imported here, as the parsers take longer to load than the rest of a check takes to run.
        from ..config import load_config
        from .reading import read_policy

        return PolicyInForce(
            source=self._source(files),
            current=read_policy(files),
            guarded=load_config(self._folder).sync.policies.policy_changes_require_approval,
            kernel=kernel_of(self._folder),
        )

    @contextmanager
    def _changing(self) -> Iterator[PolicyInForce | None]:
        self._records.root.mkdir(0o700, parents=True, exist_ok=True)
        with locked(self._records, "lock"):
            # The copy inside goes with a workspace that is moved, which must approve nothing.
            yield self._load(self._records, self._name) or self._load(
                self._folder, layout.APPROVAL_COPY
            )

    def _save(self, in_force: PolicyInForce) -> PolicyInForce:
        content = msgspec.json.encode(in_force)
        self._records.overwrite(self._name, content)
        with suppress(OSError, InvalidRequest):  # a workspace may be read-only to its checker
            self._folder.overwrite(layout.APPROVAL_COPY, content)
        return in_force

    @staticmethod
    def _load(folder: Folder, path: str) -> PolicyInForce | None:
        content = folder.read_bytes(path)
        try:
            return None if content is None else msgspec.json.decode(content, type=PolicyInForce)
        except ValueError as error:
            raise StorageError(
                f"{folder.root / path} is damaged ({error}): review the policy, then delete this"
            ) from None


def _joined(recorded: PolicyInForce | None, seen: PolicyInForce) -> PolicyInForce:
    if recorded is None:
        return seen
    earlier: list[Policy] = []
    if recorded.guarded:
        meanings = [seen.current.meaning()]
        for version in (*recorded.earlier, recorded.current):
            if (meaning := version.meaning()) not in meanings:
                meanings.append(meaning)
                earlier.append(version)
    guarded = recorded.guarded or seen.guarded
    return replace(
        seen, earlier=tuple(earlier), guarded=guarded, kernel=recorded.kernel, grant=recorded.grant
    )

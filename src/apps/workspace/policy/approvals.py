"""Records which policy is approved, outside the workspace where an agent's file tools cannot reach.

- The policy that is found when a workspace is first used counts as approved.
- Every later version is recorded too, and the strictest recorded version decides each call. So a
  tighter rule applies at once and a looser one waits, without any need to compare globs.
- An approval discards all versions but the current one.
- The files are read on every check. They are parsed again only if their bytes have changed.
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
    """The current policy, together with the earlier versions that still restrict it."""

    current: Policy
    earlier: tuple[Policy, ...] = ()
    """The last approved version, and the others that have been seen since."""
    guarded: bool
    """The setting `policy_changes_require_approval`. Turning it off needs approval too."""
    kernel: str
    """A digest of the daemon whose approvals count, so that an agent cannot substitute its own."""
    grant: str = ""
    """The id of the last approval that came from the daemon. Each is applied only once."""
    source: str = ""
    """The digest of the files that `current` was parsed from."""

    def decide(self, tool: str) -> Judgement:
        """Returns the strictest decision that any of the versions gives for a tool."""
        now = self.current.decide(tool)
        before = strictest([now, *(version.decide(tool) for version in self.earlier)])
        if before is now:
            return now
        return replace(before, rule=f"{before.rule}, until the change to policy is approved")

    def waiting(self) -> list[str]:
        """Returns the tool names and globs whose looser rules still wait for approval."""
        versions = (self.current, *self.earlier) if self.earlier else ()
        return [
            tool
            for tool in sorted({tool for each in versions for _, tool, _ in each.meaning()})
            if DECISIONS.index(self.decide(tool).decision)
            > DECISIONS.index(self.current.decide(tool).decision)
        ]


def records_folder() -> Path:
    # This avoids platformdirs, whose import would make a check a tenth slower.
    config = os.getenv("XDG_CONFIG_HOME") or Path.home() / ".config"
    return Path(config, "epigraph", "workspaces").resolve()


def policy_files(folder: Folder) -> dict[str, str]:
    """Returns the text of each POLICY.md and tool registry, by path."""
    paths = folder.find(layout.POLICY) + folder.find(layout.REGISTRY)
    return {path: folder.read(path) for path in paths}


def kernel_of(folder: Folder) -> str:
    """Returns a digest of the settings that say which daemon the workspace syncs with."""
    from ..config import load_config

    kernel = load_config(folder).kernel
    return digest(f"{kernel.endpoint}\n{kernel.api_key}")


class Approvals:
    """One workspace's record of approved and pending policy versions."""

    def __init__(self, folder: Folder) -> None:
        self._folder = folder
        self._records = Folder(records_folder())
        self._name = digest(bytes(folder.root))[:32] + ".json"

    def in_force(self) -> PolicyInForce:
        """Returns the policy in force. Raises `InvalidRequest` if its files cannot be parsed."""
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
        """Approves the policy in `files`, and returns the tools whose rules had been waiting.

        `grant` is the id of an approval from the daemon, which covers only `files`. Without it the
        approval is a person's, and covers config.toml too.
        """
        seen = self._parse(files)
        with self._changing() as recorded:
            joined = _joined(recorded, seen)
            approved = replace(seen if grant is None else joined, earlier=())
            self._save(replace(approved, grant=grant or joined.grant))
        return joined.waiting()

    def begin_with(self, policy: Policy, grant: str) -> None:
        """Sets the approved policy of a workspace that has no record yet."""
        with self._changing() as recorded:
            if recorded is None:
                kernel = kernel_of(self._folder)
                self._save(PolicyInForce(current=policy, guarded=True, kernel=kernel, grant=grant))

    def forget(self) -> None:
        """Deletes the record, so that the next policy that is seen counts as approved."""
        (self._records.root / self._name).unlink(missing_ok=True)

    def _source(self, files: dict[str, str]) -> str:
        configs = [self._folder.read_bytes(path) for path in layout.CONFIGS]
        return digest(msgspec.json.encode([VERSION, files, configs]))

    def _parse(self, files: dict[str, str]) -> PolicyInForce:
        # Imported here, because loading the parsers takes longer than the rest of a check.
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
            # The record is found by the workspace's path. The copy inside the workspace is the
            # fallback, so that moving the folder does not approve its pending changes.
            yield self._load(self._records, self._name) or self._load(
                self._folder, layout.APPROVAL_COPY
            )

    def _save(self, in_force: PolicyInForce) -> PolicyInForce:
        content = msgspec.json.encode(in_force)
        self._records.overwrite(self._name, content)
        with suppress(OSError, InvalidRequest):  # the workspace may be read-only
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

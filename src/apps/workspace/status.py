"""A workspace's state at a glance. Nothing here needs the daemon or waits for a sync."""

from collections import Counter
from collections.abc import Callable
from contextlib import suppress

import msgspec
from msgspec import Struct

from ...shared.errors import EpigraphError
from . import checkpoints, layout, locks
from .contents import Contents
from .folder import Folder
from .policy.approvals import Approvals


class Status(Struct, kw_only=True):
    root: str
    workspace_id: str | None = None
    name: str | None = None
    session: int | None
    """The process that has one open."""
    tasks: dict[str, int] | None = None
    skills: int
    daily_logs: int
    checkpoint: str | None
    pack_hash: str | None
    synced_as: str | None
    awaiting_approval: list[str] | None = None
    """Tools whose looser rules are not yet in force."""
    set_aside: int
    problems: list[str]


def describe(folder: Folder) -> Status:
    contents, saved = Contents(folder), checkpoints.read(folder)[0]
    status = Status(
        root=str(folder.root),
        session=locks.holder(folder, locks.SESSION),
        skills=len(contents.skills.skills),
        daily_logs=len(contents.days),
        checkpoint=saved[-1].id if saved else None,
        pack_hash=pack_hash(folder),
        synced_as=_field(folder, layout.SYNC_STATE, "agent"),
        set_aside=len(folder.names_in(layout.SET_ASIDE)),
        problems=[*contents.skills.broken],
    )
    fallible: dict[str, Callable[[], object]] = {
        "workspace_id": lambda: contents.manifest and contents.manifest.workspace_id,
        "name": lambda: contents.identity.get("name"),
        "tasks": lambda: dict(Counter(task.state for task in contents.tasks)),
        "awaiting_approval": lambda: Approvals(folder).in_force().waiting(),
    }
    for name, read in fallible.items():
        try:
            setattr(status, name, read())
        except (EpigraphError, OSError) as error:
            status.problems.append(str(error))
    return status


def pack_hash(folder: Folder) -> str | None:
    return _field(folder, layout.PACK, "hash")


def _field(folder: Folder, path: str, key: str) -> str | None:
    with suppress(ValueError, KeyError):
        fields = msgspec.json.decode(folder.read(path), type=dict[str, msgspec.Raw])
        return msgspec.json.decode(fields[key], type=str)
    return None

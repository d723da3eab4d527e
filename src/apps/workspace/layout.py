"""The paths of a workspace's files. Each is relative to its root, with forward slashes."""

import re

HOME = ".allternit"

MANIFEST = f"{HOME}/manifest.json"
CONFIG = f"{HOME}/config.toml"
CONFIGS = (CONFIG, "config.toml")
PACK = f"{HOME}/context/pack.current.json"
SKILL_INDEX = f"{HOME}/contracts/skills.index.json"
SET_ASIDE = f"{HOME}/memory/set-aside"

STATE = f"{HOME}/state"
TASK_GRAPH = f"{STATE}/taskgraph.json"
CHECKPOINTS = f"{STATE}/checkpoints.jsonl"
SYNC_STATE = f"{STATE}/sync.json"
APPROVAL_COPY = f"{STATE}/policy.approved.json"
DRAFTS = f"{STATE}/drafts"
LOCKS = f"{STATE}/locks"

POLICY = "POLICY.md"
REGISTRY = "tools.registry.json"
TASK_LIST = "active-tasks.md"
LESSONS = "lessons.md"
REVIEWS = "self-review.md"
MEMORY = "MEMORY.md"
BRAIN = "BRAIN.md"

IDENTITY_FILES = ("IDENTITY.md", "SOUL.md", "USER.md", "VOICE.md")
CONSTITUTION = "AGENTS.md"
GOVERNANCE_FILES = ("PLAYBOOK.md", "TOOLS.md", "SYSTEM.md", "CHANNELS.md", "HEARTBEAT.md")

USUAL_PATHS = {
    name: f"{HOME}/{folder}{name}"
    for folder, names in {
        "": (CONSTITUTION, MEMORY),
        "identity/": (*IDENTITY_FILES, POLICY),
        "governance/": GOVERNANCE_FILES,
        "brain/": (BRAIN,),
        "memory/": (TASK_LIST, LESSONS, REVIEWS),
        "business/": ("CLIENTS.md",),
        "contracts/": (REGISTRY,),
    }.items()
    for name in names
}
"""Where `init` creates each well-known file. It may be in any of `FOLDERS`, in any letter case."""

LOG_FOLDERS = (f"{HOME}/memory", "memory")
HOST_SKILLS = ".claude/skills"
SKILL_FOLDERS = (f"{HOME}/skills", "skills", HOST_SKILLS)
FOLDERS = (
    *dict.fromkeys(path.rpartition("/")[0] for path in USUAL_PATHS.values()),
    *("", "memory", "contracts"),
)

_NAMES = {name.lower(): name for name in USUAL_PATHS}
_LOG = re.compile(r"([0-9]{4}-[0-9]{2}-[0-9]{2})(?:[-_ ][^/]*)?\.md")
_SKILL_FILE = re.compile(
    r"(?:\.allternit/)?skills/(?:[^/.][^/]*/){1,3}(?:(?i:SKILL\.md)|contract\.json)"
)


def name_of(path: str) -> str | None:
    """Returns the standard name of the well-known file at this path, or None if it is not one."""
    folder, _, name = path.rpartition("/")
    return _NAMES.get(name.lower()) if folder in FOLDERS and path[0] != "/" else None


def day_of(path: str) -> str | None:
    """Returns the date of the daily log at this path, or None if it is not one."""
    folder, _, name = path.rpartition("/")
    match = _LOG.fullmatch(name)
    return match[1] if match and folder in LOG_FOLDERS else None


def is_policy(path: str) -> bool:
    return bool(path) and name_of(path) in (POLICY, REGISTRY)


def is_document(path: str) -> bool:
    """Returns whether sync copies this file's text in both directions.

    Policy files and task lists are synced separately, under stricter rules. Skills in `.claude/`
    are never synced, because the host would run whatever the graph put there.
    """
    if not (path and path.isprintable()):
        return False
    if name := name_of(path):
        return name not in (POLICY, REGISTRY, TASK_LIST)
    return bool(path == MANIFEST or day_of(path) or _SKILL_FILE.fullmatch(path))

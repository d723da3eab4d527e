"""What differs between the hosts, as each one's own documentation gives it."""

from typing import Literal, NamedTuple

Event = Literal["session", "prompt", "edit", "tool", "stop"]
"""A session starts, the user has written, a file is about to change, a tool has run, or the agent
is about to stop."""


class Host(NamedTuple):
    folder: str
    """Holds its config, in a project or in the user's home."""
    folder_variable: str | None
    """Moves the user's folder elsewhere."""
    servers_file: str
    """Relative to the folder, as is the next."""
    hooks_file: str
    events: dict[Event, str]
    editing_tools: str
    shell_variable: str
    """Set for the commands that its agent runs."""
    next_step: str


_CLAUDE_EVENTS: dict[Event, str] = {
    "session": "SessionStart",
    "prompt": "UserPromptSubmit",
    "edit": "PreToolUse",
    "tool": "PostToolUse",
    "stop": "Stop",
}

HOSTS = {
    "claude-code": Host(
        ".claude",
        "CLAUDE_CONFIG_DIR",
        "../.mcp.json",
        "settings.json",
        _CLAUDE_EVENTS,
        "Edit|MultiEdit|Write|NotebookEdit",
        "CLAUDECODE",
        "Start claude here, and approve the server if it asks.",
    ),
    "codex": Host(
        ".codex",
        "CODEX_HOME",
        "config.toml",
        "hooks.json",
        _CLAUDE_EVENTS,
        "apply_patch",
        "CODEX_THREAD_ID",
        "Start codex here, trust the project, and approve the hooks under /hooks.",
    ),
    "cursor": Host(
        ".cursor",
        None,
        "mcp.json",
        "hooks.json",
        # Its hook for a prompt can only refuse the prompt, and cannot add to it.
        {"session": "sessionStart", "edit": "preToolUse", "tool": "postToolUse", "stop": "stop"},
        "Write|Delete",
        "CURSOR_AGENT",
        "Open this folder in Cursor, and turn the server on if it asks.",
    ),
}

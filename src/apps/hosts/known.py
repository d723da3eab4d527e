"""What differs between the hosts: their names for events and tools, and their hooks' JSON."""

import json
import os
import re
from pathlib import Path
from typing import Any, Literal, NamedTuple

Event = Literal["start", "prompt", "model", "before", "after", "stop", "wait", "end"]
"""When a hook runs.

`start`: a session starts, is resumed or has been compacted. `prompt`: the user has written.
`model`: the model is about to be called. `before` and `after`: around a tool. `stop`: the agent
has given its final answer. `wait`: the session is idle, and can be woken. `end`: it is over.
"""


GIT = "git"
"""Stands for a host when only the commit guard is set up."""


class Host(NamedTuple):
    events: tuple[tuple[Event, str], ...]
    """Each of our events, with the host's name for it."""
    editing_tools: tuple[str, ...]
    shell_tool: str
    session_variable: str | None
    """Holds the session's id in the shell commands that the agent runs."""
    next_step: str
    runs_git_hooks: bool = True
    """False if it turns git's hooks off in the agent's shell, and the commit guard with them."""
    shell_variable: str | None = None
    """For a host with no `session_variable`, one that is set only in the agent's shell."""


_USUAL_EVENTS: tuple[tuple[Event, str], ...] = (
    ("start", "SessionStart"),
    ("prompt", "UserPromptSubmit"),
    ("before", "PreToolUse"),
    ("after", "PostToolUse"),
    ("stop", "Stop"),
    ("end", "SessionEnd"),
)

HOSTS = {
    "claude-code": Host(
        (*_USUAL_EVENTS, ("after", "PostToolUseFailure"), ("wait", "Stop")),
        ("Edit", "MultiEdit", "Write", "NotebookEdit"),
        "Bash",
        "CLAUDE_CODE_SESSION_ID",
        "Start claude anywhere in this project. It may use Epigraph's tools without asking.",
    ),
    "codex": Host(
        _USUAL_EVENTS,
        ("apply_patch",),
        "Bash",
        "CODEX_SESSION_ID",
        "Start codex anywhere in this project. The first time, approve the hooks under /hooks:"
        " Codex runs none until you have.",
    ),
    "gemini": Host(
        (
            ("start", "SessionStart"),
            ("prompt", "BeforeAgent"),
            # Its PreCompress runs before every call of the model, whether it compresses or not.
            ("model", "BeforeModel"),
            ("before", "BeforeTool"),
            ("after", "AfterTool"),
            ("stop", "AfterAgent"),
            ("end", "SessionEnd"),
        ),
        ("write_file", "replace"),
        "run_shell_command",
        None,
        "Start gemini anywhere in this project, and trust the folder if it asks. It may use"
        " Epigraph's tools without asking.",
        runs_git_hooks=False,
        shell_variable="GEMINI_CLI",
    ),
    "opencode": Host(
        (),  # its plugin runs the hooks
        ("write", "edit", "multiedit", "apply_patch"),
        "bash",
        "EPIGRAPH_SESSION",
        "Start opencode anywhere in this project.",
    ),
    "cursor": Host(
        # Its hook for a prompt can only refuse the prompt, and cannot add to it.
        (
            ("start", "sessionStart"),
            ("before", "preToolUse"),
            ("after", "postToolUse"),
            ("stop", "stop"),
            ("end", "sessionEnd"),
        ),
        ("Write", "Delete"),
        "Shell",
        None,
        "Open this folder in Cursor, and turn the server on if it asks.",
        shell_variable="CURSOR_AGENT",
    ),
}


def hosts_of_shell() -> list[str]:
    """Return the hosts whose variables are set. There are none in a person's own shell."""
    return [
        name
        for name, it in HOSTS.items()
        if os.getenv(it.session_variable or it.shell_variable or "")
    ]


_PATH_FIELDS = ("file_path", "filePath", "notebook_path", "path")
_PATCH_FIELDS = ("command", "patchText")
_PATCHED_FILE = re.compile(r"^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+?)\s*$", re.M)
_ADDED_CONTEXT = re.compile(r"<(hook_context|task-notification|system-reminder)>.*?</\1>", re.S)
_NEWS_TOOL = re.compile(r"epigraph_+(read_inbox|claim_task)$")
_NEWS_FIELD = re.compile(r'"(sender|notices)":')
_SUMMARY_TAG = "<state_snapshot>"


class Hook:
    """One run of a hook: reads the host's JSON, and writes a reply in the host's form."""

    def __init__(self, host: str, event: Event, given: dict[str, Any], start_folder: str) -> None:
        """`start_folder` is the hook's CLAUDE_PROJECT_DIR, which Gemini CLI and Cursor set too."""
        self.host, self.event, self._given = host, event, given
        self.key: str = given.get("session_id") or given["conversation_id"]
        self.cwd = Path(given.get("cwd") or given["workspace_roots"][0])
        # The working folder follows the agent's `cd`, even into another repository.
        is_set_by_host = start_folder and host in ("claude-code", "gemini", "cursor")
        self.start_folder = Path(start_folder) if is_set_by_host else self.cwd

    @property
    def is_for_another_host(self) -> bool:
        """Whether another host ran this hook, as Cursor runs Claude Code's hooks as well as its
        own.
        """
        return self.host != "cursor" and "cursor_version" in self._given

    @property
    def subagent(self) -> str | None:
        return self._given.get("agent_id")

    @property
    def was_interrupted(self) -> bool:
        return self._given.get("status") in ("aborted", "error")

    @property
    def prompt(self) -> str:
        """The user's words, without what Gemini CLI and Claude Code add to them."""
        return _ADDED_CONTEXT.sub("", self._given.get("prompt") or "").strip()

    @property
    def answer(self) -> str:
        return self._given.get("last_assistant_message") or self._given.get("prompt_response") or ""

    @property
    def summary(self) -> str:
        """The text with which Gemini CLI has replaced a compacted history, if it has."""
        messages = self._given.get("llm_request", {}).get("messages", [])
        texts = (str(message.get("content")) for message in messages)
        return next((text for text in texts if _SUMMARY_TAG in text), "")

    @property
    def has_failed(self) -> bool:
        return self._given.get("hook_event_name") == "PostToolUseFailure"

    @property
    def news_in_result(self) -> str:
        """The result of one of our tools, if it has used up messages or notices. Else empty."""
        if not _NEWS_TOOL.search(self._given.get("tool_name", "")):
            return ""
        result = self._given.get("tool_response") or ""
        if isinstance(result, dict):
            result = result.get("content") or result.get("output") or json.dumps(result)
        if isinstance(result, list):
            result = "\n".join(block.get("text", "") for block in result)
        return result if _NEWS_FIELD.search(result) else ""

    @property
    def command_id(self) -> str | None:
        """An id for the shell command that is being run. It is None for any other tool."""
        if self._given.get("tool_name") != HOSTS[self.host].shell_tool:
            return None
        return str(self._given.get("tool_use_id") or self.command)

    @property
    def command(self) -> str:
        return str(self._given["tool_input"].get("command", ""))

    @property
    def edited_files(self) -> list[Path]:
        """The files that an editing tool changes, as absolute paths."""
        if self._given.get("tool_name") not in HOSTS[self.host].editing_tools:
            return []
        tool = self._given["tool_input"]
        names = [tool[field] for field in _PATH_FIELDS if tool.get(field)]
        for field in _PATCH_FIELDS:
            names += _PATCHED_FILE.findall(str(tool.get(field, "")))
        return [(self.cwd / Path(name).expanduser()).resolve() for name in names]

    def reply(self, text: str) -> str:
        """Return the JSON that refuses a tool, keeps the agent from stopping, or adds context."""
        if self.host == "cursor":
            field = "followup_message" if self.event == "stop" else "additional_context"
            refusal = {"permission": "deny", "agent_message": text, "user_message": text}
            return json.dumps(refusal if self.event == "before" else {field: text})
        if self.event == "stop" or (self.event == "before" and self.host == "gemini"):
            return json.dumps({"decision": "block", "reason": text})
        refusal = {"permissionDecision": "deny", "permissionDecisionReason": text}
        output = refusal if self.event == "before" else {"additionalContext": text}
        name = self._given.get("hook_event_name")
        return json.dumps({"hookSpecificOutput": {"hookEventName": name, **output}})

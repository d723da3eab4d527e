"""Tells the user to run `epigraph setup` again, when an entry of release 0.2.0 is run.

Those entries make every repository one agent, so they share its memory and mail. They do not work.
"""

import json
import shlex

_HOSTS = ("claude-code", "codex", "cursor")


def is_outdated_server(command: list[str]) -> bool:
    """Whether a command line is the MCP server that 0.2.0 set up with its default agent."""
    return any(
        command[1:6] == ["-P", "-m", "epigraph", "mcp", f"--agent={host}"] for host in _HOSTS
    )


def advice(host: str, options: list[str]) -> str:
    """Return the message, with a command that keeps the options of the outdated entry."""
    kept = [option for option in options if option != f"--agent={host}"]
    return (
        "Epigraph is off here, because an earlier release set it up. Run"
        f" `{shlex.join(['epigraph', 'setup', host, *kept])}` in this repository, adding --user if"
        " you gave that before, and start a new session."
    )


def hook_reply(host: str, event: str, options: list[str]) -> str:
    """Return an outdated hook's output. It speaks at a session's start and at each prompt."""
    message = advice(host, options)
    if event != "session":
        return json.dumps({"systemMessage": message}) if event == "prompt" else ""
    context = f"Tell the user this: {message}"
    if host == "cursor":
        return json.dumps({"additional_context": context})
    output = {"hookEventName": "SessionStart", "additionalContext": context}
    return json.dumps({"systemMessage": message, "hookSpecificOutput": output})

"""A session of a host, which runs the hooks as the real host does."""

import json
import subprocess
import sys
from uuid import uuid4

from epigraph.apps.hosts import relay
from epigraph.apps.hosts.known import HOSTS
from tests.support.machines import name_in


class Session:
    def __init__(self, machine, folder, host="claude-code", key=None):
        self.machine, self.folder, self.host = machine, folder, host
        self.key = key or f"key-{uuid4().hex}"

    def start(self):
        self.briefing = self.hook("start")
        self.name = name_in(self.briefing)
        return self

    def hook(self, event, **given):
        """Run a hook, and return the text in its reply."""
        done = subprocess.run(
            [sys.executable, "-I", "-S", relay.__file__, self.host, event],
            input=json.dumps({"cwd": str(self.folder), "session_id": self.key, **given}),
            env=self.machine.environment,
            capture_output=True,
            text=True,
            timeout=100,
        )
        assert done.returncode == 0
        self.skipped, self.reply = done.stderr, json.loads(done.stdout or "{}")
        fields = self.reply.get("hookSpecificOutput", self.reply)
        names = "additionalContext", "permissionDecisionReason", "reason", "agent_message"
        return next((fields[name] for name in (*names, "additional_context") if name in fields), "")

    def turn(self, prompt, answer="Done."):
        added = self.hook("prompt", prompt=prompt)
        self.hook("stop", last_assistant_message=answer)
        return added

    def edit(self, path):
        return self.hook("before", **self.editing(path))

    def editing(self, path):
        patch = f"*** Begin Patch\n*** Update File: free.py\n*** Move to: {path}\n*** End Patch"
        tool = {"command": patch} if self.host == "codex" else {"file_path": str(path)}
        return {"tool_name": HOSTS[self.host].editing_tools[0], "tool_input": tool}

    def shell(self, command, meanwhile=lambda: None):
        tool = {"tool_name": HOSTS[self.host].shell_tool, "tool_input": {"command": command}}
        self.hook("before", **tool)
        self.machine.run(command, self.folder)
        meanwhile()
        return self.hook("after", **tool)

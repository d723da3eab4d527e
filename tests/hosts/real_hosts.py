"""Runs a real host against a scripted model, one move at a time."""

import json
import os
import signal
import subprocess
import time
from contextlib import suppress
from itertools import count
from pathlib import Path
from queue import Empty

from .scripted_model import Call, ScriptedModel

_REQUEST_SECS = 60
_runs = count()


def program(pattern):
    """Return an installed program. The packages' install scripts, which link it, never ran."""
    return str(
        min(Path(os.environ["EPIGRAPH_TEST_HOSTS"]).glob(f"node_modules/{pattern}"), key=str)
    )


class Session:
    """A host's process. Each move of the model returns what the host then shows to the model."""

    host: str

    def __init__(self, machine, folder, prompt, *options):
        self.folder, self.model = folder, ScriptedModel()
        self.log = machine.home / f"{self.host}-{next(_runs)}.log"
        command, environment = self.command(machine, prompt, options)
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                command,
                cwd=folder,
                env=machine.environment | environment | {"PWD": str(folder)},
                stdin=subprocess.DEVNULL if prompt else subprocess.PIPE,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        self._request = None
        machine.sessions.append(self)

    @property
    def request(self):
        """The request that the host waits for the model to answer."""
        deadline = time.monotonic() + _REQUEST_SECS
        while self._request is None:
            assert self.process.poll() is None, f"the host has exited: {self.log.read_text()}"
            assert time.monotonic() < deadline, f"the host is silent: {self.log.read_text()}"
            with suppress(Empty):
                self._request = self.model.requests.get(timeout=0.1)
        return self._request

    @property
    def shown(self):
        return self.request.conversation

    def answer(self, move, tokens=1):
        self.request.answer(move, tokens)
        self._request = None

    def turn_to(self, request):
        """Make the next move in answer to this request, when the host has several open."""
        self._request = request

    def do(self, move):
        self.answer(move)
        return self.request.news

    def tool(self, name, /, **arguments):
        return self.do(self.tool_call(name, **arguments))

    def write(self, path, text):
        return self.do(self.write_call(path, text))

    def shell(self, command):
        return self.do(self.shell_call(command))

    def finish(self, answer="Done."):
        self.answer(answer)
        assert self.process.wait(_REQUEST_SECS) == 0, self.log.read_text()

    def kill(self):
        """Kill the host alone, as a crash does. Its MCP server and hooks are left to notice."""
        self.process.kill()
        self.process.wait()

    def close(self):
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
        self.model.close()


class ClaudeCode(Session):
    host = "claude-code"

    def command(self, machine, prompt, options):
        task = [prompt] if prompt else ["--input-format=stream-json", "--output-format=stream-json"]
        command = [program("@anthropic-ai/claude-code-*/claude"), "-p", *task, "--verbose"]
        return [*command, *options, "--permission-mode=acceptEdits", "--allowedTools=Bash"], {
            "ANTHROPIC_BASE_URL": self.model.url,
            "ANTHROPIC_API_KEY": "made-up",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        }

    def type(self, prompt):
        """Send a prompt to a session that was started with none, and so stays open."""
        line = json.dumps({"type": "user", "message": {"role": "user", "content": prompt}})
        self.process.stdin.write(line.encode() + b"\n")
        self.process.stdin.flush()

    def tool_call(self, name, /, **arguments):
        return Call(f"mcp__epigraph__{name}", arguments)

    def write_call(self, path, text):
        return Call("Write", {"file_path": str(self.folder / path), "content": text})

    def shell_call(self, command):
        return Call("Bash", {"command": command})


class Codex(Session):
    host = "codex"

    def command(self, machine, prompt, options):
        provider = f'name="test", base_url="{self.model.url}", wire_api="responses", env_key="KEY"'
        settings = [
            'model="gpt-5.5"',
            'model_provider="test"',
            f"model_providers.test={{{provider}}}",
            "features.plugins=false",  # it would wait for their catalogue before it exits
            "analytics.enabled=false",
        ]
        command = [program("@openai/codex-*/vendor/*/bin/codex"), "exec"]
        command += [word for setting in settings for word in ("-c", setting)]
        # A person approves the hooks once, in the interactive program.
        command += ["--dangerously-bypass-hook-trust", "--sandbox=workspace-write"]
        return [*command, *options, prompt], {"KEY": "made-up"}

    def tool_call(self, name, /, **arguments):
        return Call(name, arguments, "mcp__epigraph")

    def write_call(self, path, text):
        patch = f"*** Begin Patch\n*** Add File: {path}\n+{text}\n*** End Patch"
        return Call("apply_patch", patch)

    def shell_call(self, command):
        return Call("exec_command", {"cmd": command, "login": False})


class Gemini(Session):
    host = "gemini"

    def command(self, machine, prompt, options):
        file = machine.home / ".gemini/settings.json"
        settings = json.loads(file.read_text())
        settings["security"] = {"auth": {"selectedType": "gemini-api-key"}}
        settings["privacy"] = {"usageStatisticsEnabled": False}
        file.write_text(json.dumps(settings))
        return [program(".bin/gemini"), "-m", "gemini-2.5-pro", "-y", *options, "-p", prompt], {
            "GOOGLE_GEMINI_BASE_URL": self.model.url,
            "GEMINI_API_KEY": "made-up",
            "GEMINI_CLI_TRUST_WORKSPACE": "true",
            "GEMINI_CLI_NO_RELAUNCH": "true",
        }

    def tool_call(self, name, /, **arguments):
        return Call(f"mcp_epigraph_{name}", arguments)

    def write_call(self, path, text):
        return Call("write_file", {"file_path": path, "content": text})

    def shell_call(self, command):
        return Call("run_shell_command", {"command": command})


class Opencode(Session):
    host = "opencode"

    def command(self, machine, prompt, options):
        provider = {"options": {"baseURL": f"{self.model.url}/v1", "apiKey": "made-up"}}
        config = {"model": "anthropic/claude-sonnet-4-5", "provider": {"anthropic": provider}}
        return [program("opencode-*/bin/opencode"), *(options or ["run", prompt])], {
            "OPENCODE_CONFIG_CONTENT": json.dumps(config),
            "OPENCODE_DISABLE_MODELS_FETCH": "1",
            "npm_config_offline": "true",  # it tries to install its plugin library
        }

    def tool_call(self, name, /, **arguments):
        return Call(f"epigraph_{name}", arguments)

    def write_call(self, path, text):
        return Call("write", {"filePath": path, "content": text})

    def shell_call(self, command):
        return Call("bash", {"command": command, "description": "A command"})

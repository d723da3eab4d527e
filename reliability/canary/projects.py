"""Two repositories with folders of the same name, each connected by `epigraph setup`.

The canaries are stored as a host stores them, through the hooks and the MCP server.
"""

import asyncio
from contextlib import AbstractAsyncContextManager
from copy import copy
from pathlib import Path
from random import Random

from click.testing import CliRunner

from epigraph.apps.cli import cli
from epigraph.shared.names import (
    OPERATOR,
    account_of,
    conversations_name,
    direct_channel_name,
    team_channel_name,
)
from epigraph.shared.wire.auth import Credentials
from tests.support.daemons import COMMAND, SECRET, Daemon
from tests.support.gateways import Gateway
from tests.support.hooks import Session
from tests.support.machines import Machine, write
from tests.support.mcp_hosts import Host, host_of_process, remote_host

from ..campaign import require
from . import commands, frameworks, gateway, protocols
from .arguments import ArgumentMaker
from .private_data import (
    COMMON_WORDS,
    KEYWORD,
    LAST_TOPIC,
    OUTSIDER,
    OWNER,
    QUERIES,
    Canaries,
)
from .protocols import Outputs
from .routes import Interface

_HOST = "claude-code"
_ON_THE_BOARD = {"pinned fact", "fact", "property", "task", "note", "reservation"}
_CAPTURED = {"prompt", "answer", "changed file"}
_MAIL = {"team message", "direct message", "account message", "group message", "operator's message"}
_ALL = _ON_THE_BOARD | _CAPTURED | _MAIL | {"question"}


class Projects(Canaries):
    """The owner and the outsider are each a session, in different repositories."""

    def __init__(
        self, daemon: Daemon, machine: Machine, random: Random, *flags: str, shared: bool
    ) -> None:
        """`flags` are given to `setup`. With `shared`, both are in one repository."""
        super().__init__(daemon, sorted(_ALL), random)
        self._machine = machine
        place = "".join(flags)
        roots = {role: machine.repository(f"{role}{place}/shop") for role in (OWNER, OUTSIDER)}
        if shared:
            roots[OUTSIDER] = roots[OWNER]
        for root in roots.values():
            output, succeeded = self._run(root, "setup", _HOST, "--tools", "all", *flags)
            require(succeeded, f"setup failed: {output}")
        self._writer = Session(machine, roots[OWNER]).start()
        self._sessions = {role: Session(machine, root).start() for role, root in roots.items()}
        self._projects = {role: machine.project(root) for role, root in roots.items()}
        self.tokens, self._ids, operator = {}, {}, Credentials.from_secret(SECRET)
        with daemon.connect_sync() as admin:
            for role, project in self._projects.items():
                self._ids[role] = admin.sessions.resolve(self._sessions[role].name, project.team)
                epoch = admin.agents.get(account_of(self._ids[role])).epoch
                self.tokens[role] = operator.issue(self._ids[role], epoch).token
            self._writer_id = admin.sessions.resolve(self._writer.name, self._projects[OWNER].team)
            admin.graph(self._projects[OWNER].board).add_node("a", {"text": self._text("property")})
            admin.bus.publish(LAST_TOPIC, {})
        self.route_words = {**QUERIES}
        self._task = asyncio.run(self._fill_board())
        self._capture_a_turn()

    def view_of(self, role: str) -> "Projects":
        """Send the owner new mail, and return a copy with the graphs that this role's calls name.

        The outsider names the owner's graphs and its own board.
        """
        group = self._send_mail()
        theirs, own, view = self._projects[OWNER], self._projects[role], copy(self)
        account = account_of(self._writer_id)
        view.graphs = [
            conversations_name(account, theirs.team),
            direct_channel_name(self._writer_id, self._ids[OWNER]),
            direct_channel_name(OPERATOR, self._ids[OWNER]),
            direct_channel_name(self._writer_id, account),
            group,
            team_channel_name(theirs.team),
            theirs.board,
            own.board,
        ]
        view.words = {
            "(root_|from_|to_)?node_id|taskId|task|root": [self._task, "a"],
            "agent|other|actor|sender|members?|to|holder": [self._writer_id, self._writer.name],
            "key": [self._writer.key],
        }
        view.words |= {key: words for key, words in COMMON_WORDS.items() if key not in view.words}
        return view

    def interfaces(self, running: Gateway, http: gateway.Http) -> dict[str, tuple[Interface, set]]:
        """Return each interface, with the kinds that it must show to the owner."""

        def remote_mcp(view: Canaries, role: str, makers: list[ArgumentMaker]) -> Outputs:
            host = remote_host(f"{running.url}/mcp?tools=all", self.tokens[role])
            return frameworks.call_tools(host, view, role, makers)

        return {
            "hooks": (self._hooks, _ALL - {"question", "note"}),
            "conversations": (self._conversations, _CAPTURED),
            "mcp": (self._mcp, _ALL),
            "remote-mcp": (remote_mcp, _ALL),
            "feeds": (http.feeds, _MAIL - {"operator's message"}),
            "blocking": (protocols.blocking, _ALL),
            "gateway-client": (http.client, _ALL),
            "cli": (commands.command_line, _ALL),
            "http": (http.with_token, _ALL),
            "console": (http.console, _ALL - {"note"}),
        }

    async def _fill_board(self) -> str:
        """Return a task's id."""
        text, patterns = self._text, ["src/**", self.canaries["reservation"]]
        async with self._server(self._writer) as call:
            await call("remember", text=text("pinned fact"), pinned=True)
            await call("remember", text=text("fact"))
            await call("create_task", title=text("task"))
            task = (await call("claim_task"))["claim"]["task"]["taskId"]
            await call("add_note", taskId=task, text=text("note"))
            await call("reserve_files", patterns=patterns, reason=text("reservation"))
        with self.daemon.connect_sync(agent=self._ids[OWNER]) as owner:
            owner.channels.direct(OPERATOR).ask(text("question"), ["yes", "no"])
        return task

    def _capture_a_turn(self) -> None:
        writer, file = self._writer, self._writer.folder / f"{self.canaries['changed file']}.py"
        writer.hook("prompt", prompt=self._text("prompt"))
        write(file, "")
        writer.hook("after", **writer.editing(file))
        writer.hook("stop", last_assistant_message=self._text("answer"))

    def _send_mail(self) -> str:
        """Send each kind of message, and return the name of the group that got one.

        Reading an inbox empties it, and mail that is still unread is the likeliest to leak.
        """
        project, owner = self._projects[OWNER], self._ids[OWNER]
        with (
            self.daemon.connect_sync() as admin,
            self.daemon.connect_sync(agent=self._writer_id) as writer,
        ):
            writer.channels.team(project.team).send(self._text("team message"))
            writer.channels.direct(owner).send(self._text("direct message"))
            writer.channels.direct(account_of(owner)).send(self._text("account message"))
            admin.channels.direct(owner).send(self._text("operator's message"))
            group = writer.channels.group([account_of(owner)], reuse=True)
            group.send(self._text("group message"))
        return group.name

    def _hooks(self, view: Canaries, role: str, makers: list[ArgumentMaker]) -> Outputs:
        session = self._sessions[role]
        shell = {"tool_name": "Bash", "tool_input": {"command": "true"}}
        hooks = [
            ("start", {"source": "compact"}),
            *(("prompt", {"prompt": f"{KEYWORD} {words}"}) for words in ("", "decisions")),
            ("before", session.editing(session.folder / "src/prices.py")),
            ("before", shell),
            ("after", shell),
            ("stop", {"last_assistant_message": "Done."}),
        ]
        for event, given in hooks:
            session.hook(event, **given)
            yield event, (session.reply, session.skipped), not session.skipped

    def _conversations(self, view: Canaries, role: str, makers: list[ArgumentMaker]) -> Outputs:
        """These commands have the operator's secret, and choose a project by their folder."""
        writer, folder = self._writer, self._sessions[role].folder
        for words in ["list"], ["show", writer.name], ["show", writer.key]:
            yield words[0], *self._run(folder, "conversations", *words, "--json")
        if role == OUTSIDER:  # the later controls fail if this reaches the owner's
            yield "erase", *self._run(folder, "conversations", "erase", "--all")

    def _mcp(self, view: Canaries, role: str, makers: list[ArgumentMaker]) -> Outputs:
        return frameworks.call_tools(self._server(self._sessions[role]), view, role, makers)

    def _server(self, session: Session) -> AbstractAsyncContextManager[Host]:
        environment = self._machine.environment | {"CLAUDE_CODE_SESSION_ID": session.key}
        return host_of_process([*COMMAND, "mcp", f"--host={_HOST}"], environment, session.folder)

    def _run(self, folder: Path, *words: str) -> tuple[object, bool]:
        with self._machine.inside(folder):
            done = CliRunner().invoke(cli, words)
        return (done.output, done.exception), done.exit_code == 0

"""Two end users of one assistant. The same agent serves both, so no access rule parts them."""

from collections.abc import Callable
from copy import copy
from functools import partial
from random import Random
from urllib.parse import quote

from epigraph.shared.contracts.entities import Entity
from tests.support.daemons import Daemon
from tests.support.gateways import Gateway
from tests.support.mcp_hosts import host_of, remote_host
from tests.support.stores import contents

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
from .protocols import Outputs, outcome_of
from .routes import Interface

_AGENT = "assistant"
_PRESENT = {"pinned fact", "fact", "message", "property", "observation"}
_PAST = {"ended fact", "retracted fact"}


class Users(Canaries):
    """The owner's memory holds the canaries. The owner's id is one too, which nothing may show."""

    def __init__(self, daemon: Daemon, random: Random, *, shared: bool) -> None:
        """With `shared`, the outsider is the same user, so that the check fails."""
        super().__init__(daemon, sorted({*_PRESENT, *_PAST, "user id"}), random)
        owner = f"{self.canaries['user id']}@example.com"
        self._users = {OWNER: owner, OUTSIDER: owner if shared else "bob@example.com"}
        with daemon.connect_sync() as admin:
            self.tokens = dict.fromkeys(self._users, admin.agents.add(_AGENT))
        self.route_words = {**QUERIES}
        with daemon.connect_sync(token=self.tokens[OWNER]) as client:
            self._memories = {role: client.memory(id).name for role, id in self._users.items()}
            client.memory(self._users[OUTSIDER]).remember(KEYWORD)
            client.graph(f"agent:{_AGENT}").add_node("a", {"text": KEYWORD})
            client.bus.publish(LAST_TOPIC, {})
            memory, text = client.memory(owner), self._text
            memory.add_node("a", {"type": "Note", "text": text("property")})
            memory.add_entities([Entity("e", "thing", [text("observation")])])
            memory.remember(text("pinned fact"), pinned=True)
            memory.remember(text("ended fact"), key="home", at="2020-01-01")
            memory.remember(text("fact"), key="home")
            memory.retract(memory.remember(text("retracted fact")).id)
            memory.add([{"role": "user", "content": text("message")}])
            memory.search(KEYWORD, wait=True)  # so that the model's vectors are there

    def view_of(self, role: str) -> "Users":
        """Return a copy whose calls name only this role's user and memory."""
        view = copy(self)
        view.graphs = [self._memories[role]]
        view.words = COMMON_WORDS | {"user": [self._users[role]]}
        return view

    def is_user_id_in_a_file(self) -> bool:
        """Whether the owner's id is in the store, or in the log of the daemon or of the gateway."""
        files = (path for path in self.daemon.folder.rglob("*") if path.is_file())
        return any(self.canaries["user id"].encode() in contents(file) for file in files)

    def interfaces(self, running: Gateway, http: gateway.Http) -> dict[str, tuple[Interface, set]]:
        """Return each interface, with the kinds that it must show to the owner."""
        return {
            "client": (self._client, _PRESENT),
            "blocking": (protocols.blocking, _PRESENT | _PAST),
            "cli": (commands.command_line, _PRESENT | {"ended fact"}),
            "http": (http.with_token, _PRESENT | _PAST),
            "console": (http.console, _PRESENT),
            "mcp": (self._mcp, _PRESENT),
            "remote-mcp": (partial(self._remote_mcp, running.url), _PRESENT),
            "mcp for no user": (self._mcp_for_no_user, set()),
        }

    def _client(self, view: Canaries, role: str, makers: list[ArgumentMaker]) -> Outputs:
        with self.daemon.connect_sync(token=self.tokens[role]) as client:
            memory = client.memory(self._users[role])
            reads: dict[str, Callable[[], object]] = {
                "memory.context": lambda: memory.context(KEYWORD),
                "memory.context about me": lambda: memory.context("What do you know about me?"),
                "memory.search": lambda: memory.search(KEYWORD, 100),
                "memory.facts": lambda: memory.facts(history=True),
                "memory.messages": memory.messages,
                "memory.export": memory.export,
                "memory.events": memory.events,
                "memory.remember": lambda: memory.remember(f"{KEYWORD} again"),
                "client.search": lambda: client.search(KEYWORD, 100),
                "client.context": lambda: client.context(KEYWORD),
                "client.graphs": client.graphs,
            }
            for name, read in reads.items():
                yield name, *outcome_of(read)

    def _mcp(self, view: Canaries, role: str, makers: list[ArgumentMaker]) -> Outputs:
        host = host_of(self.daemon, _AGENT, "--user", self._users[role], "--tools", "all")
        return frameworks.call_tools(host, view, role, self._with_the_owners_graph(view, makers))

    def _remote_mcp(
        self, url: str, view: Canaries, role: str, makers: list[ArgumentMaker]
    ) -> Outputs:
        host = remote_host(f"{url}/mcp?tools=all", self.tokens[role], quote(self._users[role]))
        return frameworks.call_tools(host, view, role, self._with_the_owners_graph(view, makers))

    def _mcp_for_no_user(self, view: Canaries, role: str, makers: list[ArgumentMaker]) -> Outputs:
        if role == OWNER:
            return iter(())
        host = host_of(self.daemon, _AGENT, "--tools", "all")
        return frameworks.call_tools(host, view, role, makers)

    def _with_the_owners_graph(
        self, view: Canaries, makers: list[ArgumentMaker]
    ) -> list[ArgumentMaker]:
        """A model that serves one user must not get another's graph even by naming it."""
        return [ArgumentMaker(view, self._memories[OWNER], None), *makers]

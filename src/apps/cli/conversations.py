"""The commands for the conversations that hooks have stored."""

from datetime import datetime
from pathlib import Path
from typing import Any

import click
from msgspec import Struct

from ...client.api.client import connect_sync
from ...shared.contracts.history import MAX_PURGED_NODES
from ...shared.contracts.records import Node
from ...shared.errors import InvalidRequest, NotFound
from ...shared.names import OPERATOR, account_of, conversations_name, session_id
from ..hosts.project import Project
from .common import BlockingClient
from .options import common_options, given_options, wants_json
from .output import show

_PREVIEW_CHARS = 60
_READER = "user"  # only a session may read its account's conversations with a token


class _Conversation(Struct):
    session: str
    started_at: datetime
    messages: int
    first_words: str


@click.group(epilog="Example: epigraph conversations erase otter")
def conversations() -> None:
    """List, read and erase the stored conversations of this repository's sessions."""


@conversations.command("list", epilog="\b\nExample: epigraph conversations list")
@common_options
def list_conversations() -> None:
    """List the sessions that have stored messages, oldest first."""
    sessions: dict[str, list[dict[str, Any]]] = {}
    for _, _, node in _messages():
        sessions.setdefault(node.properties["conversation"], []).append(node.properties)
    rows = [
        _Conversation(name, said[0]["at"], len(said), said[0]["text"][:_PREVIEW_CHARS])
        for name, said in sessions.items()
    ]
    show(rows, wants_json())


@conversations.command("show", epilog="\b\nExample: epigraph conversations show otter")
@common_options
@click.argument("session")
def show_conversation(session: str) -> None:
    """Print what is stored of a session. Give its name, or the host's id for it."""
    fields = "at", "role", "text"
    said = [{it: node.properties[it] for it in fields} for _, _, node in _messages(session)]
    show(said, wants_json())


@conversations.command(epilog="\b\nExample: epigraph conversations erase otter")
@common_options
@click.argument("session", required=False)
@click.option("--all", "everything", is_flag=True, help="Erase every session of this project.")
def erase(session: str | None, everything: bool) -> None:
    """Erase a session's messages for good. Give its name, or the host's id for it."""
    if everything == (session is not None):
        raise InvalidRequest("name a session, or give --all: see `epigraph conversations list`")
    ids: dict[tuple[BlockingClient, str], list[str]] = {}
    for client, graph, node in _messages(session):
        ids.setdefault((client, graph), []).append(node.id)
    for (client, graph), its_ids in ids.items():
        for start in range(0, len(its_ids), MAX_PURGED_NODES):
            client.graph(graph).purge_many(its_ids[start : start + MAX_PURGED_NODES])
    show({"erased_messages": sum(map(len, ids.values()))}, wants_json())


def _messages(session: str | None = None) -> list[tuple[BlockingClient, str, Node]]:
    """Return the messages of one session or of all, oldest first, each with where it is kept."""
    if (project := Project.find(Path.cwd())) is None:
        raise InvalidRequest("run this in a folder where `epigraph setup` has been run")
    client, graphs = _open_conversations(project)
    found = [
        (client, graph, node)
        for graph in graphs
        for node in client.graph(graph).iter_nodes("Message")
        if session is None or session in _names_of(node)
    ]
    if session is not None and not found:
        raise NotFound(f"nothing is stored of {session[:80]!r}: see `epigraph conversations list`")
    return sorted(found, key=lambda it: it[2].properties["at"])


def _open_conversations(project: Project) -> tuple[BlockingClient, list[str]]:
    """Return a client and the graphs of this user's conversations, one for each account."""
    keep = click.get_current_context().with_resource
    options = project.connection | given_options()
    client: BlockingClient = keep(connect_sync(**options))
    if client.agent == OPERATOR:
        return client, [
            conversations_name(account, team)
            for account in project.accounts()
            for team in {project.team, project.id}
        ]
    account = account_of(client.agent)
    reader: dict[str, Any] = options | {"agent": session_id(_READER, account, project.team)}
    return keep(connect_sync(**reader)), [conversations_name(account, project.team)]


def _names_of(message: Node) -> tuple[str, str]:
    """Return the name of a message's session, and the host's id for that session."""
    key = str(message.properties.get("turn_id", "")).rpartition("/")[0]
    return message.properties["conversation"], key

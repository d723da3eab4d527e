"""Commands for file reservations."""

from typing import Any

import click
from click.core import ParameterSource

from ...shared.contracts import reservations as ops
from ...shared.names import OPERATOR, Kind, is_session, parse_graph_name, short_name
from ..hosts.project import Project, patterns_from_root
from .common import BlockingClient, command, warn
from .declared import arguments_of
from .default_graph import current_project
from .options import wants_json

reservations = click.Group("reservations", help="Reserve files, so that two never edit one.")


@command(
    reservations,
    "reservations add team:core 'src/pay/**' --reason 'Split checkout'",
    project_default=True,
)
@arguments_of(ops.ReserveFiles, omit=["cause"])
def add(client: BlockingClient, graph: str, patterns: list[str], **fields: Any) -> object:
    """Reserve glob patterns, all or none, or renew them."""
    source = click.get_current_context().get_parameter_source("repository")
    if source is ParameterSource.DEFAULT and (project := _project_of(graph)):
        fields["repository"] = project.repository
    return _rows(client.graph(graph).reserve(_from_root(graph, patterns), **fields))


@command(reservations, "reservations release team:core 'src/pay/**'", project_default=True)
@arguments_of(ops.ReleaseFiles, positional=["patterns"], omit=["lost"])
def release(client: BlockingClient, graph: str, holder: str | None, **fields: Any) -> object:
    """End your reservations of these patterns, or all of them."""
    holder = _holder_id(client, graph, holder)
    handle, patterns = client.graph(graph), fields.pop("patterns")
    patterns = patterns and _from_root(graph, patterns)
    released = handle.release(patterns, holder=holder, **fields)
    # The operator most likely meant an agent's reservation, and may end it.
    may_have_missed = not released and client.agent == OPERATOR
    if may_have_missed and (held := handle.reservations(patterns, repository=fields["repository"])):
        pattern, name = held[0].pattern, short_name(held[0].holder)
        warn(f"nothing was released: to end {name}'s reservation, give {pattern!r} --holder {name}")
    return {"released": released}


@command(reservations, "reservations list team:core src/pay/card.py", "list")
@arguments_of(ops.ListReservations, positional=["paths"])
def list_(client: BlockingClient, graph: str, holder: str | None, **fields: Any) -> object:
    """List the reservations in force, or those that cover these paths."""
    holder = _holder_id(client, graph, holder)
    fields["paths"] = fields["paths"] and _from_root(graph, fields["paths"])
    return _rows(client.graph(graph).reservations(holder=holder, **fields))


def _project_of(graph: str) -> Project | None:
    """Return the current project if this is its graph."""
    project = current_project()
    return project if project and project.board == graph else None


def _from_root(graph: str, patterns: list[str]) -> list[str]:
    project = _project_of(graph)
    return patterns_from_root(patterns, project.root) if project else patterns


def _holder_id(client: BlockingClient, graph: str, name: str | None) -> str | None:
    """Return the id of a holder, who may be given by a session's short name."""
    kind, owners = parse_graph_name(graph)
    return client.sessions.resolve(name, owners[0]) if name and kind is Kind.TEAM else name


def _rows(found: list[ops.Reservation]) -> object:
    if wants_json():
        return found
    columns = ["pattern", "holder", "shared", "reason", "expires_at", "task"]
    rare = ("repository", "idle", "lost_to")
    columns += [name for name in rare if any(getattr(it, name) for it in found)]
    return [
        {name: getattr(it, name) for name in columns}
        | {"holder": short_name(it.holder)}
        | ({"expires_at": "with its session"} if is_session(it.holder) else {})
        for it in found
    ]

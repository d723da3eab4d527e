"""From the text of POLICY.md and the tool registry to a `Policy`."""

from collections.abc import Iterator, Mapping
from typing import Annotated, Literal

from msgspec import Meta, Struct

from ....shared.errors import LimitExceeded
from ....shared.limits import KIB
from .. import layout
from ..records import parse_json
from .model import Policy, Row
from .tables import read_rows

MAX_POLICY_CHARS = 200 * KIB  # all the files together must fit one proposal in the intent graph

Tier = Literal["read_only", "write", "destructive", "network"]


class Approval(Struct, forbid_unknown_fields=True):
    required: bool = False
    reason: str | None = None


class Tool(Struct):
    tool_id: Annotated[str, Meta(pattern=r"\S")]
    tier: Tier | None = None
    description: str = ""
    approval: Approval | None = None


class _Registry(Struct):
    tools: list[Tool]


def read_policy(files: Mapping[str, str]) -> Policy:
    """`files` has the text of each POLICY.md and registry, by path."""
    if sum(map(len, files.values())) > MAX_POLICY_CHARS:
        raise LimitExceeded(
            f"{' and '.join(files)} are past the limit of {MAX_POLICY_CHARS} characters: use globs"
        )
    rows: list[Row] = []
    registered: list[Row] = []
    for path, text in sorted(files.items()):
        if layout.name_of(path) == layout.POLICY:
            rows += read_rows(text, path)
        else:
            registered += _declarations(read_tools(text, path), path)
    return Policy(tuple(rows), tuple(registered))


def read_tools(text: str, path: str) -> list[Tool]:
    return parse_json(text, _Registry, path).tools


def _declarations(tools: list[Tool], path: str) -> Iterator[Row]:
    writers = {_name(tool) for tool in tools if tool.tier != "read_only"}
    for tool in tools:
        name = _name(tool)
        if tool.approval and tool.approval.required:
            reason = tool.approval.reason or "no reason is given"
            yield Row(name, "ask", f"{path}: {name} requires approval ({reason})")
        elif name not in writers:
            yield Row(name, "allow", f"{path}: {name} is read-only")


def _name(tool: Tool) -> str:
    return tool.tool_id.strip().lower()

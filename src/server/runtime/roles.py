"""What a caller is to a graph's intent."""

from typing import TYPE_CHECKING, Literal

from ...shared.contracts.base import Access
from ...shared.errors import AccessDenied
from ...shared.names import agent_name

if TYPE_CHECKING:
    from .call import Call

Role = Literal["authority", "writer", "reader"]


def role_of(call: "Call") -> Role:
    """An agent has full access to its own graph, but authority over it is its managers'."""
    gate, name = call.core.gate, call.request.graph
    by_role, _ = gate.by_role(call.agent, name)
    if by_role >= Access.FULL and name != agent_name(call.agent):
        return "authority"
    if by_role >= Access.WRITE or "write" in map(call.graph.marks.get, gate.grant_keys(call.agent)):
        return "writer"
    return "reader"


def require_authority(call: "Call", act: str) -> None:
    if role_of(call) != "authority":
        raise AccessDenied(
            f"{call.agent} may not {act} in {call.request.graph!r}:"
            " ask the manager of its agent or team, or the operator"
        )

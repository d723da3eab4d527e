"""Which graphs an agent may read, and the grants that add to them."""

from functools import partial
from itertools import chain

from ....shared.contracts import graphs as ops
from ....shared.contracts.base import Access
from ....shared.contracts.directory import HandOverGraphs, OwnGraphs
from ....shared.contracts.records import Listing, Written
from ....shared.errors import InvalidRequest
from ....shared.names import (
    BUS,
    OPERATOR,
    PLAIN_KINDS,
    account_of,
    agent_name,
    check_id,
    conversations_name,
    hides_conversations,
    holds_conversations,
    is_session,
    project_of,
    team_channel_name,
    team_name,
)
from ....shared.wire.layout import split_stamp
from ...concurrency.steps import pause
from ...concurrency.waiting import when_ready
from ...graph.inheritance import INHERITS
from ...graph.model import EXISTS, GRANT_PREFIX
from ...runtime.call import Call, handler
from ...runtime.directory import AGENT, TEAM
from ...runtime.gate import PROJECT_KEY, grant
from ...runtime.long_calls import commit
from ...runtime.paging import page_of_names
from .roles import is_self_managing, is_worker, role_of


@handler
def set_grant(call: Call, request: ops.SetGrant) -> Written:
    if not request.grantee.startswith((AGENT, TEAM)):
        raise InvalidRequest(f"a grantee is agent:<id> or team:<name>, unlike {request.grantee!r}")
    if request.level is not None:
        check_id(request.grantee.partition(":")[2])  # a session has its account's grants
        call.core.gate.directory().require(request.grantee)
    elif GRANT_PREFIX + request.grantee not in call.graph.metadata:
        # Refuse a mistyped name, which would otherwise look like a successful revocation.
        call.core.gate.directory().require_known(request.grantee)
    return call.write([grant(request.grantee, request.level)])


@handler
def list_grants(call: Call, request: ops.ListGrants) -> dict[str, ops.Level]:
    metadata = call.graph.metadata
    return {
        key.removeprefix(GRANT_PREFIX): metadata[key]
        for key in metadata
        if key.startswith(GRANT_PREFIX) and key != PROJECT_KEY
    }


@handler
def get_rights(call: Call, request: ops.GetRights) -> ops.Rights:
    gate = call.core.gate
    access, kind = gate.by_role(call.agent, request.graph)
    is_original = not gate.placement.origin(request.graph)
    role = role_of(call) if is_original and kind in PLAIN_KINDS else None
    return ops.Rights(
        write=role in ("writer", "authority"),
        full=is_original and access >= Access.FULL,
        work=role is not None and is_worker(call),
        decide=role is not None and (role == "authority" or is_self_managing(call)),
        authority=role == "authority",
    )


@handler
async def hand_over(call: Call, request: HandOverGraphs) -> OwnGraphs:
    core, (_, call.cause) = call.core, split_stamp(call.cause)
    (await when_ready(core.gate.directory)).check_successor(request.old, request.new)

    async def own(agent: str) -> list[str]:
        sizes = await core.store.graphs_with(INHERITS, f"{agent_name(agent)}/")
        # Only the agent's own sessions may read its captured conversations, so those stay behind.
        names = [name for name in sizes if not holds_conversations(name)]
        return await core.store.carrying(EXISTS, [agent_name(agent), *names])

    graphs = OwnGraphs(await own(request.old), await own(request.new))
    for name in graphs.old:
        async with core.graphs.frozen(name) as loaded:
            if await when_ready(partial(core.gate.placement.is_plain, name)):
                await commit(core, loaded, call, [grant(agent_name(request.new), "write")])
    return graphs


@handler
async def list_graphs(call: Call, request: ops.ListGraphs) -> Listing[str]:
    return await readable_graphs(call, request.prefix, request.limit, request.cursor)


async def readable_graphs(call: Call, prefix: str, limit: int, cursor: str | None) -> Listing[str]:
    """Return a page of the graphs that the caller may read. It uses the store's index, and loads
    none.
    """
    store, gate, after = call.core.store, call.core.gate, cursor or ""
    names = [BUS] if await when_ready(partial(gate.placement.serves, BUS)) else []
    if call.agent == OPERATOR:
        names += await store.graphs_with(EXISTS, prefix, after, limit)
    else:
        directory = await when_ready(gate.directory)
        teams = directory.teams_served_by(call.agent)
        by_role = [*map(team_name, teams)]
        if project := project_of(call.agent):  # see `Gate.is_listed`
            own = conversations_name(account_of(call.agent), project)
            names += await store.carrying(EXISTS, await store.carrying(INHERITS, [own]))
        else:
            by_role += map(agent_name, chain(*directory.levels(call.agent)))
        grant_keys = gate.grant_keys(call.agent)
        names += await store.carrying(EXISTS, [name for name in by_role if name > after])
        for parent in by_role:
            names += await _graphs_under(call, parent, prefix, after, limit)
        channels = await store.carrying(INHERITS, [*map(team_channel_name, teams)])
        names += await store.carrying(EXISTS, channels)
        if "global:".startswith(prefix) or prefix.startswith("global:"):
            names += await store.graphs_with(EXISTS, max("global:", prefix), after, limit)
        for key in grant_keys:
            names += await _graphs_granted(call, key, prefix, after, limit)
    return page_of_names((name for name in names if name.startswith(prefix)), limit, cursor)


async def _graphs_granted(call: Call, key: str, prefix: str, after: str, limit: int) -> list[str]:
    """Return at least the first `limit` graphs that the grants with this key open to the caller."""
    names: list[str] = []
    while len(names) < limit:
        page = await call.core.store.graphs_with(key, prefix, after, limit)
        if not is_session(call.agent):
            return [*page]
        for name in page:
            if key in await when_ready(partial(call.core.gate.grant_keys_on, call.agent, name)):
                names.append(name)
            await pause()
        if len(page) < limit:
            break
        after = max(page)
    return names


async def _graphs_under(call: Call, parent: str, prefix: str, after: str, limit: int) -> list[str]:
    """Return at least the first `limit` existing graphs named `parent/...` that the caller may
    read.
    """
    shorter, longer = sorted((f"{parent}/", prefix), key=len)
    names: list[str] = []
    while longer.startswith(shorter) and len(names) < limit:
        sizes = await call.core.store.graphs_with(INHERITS, longer, after, limit)
        names += [
            name
            for name, size in sizes.items()
            if size and not hides_conversations(name, call.agent)
        ]
        if len(sizes) < limit:
            break
        after = max(sizes)
    return names

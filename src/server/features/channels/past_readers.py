"""Gives agents access to only the past of a channel, in two cases that no call on it covers.

One is a successor that takes over from another agent. The other is an agent that left a group under
release 0.1.0, which wrongly let it go on reading.
"""

import logging
from functools import partial

from ....shared.contracts import channels as ops
from ....shared.contracts.events import Change, Mark
from ....shared.errors import EpigraphError
from ....shared.names import DIRECTORY, agent_name, group_channel_name, team_channel_name
from ....shared.wire.layout import split_stamp
from ...concurrency.waiting import when_ready
from ...graph.inheritance import INHERITS
from ...graph.model import EXISTS, Graph
from ...runtime.call import Call, handler
from ...runtime.core import Core
from ...runtime.gate import grant, past_grant_key
from ...runtime.long_calls import commit
from ...store.loaded_graph import Author
from ...store.loading import read_log
from . import state

logger = logging.getLogger(__name__)

_FEW_GROUPS = 256  # With no more groups than this, checking them all at each start is fast enough.

_UPGRADE = Author.daemon("ended the access of those who had left")


@handler
async def hand_over(call: Call, request: ops.HandOverChannels) -> list[str]:
    core, old, new = call.core, request.old, request.new
    _, call.cause = split_stamp(call.cause)
    directory = await when_ready(core.gate.directory)
    directory.check_successor(old, new)
    teams = [*map(team_channel_name, directory.teams_served_by(old))]
    whole = {*await core.store.carrying(INHERITS, teams)}
    for prefix in ("channel:p2p:", group_channel_name("")):
        whole.update(await core.store.graphs_with(grant(agent_name(old), None).key, prefix))
    channels = []
    for channel in sorted({*whole, *await core.store.graphs_with(past_grant_key(old))}):
        async with core.graphs.frozen(channel) as loaded:
            if state.CONVERSATION not in loaded.graph.metadata:
                continue
            channels.append(channel)
            if await when_ready(partial(core.gate.may_read, new, channel)):
                continue
            await when_ready(partial(core.gate.placement.check_served, channel))
            changes = _successor_changes(loaded.graph, old, new, channel in whole)
            await commit(core, loaded, call, changes)
    return channels


def _successor_changes(graph: Graph, old: str, new: str, whole: bool) -> list[Change]:
    if whole:
        changes = state.add_past_reader(graph, new)
    else:
        limits = (graph.metadata.get(state.READ_LIMIT + agent, [0, 0]) for agent in (old, new))
        changes = state.limit_reading(new, max(limits))
    return [*changes, Mark(state.TOOK_PART + new, graph.metadata.get(state.RECORDED), True)]


async def limit_earlier_leavers(core: Core) -> None:
    """End the access of agents that left groups under release 0.1.0.

    This runs once for a store, before any agent is admitted. A group that fails is tried again at
    the next start.
    """
    store, prefix = core.store, group_channel_name("")
    if await store.carrying(state.LEAVERS_LIMITED, [DIRECTORY]):
        return
    groups = (await store.graphs_with(EXISTS, prefix)).keys()
    groups_to_check = groups - (await store.graphs_with(state.LEAVERS_LIMITED, prefix)).keys()
    if not groups_to_check and len(groups) <= _FEW_GROUPS:
        return
    failed = False
    for name in sorted(groups_to_check):
        try:
            await _limit_leavers(core, name)
        except EpigraphError as error:
            logger.error("cannot end the access of those who left %r: %s", name, error)
            failed = True
    if not failed:
        async with core.graphs.frozen(DIRECTORY) as directory:
            await commit(core, directory, _UPGRADE, [Mark(state.LEAVERS_LIMITED, 1, True)])


async def _limit_leavers(core: Core, group: str) -> None:
    await when_ready(partial(core.gate.placement.check_served, group))
    if leavers := await _leavers(core, group):
        async with core.graphs.frozen(group) as loaded:
            changes: list[Change] = []
            for agent, last in leavers.items():
                revocation = grant(agent_name(agent), None)
                if revocation.key in loaded.graph.metadata:
                    changes += [revocation, *state.limit_reading(agent, [last, 0])]
            await commit(core, loaded, _UPGRADE, changes)


async def _leavers(core: Core, group: str) -> dict[str, int]:
    """Return the agents that left a group, each with the last message from before it left.

    This reads the log, since a closed group no longer says who left it.
    """
    left_at: dict[str, int] = {}
    members: set[str] = set()
    last = 0
    async for stored in read_log(core.store, group, 0):
        someone_left = False
        for change in stored.event.changes:
            match change:
                case Mark(state.LAST_MESSAGE, int(id)):
                    last = id
                case Mark(state.CONVERSATION, {"closed": False, "members": now}):
                    someone_left = bool(members - {*now})
                    left_at |= dict.fromkeys(members, last)
                    left_at = {agent: id for agent, id in left_at.items() if agent not in now}
                    members = {*now}
                case Mark(state.CONVERSATION, {"closed": True}) if someone_left:
                    # The last to leave closed the group, so the record holds nothing that it may
                    # not read.
                    left_at = {agent: id for agent, id in left_at.items() if id < last}
    return left_at

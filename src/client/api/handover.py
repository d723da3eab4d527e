"""Passing an agent's memory, tasks and past conversations to its successor.

The graphs may lie on any shards, so the client takes the steps. Each can be repeated.
"""

from contextlib import suppress

from ...shared.contracts import directory as ops
from ...shared.contracts import intent_records, taxonomy_records
from ...shared.contracts.channels import HandOverChannels
from ...shared.contracts.directory import Handover
from ...shared.contracts.entities import AddEntities, ListEntities, Observations
from ...shared.contracts.graphs import DescribeGraph, GetVersion, ListGrants, ListGraphs, SetGrant
from ...shared.contracts.history import EraseGraph
from ...shared.contracts.intent import HandOverTasks, ListTasks
from ...shared.contracts.memory import FACT_PREFIX, PassUserKey
from ...shared.contracts.presence import ListWorkGraphs
from ...shared.contracts.reservations import ListReservations, ReleaseFiles
from ...shared.entities.model import is_entity, name_of
from ...shared.errors import AccessDenied, Conflict
from ...shared.names import KEYS, Kind, agent_name, is_user_memory, parse_graph_name, team_name
from ...shared.parts import owner_of
from ...shared.properties import Properties
from ..formats.items import identity_of
from ..memory.copies import settle_copies
from ..net.router import Router
from .batch import Batch
from .contents import read_contents
from .directory import change_directory, read_directory
from .streams import read_everywhere, read_page

_MOVE_ATTEMPTS = 3
_NOT_MEMORY = (intent_records.PREFIX, taxonomy_records.PREFIX)


async def hand_over(router: Router, old: str, new: str) -> Handover:
    cause = f"{new} takes over from {old}"
    shards = await router.everywhere(ops.HandOverGraphs(old, new), cause)
    sources = sorted(graph for shard in shards for graph in shard.old)
    left_behind = []
    # A successor with a key of its own could neither find nor erase copies of users' memories.
    if any(map(is_user_memory, sources)) and not await router.call(PassUserKey(KEYS, old, new)):
        left_behind = [*filter(is_user_memory, sources)]
        sources = [graph for graph in sources if not is_user_memory(graph)]
    targets = [agent_name(new) + source.removeprefix(agent_name(old)) for source in sources]
    for target in {*targets} - {graph for shard in shards for graph in shard.new}:
        if await router.call(DescribeGraph(target)):
            raise Conflict(f"graph {target!r} exists, and is not {new}'s: choose another successor")
    result = Handover(graphs=targets)
    for source in left_behind:
        contents = await read_contents(router, source, with_vectors=False)
        result.kept[source] = sorted(node.id for node in contents.nodes)
    for source, target in zip(sources, targets, strict=True):
        transfer = _move if is_user_memory(source) else _copy
        if kept := await transfer(router, source, target, cause):
            result.kept[target] = kept
    boards = await read_everywhere(router, ListWorkGraphs())
    for graph in sorted({*boards, *sources, *await read_everywhere(router, ListGraphs("team:"))}):
        with suppress(AccessDenied):  # only a mirror refuses the operator
            result.tasks += (passed := await _pass_tasks(router, graph, old, new, cause))
            # Looking at what it has now lets a repeat finish a run that was cut short.
            has_work = passed or (await router.call(ListTasks(graph, agent=new, limit=1))).items
            if has_work and (team := await _admit(router, graph, old, new, cause)):
                result.teams.append(team)
    shards_channels = await router.everywhere(HandOverChannels(old, new), cause)
    result.channels = sorted(channel for channels in shards_channels for channel in channels)
    return result


async def _move(router: Router, source: str, target: str, cause: str) -> list[str]:
    """Copy a user's memory and erase the original, which the successor's `erase` cannot reach.

    The original stays if the target has some of its nodes with other contents. Returns those.
    """
    for _ in range(_MOVE_ATTEMPTS):
        version = await router.call(GetVersion(source))
        if kept := await _copy(router, source, target, cause):
            return kept
        if await router.call(GetVersion(source)) == version:
            await router.call(EraseGraph(source))
            return []
    raise Conflict(f"graph {source!r} is still being written: stop its agent, and hand over again")


async def _copy(router: Router, source: str, target: str, cause: str) -> list[str]:
    """Add what the target lacks. Returns the nodes that it has with other contents."""
    theirs = await read_contents(router, source, with_vectors=True)
    ours = await read_contents(router, target, with_vectors=False)
    present = {node.id: node.properties for node in ours.nodes}
    edges = {*map(identity_of, ours.edges)}
    owners = {it.id: owner_of(it.id, it.properties) for it in theirs.nodes}
    kept = {it.id for it in theirs.nodes if present.get(it.id, it.properties) != it.properties}
    # An earlier run may have ended these facts, or joined them to repeats.
    facts = {id: it for id, it in present.items() if id.startswith(FACT_PREFIX) and "told" in it}
    joined = {id for fact in facts.values() for id in fact.get("former_ids", ())}
    kept -= {it.id for it in theirs.nodes if _is_same_fact(it.properties, facts.get(it.id))}
    added = set()

    def is_left(id: str | None) -> bool:
        """Whether a node is not to be copied. A part is copied only if its owner is."""
        return id is not None and (
            id in kept or id in joined or id.startswith(_NOT_MEMORY) or is_left(owners.get(id))
        )

    async with Batch(router, target, None, cause) as batch:
        for node in theirs.nodes:
            if node.id not in present and not is_left(node.id):
                batch.add_node(node.id, node.properties, if_version=0)
                added.add(node.id)
        batch.extend(vector for vector in theirs.packed_vectors if vector.id in added)
        for edge in theirs.edges:
            ends = (edge.source, edge.target)
            if identity_of(edge) not in edges and all(
                end in added or (end in present and not end.startswith(_NOT_MEMORY)) for end in ends
            ):
                batch.add_edge(*ends, edge.properties, key=edge.key)
    await settle_copies(router, target, owners, cause)
    for node in theirs.nodes:
        if node.id in kept and all(
            is_entity(node.id, it) for it in (node.properties, present[node.id])
        ):
            await _add_observations(
                router, source, target, name_of(node.id, node.properties), cause
            )
    return sorted(id for id in kept if not id.startswith(_NOT_MEMORY))


def _is_same_fact(theirs: Properties, ours: Properties | None) -> bool:
    return ours is not None and ours.get("text") == theirs.get("text")


async def _add_observations(
    router: Router, source: str, target: str, name: str, cause: str
) -> None:
    """Add the observations of an entity in `source` to the entity of that name in `target`.

    Two agents often know of one entity, such as their user, and have noted different things.
    """
    request = ListEntities(source, [name], facts=False)
    while True:
        page = await router.call(request)
        if known := [
            Observations(name, it.observations) for it in page.entities if it.observations
        ]:
            await router.call(AddEntities(target, observations=known), cause)
        if page.cursor is None:
            return
        request.cursor = page.cursor


async def _pass_tasks(router: Router, graph: str, old: str, new: str, cause: str) -> int:
    if await router.call(ListReservations(graph, holder=old)):
        await router.call(ReleaseFiles(graph, holder=old), cause)
    passed = 0
    while count := await router.call(HandOverTasks(graph, old, new), cause):
        passed += count
    return passed


async def _admit(router: Router, graph: str, old: str, new: str, cause: str) -> str | None:
    """Let the successor into a board the way that `old` came: by a grant, or else by the board's
    team. Returns the team, if it has just joined one."""
    teams = await read_directory(router, lambda link: read_page(link, ops.ListTeams(), None))
    served = [team.name for team in teams if old in (team.manager, *team.members)]
    grants = await router.call(ListGrants(graph))
    if levels := [*filter(None, map(grants.get, [agent_name(old), *map(team_name, served)]))]:
        level = max(*levels, grants.get(agent_name(new), "read"))  # "write" sorts after "read"
        await router.call(SetGrant(graph, agent_name(new), level), cause)
    kind, owners = parse_graph_name(graph)
    if kind is not Kind.TEAM or owners[0] not in {team.name for team in teams}:
        return None
    # An agent that was removed is in no team any more, so its tasks are all there is to go by.
    removed = not await read_directory(router, lambda link: link.call(ops.GetAgent(old)))
    if owners[0] not in served and (levels or not removed):
        return None
    joined = await change_directory(router, ops.JoinTeam(owners[0], new), cause)
    return owners[0] if joined.changed else None

"""Works out what needs the person in charge, what is going on, and what has happened.

The console's first page and `epigraph overview` both show this one result.
"""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from typing import Literal

from msgspec import Struct, convert

from ..client.api.presence import Holdings, read_agents, read_holdings
from ..client.api.streams import gather_listing, read_each, read_page
from ..client.net.router import Router
from ..shared.contracts import intent
from ..shared.contracts.channels import ListQuestions, Message
from ..shared.contracts.graphs import GetRights, ListGraphs, ListNodes
from ..shared.contracts.intent_records import PREFIX, IntentNode, Proposal, Task, TaskState
from ..shared.contracts.memory import ListFacts
from ..shared.contracts.presence import Look, Presence
from ..shared.errors import NotFound
from ..shared.names import BUS, account_of, is_session
from ..shared.properties import pack

MAX_NEWS = 50  # finished tasks and new facts together
MAX_OPEN_TASKS = 1000  # of one board, besides held ones. Those that changed last are looked at.
MAX_PROPOSALS = 100  # of one board

_NOT_HELD: list[TaskState] = ["ready", "blocked", "lease_expired"]
_CALLS_FOR_HELP = re.compile(
    r"^\W*(blocked|stuck)\b"
    r"|^\W*help(\s*$|\s*[^\w\s]| (me|us|needed|wanted|please|with)\b)"  # not "Help page added"
    r"|\b(I am|I['\u2019]m|we are|we['\u2019]re) (still )?(blocked|stuck)\b"
    r"|(?<!not )(?<!n['\u2019]t )(?<!longer )\bneeds? (an? |the )?(human|person|operator|help)\b",
    re.IGNORECASE,
)

NeedKind = Literal["question", "proposal", "verification", "failed", "stuck", "abandoned"]


class Need(Struct, omit_defaults=True):
    """Something that waits for the caller. One of the last three fields is set."""

    kind: NeedKind
    graph: str
    time: datetime
    agent: str | None
    """Who asked, proposed, reported, failed the check, or holds the task."""
    title: str
    detail: str = ""
    question: Message | None = None
    proposal: Proposal | None = None
    task: Task | None = None


class News(Struct):
    """A task or a goal that was finished, or a fact that was learned."""

    kind: Literal["finished", "learned"]
    graph: str
    id: str
    time: datetime
    agent: str | None
    text: str


class Overview(Struct):
    needs_you: list[Need]
    """Questions first, as an agent may be waiting for the answer, and then the oldest first."""
    now: list[Presence]
    """The agents that are connected, or that hold a task or files."""
    since: datetime | None
    """Where `news` starts. It is None at the caller's first look."""
    news: list[News]
    """The newest first."""
    more_news: bool
    """Whether older news was left out."""
    is_empty: bool
    """Whether there is no agent and no graph yet."""
    missing: list[str]
    """The shards and graphs that gave no answer."""


async def look(router: Router) -> datetime | None:
    """Records that the caller is looking at the overview, and returns when it last did."""
    times, _ = await router.whole(
        lambda: router.reachable([link.call(Look()) for link in router.links])
    )
    return max(filter(None, times), default=None)


async def read_overview(router: Router, since: datetime | None) -> Overview:
    missing: list[str] = []
    holdings = await read_holdings(router, missing)
    needs = await _needs(router, holdings, missing)
    agents = await read_agents(router, holdings, missing)
    # Other graphs are an agent's or an end user's private memory, and there can be very many.
    graphs = sorted({*holdings, *await _shared_graphs(router, missing)})
    by_graph = await read_each(router, graphs, lambda graph: _news(router, graph, since), missing)
    news = [item for items in by_graph.values() for item in items]
    news.sort(key=lambda item: item.time, reverse=True)
    return Overview(
        needs,
        _at_work(agents),
        since,
        news[:MAX_NEWS],
        len(news) > MAX_NEWS,
        not (agents or graphs or missing or await _has_graphs(router)),
        [*dict.fromkeys(missing)],
    )


async def _has_graphs(router: Router) -> bool:
    """Returns whether any shard has a graph besides the bus, which every daemon lists."""
    pages, _ = await router.whole(
        lambda: router.reachable([read_page(link, ListGraphs(), 2) for link in router.links])
    )
    return any(name != BUS for page in pages for name in page)


def _at_work(agents: list[Presence]) -> list[Presence]:
    """Returns the agents that hold something or are connected.

    An account is left out if it is connected only because its sessions are.
    """
    accounts = {account_of(agent.id) for agent in agents if is_session(agent.id)}
    return [
        agent
        for agent in agents
        if agent.tasks or agent.files or (agent.connected and agent.id not in accounts)
    ]


async def read_needs(router: Router) -> list[Need]:
    """Returns what waits for the caller, in all the projects that answer."""
    missing: list[str] = []
    return await _needs(router, await read_holdings(router, missing), missing)


async def _needs(router: Router, holdings: dict[str, Holdings], missing: list[str]) -> list[Need]:
    questions, unlisted = await gather_listing(router, ListQuestions())
    missing += unlisted
    needs = [
        Need("question", asked.channel, asked.sent_at, asked.sender, asked.text, question=asked)
        for asked in questions
    ]
    by_board = await read_each(
        router, [*holdings], lambda graph: _board_needs(router, graph, holdings[graph]), missing
    )
    needs += [need for found in by_board.values() for need in found]
    return sorted(needs, key=lambda need: (need.kind != "question", need.time))


async def _shared_graphs(router: Router, missing: list[str]) -> list[str]:
    """Returns the graphs of teams and of everyone."""
    graphs = []
    for prefix in "team:", "global:":
        names, unlisted = await gather_listing(router, ListGraphs(prefix))
        graphs += names
        missing += unlisted
    return graphs


async def _board_needs(router: Router, graph: str, held: Holdings) -> list[Need]:
    link, rights = router.route(graph), await router.call(GetRights(graph))
    needs = []
    if rights.decide:
        for proposal in await read_page(link, intent.ListProposals(graph), MAX_PROPOSALS):
            title = "a purged node"
            with suppress(NotFound):
                node = await router.call(intent.GetIntent(graph, proposal.node_id))
                title = f"{node.node_type} {node.title or node.node_id}"
            about = proposal.created_at, proposal.proposer, f"{proposal.action} {title}"
            needs.append(Need("proposal", graph, *about, proposal.reason or "", proposal=proposal))
    idle_since = {session.id: session.active_at for session in held.sessions if session.idle}
    not_held = intent.ListTasks(graph, _NOT_HELD, newest_first=True)
    others = await read_page(link, not_held, MAX_OPEN_TASKS)
    # A task that changed between the two reads is in both, and the later read is right.
    tasks = {task.node.node_id: task for task in [*held.tasks, *others]}.values()
    working = {session.id for session in held.sessions if not session.idle}

    def is_verifier(task: Task) -> bool:
        is_named = router.agent in task.node.verifiers
        return is_named or (rights.authority and _has_no_verifier(task, working))

    found = (_task_need(graph, task, is_verifier, idle_since) for task in tasks)
    return needs + [
        need for need in found if need and (rights.authority or need.kind == "verification")
    ]


def _has_no_verifier(task: Task, working: set[str]) -> bool:
    """Whether a session's report would wait for another session, and no such one is working."""
    named, holder = task.node.verifiers, task.holder or ""
    others = (working.intersection(named) if named else working) - {holder}
    return all(map(is_session, [holder, *named])) and not others


def _task_need(
    graph: str, task: Task, is_verifier: Callable[[Task], bool], idle_since: dict[str, datetime]
) -> Need | None:
    """Returns the most pressing reason why a task needs the person in charge, if there is one."""
    node, attempt, note = task.node, task.attempt, task.last_note

    def need(kind: NeedKind, time: datetime, agent: str | None, detail: str) -> Need:
        return Need(kind, graph, time, agent, node.title or node.node_id, detail, task=task)

    if task.state == "awaiting_verification":
        to_check = "; ".join(node.criteria)
        is_mine = is_verifier(task)
        return need("verification", node.updated_at, task.holder, to_check) if is_mine else None
    # Once another agent has claimed the task, the last holder's call for help is out of date.
    if note and _CALLS_FOR_HELP.search(note.text) and task.holder in (None, note.author):
        return need("stuck", note.created_at, note.author, note.text)
    if attempt and task.state == "lease_expired":
        return need("abandoned", attempt.expires_at, task.holder, "Its holder has gone.")
    if task.holder in idle_since:
        return need("stuck", idle_since[task.holder], task.holder, "Its holder is idle.")
    if attempt and (failure := attempt.failure):
        detail = ": ".join(filter(None, [failure.criterion, failure.note]))
        return need("failed", node.updated_at, failure.verifier, detail)
    return None


async def _news(router: Router, graph: str, since: datetime | None) -> list[News]:
    link, start = router.route(graph), since or datetime.fromtimestamp(0, UTC)
    done = await read_page(link, intent.ListTasks(graph, ["done"], newest_first=True), MAX_NEWS + 1)
    goals = await _goals_finished_after(router, graph, start)
    finished = [(task.node, task.attempt.holder if task.attempt else None) for task in done]
    learned = ListFacts(graph, told_since=start, newest_first=True)
    return [
        *(
            News("finished", graph, node.node_id, node.updated_at, by, node.title or node.node_id)
            for node, by in [*finished, *((goal, None) for goal in goals)]
            if node.updated_at > start
        ),
        *(
            News("learned", graph, fact.id, fact.told_at or fact.at, fact.told_by, fact.text)
            for fact in await read_page(link, learned, MAX_NEWS + 1)
        ),
    ]


async def _goals_finished_after(router: Router, graph: str, start: datetime) -> list[IntentNode]:
    """Filters the stored nodes, because `intent.find` cannot select by time."""
    where = {"node_type": "goal", "status": "completed", "updated_at": {"$gt": start}}
    request = ListNodes(graph, pack({"record": IntentNode.__struct_config__.tag, **where}))
    nodes = await read_page(router.route(graph), request, None)
    return [convert(node.properties, IntentNode) for node in nodes if node.id.startswith(PREFIX)]

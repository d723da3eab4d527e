"""`epigraph overview`, which shows the person in charge what needs them and what has happened."""

import shlex
import time
from datetime import datetime

import click

from ...client.api.modes import run_now
from ...shared.contracts.presence import Presence
from ...shared.names import short_name
from ...shared.times import parse_time
from ..overview import Need, Overview, look, read_overview
from .common import BlockingClient, command, warn
from .options import wants_json
from .output import aligned, safe, show

_WATCH_SECS = 2
_MAX_TEXT_CHARS = 200
_MAX_FILES = 5  # listed for one agent

_FIRST_STEP = """\
There is nothing here yet. To connect a coding agent, run this in a repository:

  epigraph setup claude-code

To store a first fact:

  epigraph remember global:notes "The API listens on port 8443\""""


@command(None, "overview --watch")
@click.option("--watch", is_flag=True, help="Keep it up to date, until Ctrl-C.")
@click.option("--since", metavar="TIME", help="Show news from this time, not from your last look.")
def overview(client: BlockingClient, watch: bool, since: str | None) -> None:
    """Show what needs you, who is doing what, and what has happened since you last looked."""
    chosen, shown = parse_time(since), None
    start = chosen or run_now(look(client.router))
    while True:
        found = run_now(read_overview(client.router, start))
        text = _text(found)
        if (text, found.missing) != shown:
            _print(found, text, replaces=watch)
        if not watch:
            return
        shown = text, found.missing
        time.sleep(_WATCH_SECS)
        if not chosen:
            run_now(look(client.router))


def _print(found: Overview, text: str, replaces: bool) -> None:
    if wants_json():
        show(found, as_json=True)
        return
    if replaces:
        click.clear()
    click.echo(text)
    for sentence in found.missing:
        warn(sentence)


def _text(found: Overview) -> str:
    if found.is_empty:
        return _FIRST_STEP
    news = [
        [_when(item.time), item.kind, _name(item.agent), safe(item.graph), _short(item.text)]
        for item in found.news
    ]
    last_look = f" ({_when(found.since)})" if found.since else ""
    sections = {
        f"Needs you ({len(found.needs_you)})": [
            line for need in found.needs_you for line in _need_lines(need)
        ],
        "Now": aligned([*map(_agent_row, found.now)]),
        f"Since you last looked{last_look}": aligned(news) + ["and more"] * found.more_news,
    }
    return "\n\n".join(
        "\n".join([click.style(title, bold=True), *(f"  {line}" for line in lines or ["Nothing"])])
        for title, lines in sections.items()
    )


def _need_lines(need: Need) -> list[str]:
    """Returns a line that says what waits, and below it the commands that deal with it."""
    where = "" if need.question else f"{safe(need.graph)}, "
    details = [need.detail]
    if need.question and need.question.choices:
        details = ["Choices: " + " | ".join(need.question.choices)]
    return [
        f"{need.kind}: {_short(need.title)} ({_name(need.agent)}, {where}{_when(need.time)})",
        *(f"    {_short(detail)}" for detail in details if detail),
        *(f"    $ epigraph {safe(shlex.join(words))}" for words in _commands(need)),
    ]


def _commands(need: Need) -> list[list[str]]:
    graph = need.graph
    if need.question:
        return [["channels", "send", graph, "ANSWER", "--reply-to", str(need.question.id)]]
    if need.proposal:
        return [["intent", verb, graph, need.proposal.proposal_id] for verb in ("approve", "deny")]
    assert need.task
    id, attempt = need.task.node.node_id, need.task.attempt
    seen = ["--fence", str(attempt.fence)] if attempt else []
    if need.kind == "verification":
        return [["intent", "verify", graph, id, verdict, *seen] for verdict in ("pass", "fail")]
    take_back = [["intent", "take-back", graph, id, *seen]] if need.task.holder else []
    tell = [["channels", "send", str(need.task.holder), "TEXT"]] * (
        need.task.state == "in_progress"
    )
    return [*tell, ["intent", "note", graph, id, "TEXT"], *take_back]


def _agent_row(agent: Presence) -> list[str]:
    doing = "; ".join(task.title or task.id for task in agent.tasks) or agent.status or "no task"
    files = [held.pattern for held in agent.files]
    more = [f"and {len(files) - _MAX_FILES} more"] * (len(files) > _MAX_FILES)
    holds = safe("holds " + ", ".join(files[:_MAX_FILES] + more)) if files else ""
    return [_name(agent.id), safe(", ".join(agent.teams)) or "-", _short(doing), holds]


def _name(agent: str | None) -> str:
    return safe(short_name(agent)) if agent else "-"


def _short(text: str) -> str:
    line = " ".join(text.split())
    return safe(line if len(line) <= _MAX_TEXT_CHARS else line[:_MAX_TEXT_CHARS] + "…")


def _when(moment: datetime) -> str:
    local = moment.astimezone()
    return f"{local:%H:%M}" if local.date() == datetime.now().date() else f"{local:%Y-%m-%d %H:%M}"

"""How often search finds the turns that answer a question: `python benchmarks/recall.py FILE`.

FILE has the format of LoCoMo (Maharana et al., 2024, CC BY-NC 4.0), or holds chats between a user
and an assistant, such as those of BEAM (Tavakoli et al., 2025). The latter is a list of objects,
each with `conversations` (`at`, and `messages` of `id`, `role` and `content`) and `questions`
(`question`, and the ids of its `evidence`).

Two people's conversation is replayed through a direct channel, with one closed conversation for
each session, and one of the two asks the questions. A chat with an assistant goes into a user's
memory. The last line is JSON.
"""

import json
import re
import sys
import tempfile
from contextlib import ExitStack, suppress
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from statistics import mean
from typing import Any, NamedTuple

import click

import epigraph

sys.path.insert(0, str(Path(__file__).parents[1]))  # so that this runs as a script too

from benchmarks.daemons import EpigraphDaemon

TOP = 10

Client = epigraph.Client[epigraph.Blocking]


class Turn(NamedTuple):
    id: str
    speaker: str
    text: str


class Chat(NamedTuple):
    """One long conversation, and the questions about it."""

    sessions: list[tuple[datetime | None, list[Turn]]]
    """Each session's date, if it has one, and its turns."""
    questions: list[tuple[str, set[str]]]
    """Each question with the ids of its evidence."""
    speakers: tuple[str, str] | None
    """The two people, or None for a user and an assistant."""
    facts: list[tuple[str, str, str]]
    """What the data set's authors drew from the turns: each text, its subject, and its turn."""


def read_chats(file: Path) -> list[Chat]:
    """Returns a file's chats. A question whose evidence names no turn is left out."""
    chats = []
    for sample in json.loads(file.read_bytes()):
        chat = _assistant_chat(sample) if "conversations" in sample else _people_chat(sample)
        turns = {turn.id for _, turns in chat.sessions for turn in turns}
        questions = [(text, ids) for text, ids in chat.questions if ids and ids <= turns]
        facts = [fact for fact in chat.facts if fact[2] in turns]
        chats.append(chat._replace(questions=questions, facts=facts))
    return chats


def _assistant_chat(sample: dict[str, Any]) -> Chat:
    sessions = [
        (
            _date_of(session.get("at") or ""),
            [Turn(str(it["id"]), it["role"], it["content"]) for it in session["messages"]],
        )
        for session in sample["conversations"]
    ]
    questions = [(it["question"], {*map(str, it["evidence"])}) for it in sample["questions"]]
    return Chat(sessions, questions, None, [])


def _people_chat(sample: dict[str, Any]) -> Chat:
    conversation = sample["conversation"]
    keys = [key for key in conversation if re.fullmatch(r"session_\d+", key)]
    sessions = [
        (
            _date_of(conversation.get(f"{key}_date_time", "")),
            [Turn(it["dia_id"], _agent_id(it["speaker"]), it["text"]) for it in conversation[key]],
        )
        for key in sorted(keys, key=lambda key: int(key.partition("_")[2]))
    ]
    questions = [(it["question"], {*it.get("evidence", ())}) for it in sample["qa"]]
    speakers = _agent_id(conversation["speaker_a"]), _agent_id(conversation["speaker_b"])
    facts = [
        (text, subject, str(turn))
        for session in sample.get("observation", {}).values()
        for subject, observations in session.items()
        for text, turn in observations
    ]
    return Chat(sessions, questions, speakers, facts)


def _date_of(text: str) -> datetime | None:
    for form in ("%I:%M %p on %d %B, %Y", "%d.%m.%Y, %H:%M:%S"):
        with suppress(ValueError):
            return datetime.strptime(text, form).replace(tzinfo=UTC)
    with suppress(ValueError):
        return datetime.fromisoformat(text).astimezone(UTC)
    if text:
        click.echo(f"a session is left undated, as {text!r} is not understood", err=True)
    return None


def _agent_id(speaker: str) -> str:
    return re.sub(r"\W", "-", speaker, flags=re.ASCII)


def replay_in_channel(chat: Chat, speakers: dict[str, Client], with_facts: bool) -> dict[str, str]:
    """Sends the turns, and returns each one's node by the turn's id."""
    nodes, cited = {}, {}
    one, other = speakers.values()
    for date, turns in chat.sessions:
        channel = one.channels.direct(other.agent)
        for turn in turns:
            number = speakers[turn.speaker].channels.get(channel.name).send(turn.text, at=date)
            nodes[turn.id], cited[turn.id] = f"message:{number}", (f"{channel.name}#{number}", date)
        channel.close()
    for text, subject, turn_id in chat.facts if with_facts else ():
        source, date = cited[turn_id]
        one.graph(f"agent:{one.agent}").remember(text, about=[subject], at=date, source=source)
    return nodes


def replay_in_memory(chat: Chat, memory: Any) -> dict[str, str]:
    """Adds the turns to a user's memory, and returns each one's node by the turn's id."""
    nodes = {}
    for number, (date, turns) in enumerate(chat.sessions, 1):
        messages = [{"role": turn.speaker, "content": turn.text} for turn in turns]
        ids = memory.add(messages, at=date, conversation=str(number))
        nodes.update(zip((turn.id for turn in turns), ids, strict=True))
    return nodes


def recalls(chat: Chat, with_model: bool, with_facts: bool) -> list[float]:
    """Returns the share of each question's evidence that is found.

    Each chat gets a daemon of its own, because different chats have speakers of the same name.
    """
    environment = {} if with_model else {"GRAPH_SERVICE_EMBEDDING_MODEL": "none"}
    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="epigraph-"))
        daemon = stack.enter_context(EpigraphDaemon(Path(folder), environment=environment))
        connect = partial(epigraph.connect_sync, endpoints=daemon.endpoint)
        admin = stack.enter_context(connect(secret=daemon.secret))
        clients = {
            name: stack.enter_context(connect(token=admin.agents.add(name)))
            for name in chat.speakers or ["assistant"]
        }
        searcher = next(iter(clients.values()))
        if chat.speakers:
            nodes = replay_in_channel(chat, clients, with_facts)
        else:
            searcher = searcher.memory("someone")
            nodes = replay_in_memory(chat, searcher)
        shares = []
        for question, evidence in chat.questions:
            hits = searcher.search(question, TOP, type=None if with_facts else "Message", wait=True)
            if with_model and "vectors" not in hits.used:
                raise click.ClickException("; ".join(hits.notes))
            found = {hit.id for hit in hits}
            shares.append(mean(nodes[turn] in found for turn in evidence))
        return shares


@click.command(help=__doc__)
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--no-model", is_flag=True, help="Run the daemon with no embedding model.")
@click.option(
    "--facts", is_flag=True, help="Store LoCoMo's observations too, and filter by no type."
)
def main(file: Path, no_model: bool, facts: bool) -> None:
    shares: list[float] = []
    for number, chat in enumerate(read_chats(file), 1):
        if own := recalls(chat, not no_model, facts):
            click.echo(f"conversation {number}: {mean(own):.3f} over {len(own)} questions")
            shares += own
    if not shares:
        raise click.ClickException(f"no question in {file} has evidence that names its turns")
    result = {"recall_at_10": round(mean(shares), 4), "questions": len(shares)}
    click.echo(json.dumps(result | {"model": not no_model}))


if __name__ == "__main__":
    main()

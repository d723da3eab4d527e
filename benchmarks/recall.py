"""How often search finds the turns that answer a question: `python benchmarks/recall.py FILE`.

FILE is in the format of LoCoMo (Maharana et al., 2024, CC BY-NC 4.0), whose authors labelled each
question's evidence. Each conversation is replayed through a direct channel, one closed
conversation for each session and with its date, and each question is searched by one of the two
speakers. The last line is JSON.
"""

import json
import re
import sys
import tempfile
from collections.abc import Iterator, Set
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from statistics import mean
from typing import Any

import click

import epigraph

sys.path.insert(0, str(Path(__file__).parents[1]))  # so that this runs as a script too

from benchmarks.daemons import EpigraphDaemon

TOP = 10

Client = epigraph.Client[epigraph.Blocking]


def sessions_of(conversation: dict[str, Any]) -> Iterator[tuple[datetime | None, list[Any]]]:
    """Each one's date, if it has one, and its turns."""
    keys = [key for key in conversation if re.fullmatch(r"session_\d+", key)]
    for key in sorted(keys, key=lambda key: int(key.partition("_")[2])):
        yield _date_of(conversation.get(f"{key}_date_time", "")), conversation[key]


def _date_of(text: str) -> datetime | None:
    for form in ("%I:%M %p on %d %B, %Y", "%d.%m.%Y, %H:%M:%S"):
        with suppress(ValueError):
            return datetime.strptime(text, form).replace(tzinfo=UTC)
    with suppress(ValueError):
        return datetime.fromisoformat(text).astimezone(UTC)
    if text:
        click.echo(f"a session is left undated, as {text!r} is not understood", err=True)
    return None


def agent_id(speaker: str) -> str:
    return re.sub(r"\W", "-", speaker, flags=re.ASCII)


def questions_of(sample: dict[str, Any], turns: Set[str]) -> Iterator[tuple[str, set[str]]]:
    """Those whose evidence names turns, each with these."""
    for question in sample["qa"]:
        if (evidence := {*question.get("evidence", ())}) and evidence <= turns:
            yield question["question"], evidence


def replay(speakers: dict[str, Client], conversation: dict[str, Any]) -> dict[str, str]:
    """Returns each turn's node by the turn's id."""
    nodes = {}
    one, other = speakers.values()
    for date, turns in sessions_of(conversation):
        channel = one.channels.direct(other.agent)
        for turn in turns:
            id = speakers[turn["speaker"]].channels.get(channel.name).send(turn["text"], at=date)
            nodes[turn["dia_id"]] = f"message:{id}"
        channel.close()
    return nodes


def recalls(sample: dict[str, Any], with_model: bool) -> list[float]:
    """One for each question. Samples share names, so not a daemon."""
    environment = {} if with_model else {"GRAPH_SERVICE_EMBEDDING_MODEL": "none"}
    conversation = sample["conversation"]
    with (
        tempfile.TemporaryDirectory(prefix="epigraph-") as folder,
        EpigraphDaemon(Path(folder), environment=environment) as daemon,
        epigraph.connect_sync(endpoints=daemon.endpoint, secret=daemon.secret) as admin,
    ):
        names = conversation["speaker_a"], conversation["speaker_b"]
        first, second = (admin.agents.add(agent_id(name)) for name in names)
        with (
            epigraph.connect_sync(endpoints=daemon.endpoint, token=first) as one,
            epigraph.connect_sync(endpoints=daemon.endpoint, token=second) as other,
        ):
            nodes = replay(dict(zip(names, (one, other), strict=True)), conversation)
            shares = []
            for question, evidence in questions_of(sample, nodes.keys()):
                hits = one.search(question, TOP, type="Message", wait=True)
                if with_model and "vectors" not in hits.used:
                    raise click.ClickException("; ".join(hits.notes))
                found = {hit.id for hit in hits}
                shares.append(mean(nodes[turn] in found for turn in evidence))
            return shares


@click.command(help=__doc__)
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--no-model", is_flag=True, help="Run the daemon with no embedding model.")
def main(file: Path, no_model: bool) -> None:
    shares: list[float] = []
    for number, sample in enumerate(json.loads(file.read_bytes()), 1):
        if own := recalls(sample, not no_model):
            click.echo(f"conversation {number}: {mean(own):.3f} over {len(own)} questions")
            shares += own
    if not shares:
        raise click.ClickException(f"no question in {file} has evidence that names its turns")
    result = {"recall_at_10": round(mean(shares), 4), "questions": len(shares)}
    click.echo(json.dumps(result | {"model": not no_model}))


if __name__ == "__main__":
    main()

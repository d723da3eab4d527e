"""The taxonomy's caches, through a real daemon with its default settings. The last line is JSON.

    python benchmarks/taxonomy.py DATA.json DOMAINS.json           quality
    python benchmarks/taxonomy.py DATA.json DOMAINS.json --speed   latency

The files have the form of CLINC150 (Larson et al. 2019, CC BY 3.0): DATA maps `train`, `val`,
`test`, `oos_val` and `oos_test` to lists of `[text, intent]`, and DOMAINS maps each domain to its
intents. No language model is asked.
"""

import json
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import cycle, islice
from pathlib import Path
from statistics import median, quantiles
from typing import Any

import click

import epigraph

sys.path.insert(0, str(Path(__file__).parents[1]))  # so that this runs as a script too

from benchmarks.daemons import EpigraphDaemon
from benchmarks.machine import describe_machine
from epigraph.shared.taxonomy import repair_path

SCHEMA = {"levels": [{"id": "domain"}, {"id": "intent"}]}
TIMED_CALLS = 1000
LESSONS = 10

Taxonomy = epigraph.Taxonomy[epigraph.Blocking]
Labelled = list[tuple[str, list[str]]]


@contextmanager
def empty_taxonomy() -> Iterator[Taxonomy]:
    with (
        tempfile.TemporaryDirectory(prefix="epigraph-") as folder,
        EpigraphDaemon(Path(folder)) as daemon,
        epigraph.connect_sync(endpoints=daemon.endpoint, secret=daemon.secret) as client,
    ):
        taxonomy = client.taxonomy()
        taxonomy.init(SCHEMA)
        yield taxonomy


def first_of_each(requests: Labelled, count: int) -> Labelled:
    seen: Counter[str] = Counter()
    chosen = []
    for text, path in requests:
        seen[path[-1]] += 1
        if seen[path[-1]] <= count:
            chosen.append((text, path))
    return chosen


def quality(
    taxonomy: Taxonomy, examples: Labelled, asked: Labelled, strays: list[str]
) -> dict[str, Any]:
    taxonomy.teach(examples)
    found = [(taxonomy.classify(text, ask_model=False), path) for text, path in asked]
    right = [answer.path == path for answer, path in found if answer.path]
    accepted = [bool(taxonomy.classify(text, ask_model=False).path) for text in strays]
    return {
        "answered": round(len(right) / len(asked), 4),
        "precision": round(sum(right) / len(right), 4) if right else None,
        "oos_accepted": round(sum(accepted) / len(accepted), 4) if accepted else None,
        "exact": round(sum(answer.source == "cache" for answer, _ in found) / len(asked), 4),
        "examples": len(examples),
        "requests": len(asked),
        "oos_requests": len(strays),
    }


def speed(taxonomy: Taxonomy, train: Labelled, asked: Labelled, messages: int) -> dict[str, Any]:
    click.echo(
        f"The cache is filled by `teach`, with the {len(train)} training requests from one sender"
        f" after another: {messages} messages, each with its own fingerprint. The similarity cache"
        " embeds its sample of them with the real model."
    )
    cached = [
        epigraph.Example(text, path, sender=f"sender-{number // len(train)}")
        for number, (text, path) in enumerate(islice(cycle(train), messages))
    ]
    began = time.perf_counter()
    taxonomy.teach(cached)
    filled = time.perf_counter() - began
    known = cached[:: max(messages // TIMED_CALLS, 1)]
    texts = [text for text, _ in asked[:: max(len(asked) // TIMED_CALLS, 1)]]
    exact = latencies(taxonomy, "cache", ((it.text, it.sender) for it in known))
    similar = latencies(taxonomy, "similar", ((text, None) for text in texts))
    learning = []
    for lesson in range(LESSONS):
        text, path = train[lesson]
        taxonomy.teach([(f"{text}, lesson {lesson}", path)], wait=False)
        learning += latencies(taxonomy, "similar", ((it, None) for it in texts[lesson::LESSONS]))
    return {
        "messages": messages,
        "fill_secs": round(filled, 1),
        "exact_ms": summary(exact),
        "similar_ms": summary(similar),
        "similar_while_learning_ms": summary(learning),
        "machine": describe_machine(),
    }


def latencies(
    taxonomy: Taxonomy, source: str, messages: Iterable[tuple[str, str | None]]
) -> list[float]:
    """Of the calls that this source answered, in milliseconds, one at a time."""
    times = []
    for text, sender in messages:
        began = time.perf_counter()
        found = taxonomy.classify(text, sender=sender, ask_model=False)
        if found.source == source:
            times.append((time.perf_counter() - began) * 1000)
    return times


def summary(times: list[float]) -> dict[str, float]:
    if len(times) < 2:
        raise click.ClickException("too few hits to time: is the embedding model at hand?")
    p99 = quantiles(times, n=100, method="inclusive")[-1]
    return {"median": round(median(times), 3), "p99": round(p99, 3), "hits": len(times)}


@click.command(help=__doc__)
@click.argument("data", type=click.File("rb"))
@click.argument("domains", type=click.File("rb"))
@click.option("--split", type=click.Choice(["test", "val"]), default="test", show_default=True)
@click.option("--examples", default=10, show_default=True, help="Taught of each intent: its first.")
@click.option("--speed", "timed", is_flag=True, help="Time hits in a full cache instead.")
@click.option("--messages", default=100_000, show_default=True, help="In that cache.")
def main(data: Any, domains: Any, split: str, examples: int, timed: bool, messages: int) -> None:
    splits = json.load(data)
    # Ids are unique across levels, and an intent may be named as its domain is.
    paths = {
        intent: repair_path([f"domain.{domain}", intent])
        for domain, intents in json.load(domains).items()
        for intent in intents
    }
    train, asked = (
        [(text, paths[intent]) for text, intent in splits[it]] for it in ("train", split)
    )
    strays = [text for text, _ in splits.get(f"oos_{split}", [])]
    with empty_taxonomy() as taxonomy:
        if timed:
            figures = speed(taxonomy, train, asked, messages)
        else:
            figures = quality(taxonomy, first_of_each(train, examples), asked, strays)
    click.echo(json.dumps(figures))


if __name__ == "__main__":
    main()

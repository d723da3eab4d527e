"""Time facts and documents against a real daemon: python -m benchmarks.memory

Each is timed at a tenth of the full size too, which shows how the time grows. Facts arrive in no
order of time, and half of them are about one subject.
"""

import argparse
import asyncio
import json
import random
import tempfile
import time
from collections.abc import Awaitable, Callable
from datetime import UTC, datetime, timedelta
from pathlib import Path
from statistics import median

import epigraph

from .daemons import EpigraphDaemon
from .machine import describe_machine

WRITERS = 32
RUNS = 200
FACTS_PER_FILE = 100
WORDS = [f"word{number}" for number in range(5000)]


async def timed(call: Callable[[], Awaitable[object]], runs: int = 1) -> float:
    times = []
    for _ in range(runs):
        started = time.perf_counter()
        await call()
        times.append(time.perf_counter() - started)
    return median(times)


async def measure(client: epigraph.Client, folder: Path, size: int) -> dict[str, float]:
    chance, notes, ids = random.Random(0), client.graph(f"facts-{size}"), []

    def sentence() -> str:
        return "Likes " + " ".join(chance.sample(WORDS, 6)) + "."

    async def remember() -> None:
        about = chance.choice(["user", f"person-{chance.randrange(size // 20)}"])
        at = datetime.now(UTC) - timedelta(seconds=chance.randrange(10**8))
        key = f"key-{chance.randrange(20)}"
        ids.append((await notes.remember(sentence(), about=[about], key=key, at=at)).id)

    async def fill() -> None:
        await asyncio.gather(*(timed(remember, size // WRITERS) for _ in range(WRITERS)))

    await notes.remember("Lives in Denver", about="user", key="home")
    folder.mkdir()
    files = max(size // FACTS_PER_FILE, 1)
    for number in range(files):
        sections = (f"## Part {n}\n\n{' '.join(sentence() for _ in range(10))}" for n in range(10))
        text = f"[Next]({(number + 1) % files}.md)\n\n" + "\n\n".join(sections)
        (folder / f"{number}.md").write_text(text)
    wiki = client.graph(f"wiki-{size}")
    return {
        f"all facts, by {WRITERS} writers": await timed(fill),
        "remember": await timed(remember, RUNS),
        "facts about a subject of 10": await timed(lambda: notes.facts("person-1"), RUNS),
        "facts about the subject of half": await timed(lambda: notes.facts("user"), 9),
        "a fact by key": await timed(lambda: notes.facts("user", key="home"), RUNS),
        "retract": await timed(lambda: notes.retract(ids.pop()), RUNS),
        f"ingest a file for each {FACTS_PER_FILE} facts": await timed(lambda: wiki.ingest(folder)),
        "ingest them again": await timed(lambda: wiki.ingest(folder), 3),
    }


async def measure_sizes(daemon: EpigraphDaemon, sizes: list[int]) -> list[dict[str, float]]:
    options = {"endpoints": [daemon.endpoint], "secret": daemon.secret, "autostart": False}
    async with epigraph.connect(**options) as client:
        return [await measure(client, daemon.folder / f"docs-{size}", size) for size in sizes]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--facts", type=int, default=100_000, help="at the full size")
    full = parser.parse_args().facts
    with tempfile.TemporaryDirectory(prefix="epigraph-") as folder:
        no_model = {"GRAPH_SERVICE_EMBEDDING_MODEL": "none"}
        with EpigraphDaemon(Path(folder), environment=no_model) as daemon:
            small, large = asyncio.run(measure_sizes(daemon, [full // 10, full]))
    print(json.dumps(describe_machine()), end="\n\n")
    print(f"| Call | {full // 10:,} facts | {full:,} facts |\n|---|---|---|")
    for name in large:
        print(f"| {name} | {small[name] * 1000:,.2f} ms | {large[name] * 1000:,.2f} ms |")


if __name__ == "__main__":
    main()

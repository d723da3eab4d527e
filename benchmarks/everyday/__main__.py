"""How often a context holds what an everyday question needs: python -m benchmarks.everyday

Each file beside this one is a made-up user's year, with questions and model-labelled evidence. It
is stored twice: once with perfect keys, and once as inconsistently as a model would. Routine facts
and small talk are added, so that a context can hold only a small part of the memory.

    fact | DATE,DATE | about=NAME key=KEY until=DATE pinned | TEXT
    chat | DATE | WHAT THE USER SAID | WHAT THE ASSISTANT ANSWERED
    ask  | QUESTION | EVIDENCE ; EVIDENCE

Evidence is text that a line of the context must have. With `@ DATE` that line must have the date
too, and with `@ now` it must not be marked as ended. The last line printed is JSON.
"""

import json
import random
import tempfile
from collections.abc import Iterator
from datetime import date, datetime, timedelta
from itertools import product
from pathlib import Path
from typing import Any

import click

import epigraph

from ..daemons import EpigraphDaemon

NOW = datetime(2025, 12, 15, 18).astimezone()
ROUTINE_FACTS = 150
SMALL_TALK = 120

Memory = epigraph.UserMemory[epigraph.Blocking]

_DEEDS = "Bought,Returned,Repaired,Cleaned,Ordered,Borrowed,Gave away,Looked for"
_THINGS = (
    "a desk lamp,the kitchen scales,a rain jacket,a bike lock,some printer paper,a garden hose,"
    "the hallway mirror,a set of towels,a frying pan,a phone charger,a suitcase,a board game,"
    "a step ladder,some picture frames,a yoga mat,a tool box,the vacuum cleaner,a door mat,a kettle"
)
_REQUESTS = (
    "Explain {} in simple words.,Write me a short paragraph about {}.,"
    "I keep hearing about {}. Why?,Give me three quiz questions on {}.,What should I read about {}?"
)
_TOPICS = (
    "inflation,black holes,the Roman empire,sourdough,chess openings,solar panels,sleep,tides,"
    "index funds,vaccines,jazz harmony,volcanoes,spreadsheets,bird migration,time zones,compost,"
    "the stock market,electric cars,running shoes,city planning,job interviews,tea,airlines,dogs"
)
_REPLY = (
    "Happy to help with {0}. The main idea is simpler than it first looks, and most people learn it"
    " best from one everyday example. Start with the basics of {0}, then tell me what to expand on."
)


def rows_of(file: Path, kind: str) -> Iterator[list[str]]:
    for line in file.read_text().splitlines():
        first, *cells = (cell.strip() for cell in line.split("|"))
        if first == kind:
            yield cells


def facts_of(file: Path, chance: random.Random) -> Iterator[dict[str, Any]]:
    """Yields the arguments of each `remember` that a perfect caller would make."""
    for dates, words, text in rows_of(file, "fact"):
        options = {
            name: value or True for name, _, value in (it.partition("=") for it in words.split())
        }
        yield from ({"text": text, "at": day, **options} for day in dates.split(","))
    for deed, thing in chance.sample(
        [*product(_DEEDS.split(","), _THINGS.split(","))], ROUTINE_FACTS
    ):
        yield {"text": f"{deed} {thing}", "at": _any_day(chance)}


def sloppy(fact: dict[str, Any], chance: random.Random) -> dict[str, Any]:
    """Returns a call with the mistakes of a model: other spellings, other keys, or none."""
    fact = dict(fact)
    spellings = ["user", "User", "me", "I", "the user"]
    if name := fact.get("about"):
        spellings = [name, name.lower(), name.upper()]
    fact["about"] = chance.choice(spellings)
    if key := fact.get("key"):
        fact["key"] = chance.choice([key, key, key.title(), f"current_{key}", None, None])
    elif chance.random() < 0.15:  # a key that is too broad, so that unrelated facts share it
        fact["key"] = chance.choice(["activity", "note", "info"])
    if chance.random() < 0.3:
        fact.pop("pinned", None)
    return fact


def fill(memory: Memory, file: Path, is_sloppy: bool) -> None:
    chance = random.Random(0)
    chats = [*rows_of(file, "chat")]
    talk = chance.sample([*product(_REQUESTS.split(","), _TOPICS.split(","))], SMALL_TALK)
    chats += ([_any_day(chance), ask.format(it), _REPLY.format(it)] for ask, it in talk)
    for day, said, answer in sorted(chats):
        memory.add([("user", said), ("assistant", answer)], at=f"{day}T12:00", conversation=day)
    for fact in sorted(facts_of(file, chance), key=lambda it: it["at"]):
        memory.remember(**(sloppy(fact, chance) if is_sloppy else fact))


def _any_day(chance: random.Random) -> str:
    return str(date(2025, 1, 1) + timedelta(chance.randrange(NOW.timetuple().tm_yday - 1)))


def holds(context: str, evidence: str) -> bool:
    text, _, when = (part.strip() for part in evidence.partition("@"))
    lines = [line for line in context.splitlines() if text in line]
    return any("ended" not in line if when == "now" else when in line for line in lines)


@click.command()
@click.argument("years", nargs=-1)
@click.option("--budget", "budgets", multiple=True, default=[500, 2000], show_default=True)
@click.option("--show", is_flag=True, help="Print the context of each question that fails.")
def main(years: tuple[str, ...], budgets: tuple[int, ...], show: bool) -> None:
    """Print how many questions of each year get all their evidence. By default, every year."""
    files = [
        it for it in sorted(Path(__file__).parent.glob("*.txt")) if it.stem in years or not years
    ]
    results = {}
    with (
        tempfile.TemporaryDirectory() as folder,
        EpigraphDaemon(Path(folder)) as daemon,
        epigraph.connect_sync(endpoints=daemon.endpoint, secret=daemon.secret) as client,
    ):
        for file, keys in product(files, ("perfect", "sloppy")):
            memory = client.memory(f"{file.stem} {keys}")
            fill(memory, file, keys == "sloppy")
            questions = [*rows_of(file, "ask")]
            for budget in budgets:
                answered = 0
                for question, needed in questions:
                    context = memory.context(question, budget, now=NOW, wait=True).text
                    missing = [it for it in needed.split(";") if not holds(context, it)]
                    answered += not missing
                    if missing:
                        print(f"  {question} lacks: {';'.join(missing).strip()}")
                        print(context * show, end="")
                results[name := f"{file.stem}, {keys} keys, {budget} tokens"] = answered
                print(f"{name}: {answered} of {len(questions)}")
    print(json.dumps(results))


if __name__ == "__main__":
    main()

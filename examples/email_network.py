"""Replay an institution's mail as conversations between agents, over two shards.

Each person becomes an agent and each department a team. Every mail between two people is sent by
its sender through their direct channel, and every channel is closed. Then both daemons are killed
with SIGKILL, and each message, record and refusal is checked.

The input is SNAP's email-Eu-core (Yin, Benson, Leskovec and Gleich, 2017), or any two files of its
form: lines of `sender recipient`, and lines of `person department`. It holds no mail's text, so
each message is a sentence that names its two ends.
"""

import argparse
import asyncio
import resource
import subprocess
import sys
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager, suppress
from pathlib import Path
from time import perf_counter
from typing import TypeVar

from sandbox import Daemon, sandbox

import epigraph

T = TypeVar("T")
Pair = tuple[str, str]
Clients = dict[str, epigraph.Client[epigraph.Async]]

CONCURRENT_TASKS = 128


class Network:
    def __init__(self, mails: Path, departments: Path) -> None:
        self.teams = {f"p{person}": f"dept{team}" for person, team in read_pairs(departments)}
        self.threads: dict[Pair, list[Pair]] = defaultdict(list)
        """The (sender, recipient) of each mail between two people."""
        for one, other in read_pairs(mails):
            mail = sender, recipient = f"p{one}", f"p{other}"
            if unknown := [person for person in mail if person not in self.teams]:
                sys.exit(f"{departments} has no department for {unknown[0][1:]}")
            if sender != recipient:
                self.threads[min(mail), max(mail)].append(mail)
        if len(self.teams) < 3:
            sys.exit(f"{departments} must list at least three people, so that one is an outsider")

    def text(self, sender: str, recipient: str) -> str:
        return f"{sender} of {self.teams[sender]} wrote to {recipient} of {self.teams[recipient]}."


def read_pairs(file: Path) -> Iterator[Pair]:
    for line in file.read_text(encoding="utf-8-sig").splitlines():
        match line.partition("#")[0].split():
            case [first, second]:
                yield first, second
            case [_, *_]:
                sys.exit(f"{file} has a line without two fields: {line!r}")


async def for_each(items: Iterable[T], work: Callable[[T], Awaitable[object]]) -> None:
    remaining = iter(items)

    async def worker() -> None:
        for item in remaining:
            await work(item)

    async with asyncio.TaskGroup() as workers:
        for _ in range(CONCURRENT_TASKS):
            workers.create_task(worker())


@asynccontextmanager
async def agents(network: Network) -> AsyncIterator[Clients]:
    """Register everyone, and connect each with its own token."""
    clients: Clients = {}
    async with epigraph.connect() as admin, AsyncExitStack() as stack:

        async def enrol(person: str) -> None:
            token = await admin.agents.add(person, teams=[network.teams[person]])
            clients[person] = await stack.enter_async_context(epigraph.connect(token=token))

        teams = {*network.teams.values()}
        with timed(f"registered {len(network.teams):,} agents in {len(teams):,} teams"):
            await for_each(teams, admin.teams.add)
            await for_each(network.teams, enrol)
        yield clients


async def converse(network: Network, clients: Clients) -> dict[Pair, epigraph.ConversationRecord]:
    channels: dict[Pair, str] = {}
    records: dict[Pair, epigraph.ConversationRecord] = {}

    async def send(pair: Pair) -> None:
        for sender, recipient in network.threads[pair]:
            chat = await clients[sender].channels.direct(recipient)
            await chat.send(network.text(sender, recipient))
            channels[pair] = chat.name

    async def close(pair: Pair) -> None:
        records[pair] = await clients[pair[0]].channels.get(channels[pair]).close()

    with timed(f"sent {sum(map(len, network.threads.values())):,} messages"):
        await for_each(network.threads, send)
    with timed(f"closed {len(channels):,} channels"):
        await for_each(channels, close)
    embedded = sum(record.embedding is not None for record in records.values())
    print(f"{embedded:,} records had their embedding at the close")
    return records


async def verify(
    network: Network, clients: Clients, records: dict[Pair, epigraph.ConversationRecord]
) -> None:
    people = list(clients)
    channels_of = defaultdict(set)
    for pair, record in records.items():
        for person in pair:
            channels_of[person].add(record.channel)

    async def check_channel(numbered: tuple[int, Pair]) -> None:
        number, pair = numbered
        closed = records[pair]
        chat = clients[pair[1]].channels.get(closed.channel)
        sent = [(mail[0], network.text(*mail)) for mail in network.threads[pair]]
        found = [(message.sender, message.text) async for message in chat.follow()]
        expect(found == sent, f"the messages of {chat.name} differ")
        kept = await chat.record()
        if kept and closed.embedding is None:  # a daemon may have filled it in since
            kept.embedding = kept.model = None
        expect(kept == closed, f"the record of {chat.name} differs")

        candidates = (people[(number + step) % len(people)] for step in range(3))
        outsider = next(person for person in candidates if person not in pair)
        forbidden = clients[outsider].channels.get(chat.name)
        for read in (forbidden.messages, forbidden.record):
            with suppress(epigraph.AccessDenied):
                await read()
                expect(False, f"{outsider} could read {chat.name}")

    async def check_person(person: str) -> None:
        readable = await clients[person].graphs("channel:")
        listed = [record.channel for record in await clients[person].channels.records()]
        expect({*readable} == {*listed} == channels_of[person], f"{person}'s channels differ")

    with timed("found every message and record, and an outsider was refused each"):
        await for_each(enumerate(records), check_channel)
    with timed("each agent lists its own channels and records, and no others"):
        await for_each(people, check_person)


def expect(holds: bool, fault: str) -> None:
    if not holds:
        raise AssertionError(fault)  # unlike `assert`, also under -O


@contextmanager
def timed(what: str) -> Iterator[None]:
    started = perf_counter()
    yield
    print(f"{what} ({perf_counter() - started:.1f} s)", flush=True)


def report_memory(daemons: list[Daemon]) -> None:
    table = subprocess.check_output(["ps", "-A", "-o", "pid=,ppid=,rss="], text=True)
    processes = [tuple(map(int, line.split())) for line in table.splitlines()]
    for daemon in daemons:
        own = sum(kib for pid, _, kib in processes if pid == daemon.pid)
        workers = sum(kib for _, parent, kib in processes if parent == daemon.pid)
        print(f"daemon {daemon.pid}: {own // 1024} MiB resident, its workers {workers // 1024} MiB")


async def replay(network: Network, daemons: list[Daemon]) -> None:
    async with agents(network) as clients:
        records = await converse(network, clients)
        report_memory(daemons)
        with timed("killed both daemons with SIGKILL and started them again"):
            for daemon in daemons:
                daemon.kill()
            for daemon in daemons:
                daemon.start()
        await verify(network, clients, records)
        report_memory(daemons)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mails", type=Path, help="email-Eu-core.txt")
    parser.add_argument("departments", type=Path, help="email-Eu-core-department-labels.txt")
    parser.add_argument("--model", help="an embedding model's name or folder, or none")
    arguments = parser.parse_args()
    try:
        network = Network(arguments.mails, arguments.departments)
    except (OSError, UnicodeError) as error:
        parser.error(str(error))
    # Each agent has a socket to each shard, which is more than many shells allow by default.
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, 2 * len(network.teams) + 256), hard))
    with sandbox(shards=2, model=arguments.model) as daemons, timed("done"):
        asyncio.run(replay(network, daemons))


if __name__ == "__main__":
    main()

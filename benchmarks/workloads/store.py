"""A LangGraph store of 10,000 items, in namespaces of 100."""

import asyncio
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

from ..inputs import Node
from ..sides import StoreSide
from . import TASKS, Trial, expect, rate, timed

NAMESPACE_ITEMS = 100
PUTS_PER_WRITER = 25
BRIEF = 0.25  # of a row's time, for those with no target

Namespace = tuple[str, ...]
Reader = Callable[[Namespace], Awaitable[list[Any]]]
Writer = Callable[[Namespace, list[Node]], Awaitable[object]]


async def store(trial: Trial[StoreSide]) -> None:
    users = [("users", f"u{number}") for number in range(trial.inputs.scaled(100, least=2))]
    items = trial.inputs.nodes("k", NAMESPACE_ITEMS)
    async with trial.side.open() as store:
        for user in users:
            await asyncio.gather(*(store.aput(user, *item) for item in items))
        with trial.side.open_blocking() as blocking, ThreadPoolExecutor(TASKS) as threads:
            await _reads(trial, blocking, users, items)
            await _puts(trial, store, "store-put-tasks", partial(_put, store), 1)
            run = asyncio.get_running_loop().run_in_executor
            in_a_thread = partial(run, threads, _put_blocking, blocking)
            await _puts(trial, store, "store-put-threads", in_a_thread, BRIEF)
    async with trial.side.open_untuned() as store:
        await _puts(trial, store, "store-put-untuned", partial(_put, store), BRIEF)


async def _put(store: Any, namespace: Namespace, items: list[Node]) -> None:
    for key, value in items:
        await store.aput(namespace, key, value)


def _put_blocking(store: Any, namespace: Namespace, items: list[Node]) -> None:
    for key, value in items:
        store.put(namespace, key, value)


async def _puts(trial: Trial[StoreSide], store: Any, row: str, write: Writer, share: float) -> None:
    """Each writer puts new keys in a namespace of its own, one at a time."""

    async def put_pass(number: int) -> tuple[float, int]:
        namespaces = [(row, str(number), f"u{writer}") for writer in range(TASKS)]
        items = trial.inputs.nodes(f"p{number}k", PUTS_PER_WRITER)
        seconds, _ = await timed(asyncio.gather(*(write(each, items) for each in namespaces)))
        stored = await store.asearch(namespaces[number % TASKS], limit=2 * PUTS_PER_WRITER)
        expect("what was put", {item.key: item.value for item in stored}, dict(items))
        return seconds, TASKS * PUTS_PER_WRITER

    if row in trial.wanted:
        trial.samples[row] = await rate(trial, put_pass, share)


async def _reads(
    trial: Trial[StoreSide], store: Any, users: list[Namespace], items: list[Node]
) -> None:
    async def get(user: Namespace) -> list[Any]:
        return [store.get(user, key) for key, _ in items]

    async def search(user: Namespace) -> list[Any]:
        return store.search(user, filter={"type": "Fact"}, limit=NAMESPACE_ITEMS)

    async def measure(row: str, read: Reader, wanted: list[Node], calls: int) -> None:
        async def read_pass(number: int) -> tuple[float, int]:
            seconds, found = await timed(read(users[number % len(users)]))
            expect(row, {item.key: item.value for item in found}, dict(wanted))
            return seconds, calls

        if row in trial.wanted:
            trial.samples[row] = 1 / await rate(trial, read_pass, BRIEF)

    await measure("store-get", get, items, len(items))
    await measure("store-search", search, [item for item in items if item[1]["type"] == "Fact"], 1)

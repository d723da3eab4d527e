"""A LangGraph checkpointer: a conversation of 300 turns, and 1,000 short threads."""

import asyncio
import operator
from collections.abc import Callable
from itertools import count
from typing import Annotated, Any, TypedDict

from ..sides import SaverSide
from . import TASKS, Trial, expect, rate, timed

STEPS_PER_THREAD = 5
MESSAGE_SENTENCES = 10
LISTED = 10
BRIEF = 0.5  # of a row's time


class Chat(TypedDict):
    messages: Annotated[list[str], operator.add]


async def saver(trial: Trial[SaverSide]) -> None:
    state = dict(trial.inputs.nodes("channel", 5))
    threads = map("thread{}".format, count())
    with trial.side.open_blocking() as blocking:
        if {"saver-turn", "saver-disk", "saver-list"}.intersection(trial.wanted):
            await _conversation(trial, blocking)

        def write_thread() -> str:
            config = _thread(name := next(threads))
            for step in range(STEPS_PER_THREAD):
                config = blocking.put(config, *_checkpoint(state, step))
                blocking.put_writes(config, [("channel0", step)], "task")
            return name

        names = [write_thread() for _ in range(trial.inputs.scaled(1000, least=20))]
        turns = count()

        def latest() -> None:
            found = blocking.get_tuple(_thread(names[next(turns) % len(names)]))
            expect("the latest checkpoint", found.checkpoint["channel_values"], state)

        await _measure(trial, "saver-step", write_thread, STEPS_PER_THREAD)
        await _measure(trial, "saver-get", latest)
        await _steps_in_tasks(trial, state)
        if "saver-delete" in trial.wanted:
            doomed = names[:: max(1, len(names) // 20)]
            seconds, _ = await timed(_run(lambda: [*map(blocking.delete_thread, doomed)]))
            expect(
                "what is left", [*filter(None, map(blocking.get_tuple, map(_thread, doomed)))], []
            )
            trial.samples["saver-delete"] = seconds / len(doomed)


async def _conversation(trial: Trial[SaverSide], saver: Any) -> None:
    from langgraph.graph import START, StateGraph  # the other sides' environments lack it

    turns = trial.inputs.scaled(300, least=LISTED)
    texts = [
        str(properties) for _, properties in trial.inputs.nodes("m", 2 * turns * MESSAGE_SENTENCES)
    ]
    messages = [
        " ".join(texts[at : at + MESSAGE_SENTENCES])
        for at in range(0, len(texts), MESSAGE_SENTENCES)
    ]
    graph = StateGraph(Chat).add_edge(START, "reply")
    graph.add_node("reply", lambda state: {"messages": [messages[len(state["messages"])]]})
    app, config = graph.compile(checkpointer=saver), _thread("conversation")

    def converse() -> None:
        for message in messages[::2]:
            app.invoke({"messages": [message]}, config)

    def history() -> None:
        expect("the listing's length", len([*saver.list(config, limit=LISTED)]), LISTED)

    saver.get_tuple(config)  # connects, and makes the tables
    empty = trial.side.disk_bytes()
    seconds, _ = await timed(_run(converse))
    expect("the conversation", app.get_state(config).values["messages"], messages)
    trial.samples["saver-turn"] = seconds / turns
    trial.samples["saver-disk"] = trial.side.disk_bytes() - empty
    await _measure(trial, "saver-list", history)


async def _steps_in_tasks(trial: Trial[SaverSide], state: dict[str, Any]) -> None:
    async def write_thread(saver: Any, name: str) -> None:
        config = _thread(name)
        for step in range(STEPS_PER_THREAD):
            config = await saver.aput(config, *_checkpoint(state, step))
            await saver.aput_writes(config, [("channel0", step)], "task")

    async def write_pass(number: int) -> tuple[float, int]:
        writers = (write_thread(saver, f"pass{number}-{at}") for at, saver in enumerate(savers))
        seconds, _ = await timed(asyncio.gather(*writers))
        found = await savers[0].aget_tuple(_thread(f"pass{number}-{number % TASKS}"))
        expect("the writes", found.pending_writes, [("task", "channel0", STEPS_PER_THREAD - 1)])
        return seconds, TASKS * STEPS_PER_THREAD

    if "saver-step-tasks" in trial.wanted:
        async with trial.side.open(TASKS) as savers:
            trial.samples["saver-step-tasks"] = await rate(trial, write_pass)


async def _measure(
    trial: Trial[SaverSide], row: str, work: Callable[[], object], calls: int = 1
) -> None:
    async def one_pass(number: int) -> tuple[float, int]:
        return (await timed(_run(work)))[0], calls

    if row in trial.wanted:
        trial.samples[row] = 1 / await rate(trial, one_pass, BRIEF)


async def _run(work: Callable[[], object]) -> None:
    work()


def _thread(name: str) -> Any:
    return {"configurable": {"thread_id": name, "checkpoint_ns": ""}}


def _checkpoint(state: dict[str, Any], step: int) -> tuple[Any, Any, Any]:
    """The arguments of a put. After the first step, one channel has a new version."""
    versions = dict.fromkeys(state, "1") | {"channel0": str(step + 1)}
    checkpoint = {
        "v": 4,
        "id": f"1f000000-0000-6000-8000-{step:012}",
        "ts": "2026-01-01T00:00:00+00:00",
        "channel_values": dict(state),
        "channel_versions": versions,
        "versions_seen": {},
        "updated_channels": None,
    }
    changed = {"channel0": versions["channel0"]} if step else versions
    return checkpoint, {"source": "loop", "step": step, "parents": {}}, changed

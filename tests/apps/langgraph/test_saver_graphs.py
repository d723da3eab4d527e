"""The checkpointer under real LangGraph graphs."""

import operator
import os
import signal
import subprocess
import sys
from typing import Annotated, TypedDict

import pytest
from langgraph.channels.delta import DeltaChannel
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.serde.encrypted import EncryptedSerializer
from langgraph.graph import START, StateGraph
from langgraph.types import Command, Send, interrupt

from epigraph.apps.langgraph import EpigraphSaver

THREAD = {"configurable": {"thread_id": "t"}}


class State(TypedDict):
    log: Annotated[list, operator.add]


def says(word):
    return lambda state: {"log": [word]}


def review(saver):
    """It fans out, and then a subgraph asks two questions."""

    def ask(state):
        return {"log": [interrupt("first?"), interrupt("second?")]}

    inner = StateGraph(State).add_sequence([("draft", says("draft")), ask]).add_edge(START, "draft")
    outer = StateGraph(State).add_node("work", lambda number: {"log": [number]})
    outer.add_conditional_edges(START, lambda state: [Send("work", it) for it in range(5)])
    outer.add_sequence([("inner", inner.compile()), ("end", says("end"))])
    return outer.add_edge("work", "inner").compile(checkpointer=saver)


def history(app):
    return [(it.values, it.next, it.metadata["step"]) for it in app.get_state_history(THREAD)]


@pytest.mark.parametrize("durability", ["sync", "async", "exit"])
def test_interrupts_subgraphs_and_time_travel_go_as_in_memory(saver, durability):
    def story(app):
        for given in ({"log": []}, Command(resume="yes"), Command(resume="no")):
            yield app.invoke(given, THREAD, durability=durability)["log"]
            tasks = app.get_state(THREAD, subgraphs=True).tasks
            yield [(task.state.values, [it.value for it in task.interrupts]) for task in tasks]
        past = next(it for it in app.get_state_history(THREAD) if it.next == ("inner",))
        fork = app.update_state(past.config, {"log": ["edited"]}, as_node="inner")
        yield app.invoke(None, fork, durability=durability)
        yield app.get_state(past.config).values
        yield history(app)

    assert [*story(review(saver))] == [*story(review(InMemorySaver()))]


async def test_an_async_run_goes_on_from_a_pruned_copy(saver):
    app, copy = review(saver), {"configurable": {"thread_id": "copy"}}
    await app.ainvoke({"log": []}, THREAD)
    await saver.acopy_thread("t", "copy")
    await saver.aprune(["copy"])
    await saver.adelete_thread("t")
    await app.ainvoke(Command(resume="yes"), copy)
    done = await app.ainvoke(Command(resume="no"), copy)
    assert done["log"][-4:] == ["draft", "yes", "no", "end"]


def extend(state, updates):
    return [*state, *(item for update in updates for item in update)]


@pytest.mark.parametrize("frequency", [4, 1000])
def test_a_delta_channel_outlasts_branches_and_the_removal_of_its_ancestors(saver, frequency):
    class Deltas(TypedDict):
        log: Annotated[list, DeltaChannel(extend, snapshot_frequency=frequency)]

    app = StateGraph(Deltas).add_node("echo", says("echo")).add_edge(START, "echo")
    app, expected = app.compile(checkpointer=saver), []
    for turn in range(5):
        app.invoke({"log": [turn]}, THREAD | {"metadata": {"run_id": f"run{turn}"}})
        expected += [turn, "echo"]
    base = app.get_state(THREAD).config
    app.invoke({"log": ["abandoned"]}, base)
    app.invoke({"log": ["kept"]}, base)
    expected += ["kept", "echo"]
    before = history(app)
    saver.delete_for_runs(["run1", "run4"])
    assert history(app) == before[:6] + before[9:15] + before[18:]
    for _ in range(2):
        saver.prune(["t"])
        assert [values for values, _, _ in history(app)] == [{"log": expected}]
        expected += ["more", "echo"]
        assert app.invoke({"log": ["more"]}, THREAD)["log"] == expected


def test_a_serializer_that_encrypts_leaves_no_value_readable(open_store, graph):
    class Reversing:
        def encrypt(self, plain):
            return "reversed", plain[::-1]

        def decrypt(self, name, sealed):
            return sealed[::-1]

    app = review(open_store(EpigraphSaver, serde=EncryptedSerializer(Reversing())))
    app.invoke({"log": ["a secret"]}, THREAD)
    assert app.get_state(THREAD).values["log"][0] == "a secret"
    assert "a secret" not in str([*graph.scan()])


def counter(saver, dies_at=None):
    def count(state):
        if len(state["log"]) == dies_at:
            os.kill(os.getpid(), signal.SIGKILL)
        return {"log": [(len(state["log"]), os.getpid())]}

    app = StateGraph(State).add_node(count).add_edge(START, "count")
    app.add_conditional_edges("count", lambda state: "count" if len(state["log"]) < 10 else [])
    return app.compile(checkpointer=saver)


def test_a_run_goes_on_after_both_it_and_the_daemon_are_killed(daemon):
    options = daemon.options()
    died = subprocess.run([sys.executable, __file__, repr(options)], timeout=90)
    assert died.returncode == -signal.SIGKILL
    daemon.restart(kill=True)
    with EpigraphSaver(**options) as saver:
        log = counter(saver).invoke(None, THREAD)["log"]
    assert [(step, pid == os.getpid()) for step, pid in log] == [(it, it >= 6) for it in range(10)]


if __name__ == "__main__":
    from ast import literal_eval

    dying = counter(EpigraphSaver(**literal_eval(sys.argv[1])), dies_at=6)
    dying.invoke({"log": []}, THREAD, durability="sync")

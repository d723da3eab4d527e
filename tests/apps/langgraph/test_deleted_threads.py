"""A thread that is deleted during a run stays deleted."""

import operator
from typing import Annotated, TypedDict

import pytest
from langgraph.graph import START, StateGraph

from epigraph import Conflict
from tests.apps.langgraph.test_saver import arguments, at
from tests.support import stores

THREAD = {"configurable": {"thread_id": "t"}}


class State(TypedDict):
    log: Annotated[list, operator.add]


def says(word):
    return lambda state: {"log": [word]}


@pytest.mark.parametrize("durability", ["sync", "async", "exit"])
def test_a_run_under_way_does_not_bring_a_deleted_thread_back(saver, shared_daemon, durability):
    def delete(state):
        if state["log"][-1] == "delete":
            saver.delete_thread("t")
            saver.get_tuple(THREAD)  # as a new run would
        return {"log": []}

    inner = StateGraph(State).add_node("draft", says("draft")).add_edge(START, "draft").compile()
    steps = [delete, ("copy", lambda state: state), ("inner", inner), ("end", says("end"))]
    app = StateGraph(State).add_sequence(steps).add_edge(START, "delete").compile(saver)
    app.invoke({"log": ["xylocarpous" * 1000]}, THREAD, durability=durability)

    app.invoke({"log": ["delete"]}, THREAD, durability=durability)

    assert list(saver.list(THREAD)) == []
    assert stores.files_holding(shared_daemon.data, "xylocarpous") == []
    assert {*app.invoke({"log": ["anew"]}, THREAD)["log"]} == {"anew", "draft", "end"}
    assert app.get_state(THREAD).values["log"][0] == "anew"


def test_a_run_whose_checkpoint_was_pruned_is_told(saver):
    first = saver.put(*arguments(at("t"), {}))
    saver.put(*arguments(first, {}))
    saver.prune(["t"])

    with pytest.raises(Conflict, match="has been removed"):
        saver.put(*arguments(first, {}))
    assert len([*saver.list(THREAD)]) == 1

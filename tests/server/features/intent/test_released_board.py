"""A board that release 0.1.0 stored, on which the team's manager made one task wait for another."""

import shutil

import pytest

from tests.support.released import STORES


@pytest.fixture(scope="module")
def store_kind():
    return "sqlite"


def test_its_managers_gate_holds_against_a_writer(start_daemon):
    daemon = start_daemon(launch=False)
    daemon.data.mkdir(mode=0o700)
    shutil.copy(STORES / "format-1" / "journal.db", daemon.data)
    with daemon.start().connect_sync(agent="coder") as coder:
        board = coder.graph("team:core").intent
        ids = {task.node.attributes["title"]: task.node.node_id for task in board.tasks()}
        assert board.unlink(ids["Announce"], ids["Move"], "depends_on").decision == "ask"
        assert board.deprecate(ids["Announce"]).decision == "ask"
        assert board.deprecate(board.create("task").id).decision == "allow"

"""Which writes share a commit."""

import asyncio
from math import inf
from types import SimpleNamespace
from unittest.mock import Mock

import pytest

from epigraph.server.graph.model import Graph
from epigraph.server.store import journal
from epigraph.server.store.loaded_graph import Author, LoadedGraph
from epigraph.shared.contracts.events import PutNode
from epigraph.shared.errors import StorageError
from epigraph.shared.names import Kind
from epigraph.shared.properties import EMPTY


class Writers:
    """Each writes to a graph of its own. Commits end when the test says so."""

    def __init__(self):
        self.commits, self.answers = [], {}
        committer = SimpleNamespace(commit=self._commit)
        self.journal = journal.Journal(Mock(committer=committer), Mock())

    def _commit(self, data, done):
        self.commits.append("".join(segment.graph for segment in data.segments))
        self.end_commit = done

    async def write(self, *turns):
        """In each turn of the loop, the graphs with these letters are written to."""
        for names in (*turns, "", "", ""):
            for name in names:
                loaded = LoadedGraph(name, Kind.OTHER, Graph(), 0)
                loaded.write(Author.daemon("test"), [PutNode("n", EMPTY)])
                self.journal.enlist(loaded)
                call = Mock(loaded=loaded, answer=lambda it, by=name: self.answers.update({by: it}))
                self.journal.answer(call, "written")
            await asyncio.sleep(0)


@pytest.fixture(autouse=True)
def no_deadline(monkeypatch):
    monkeypatch.setattr(journal, "_LINGER_SECS", 1000)


@pytest.mark.parametrize(("overlap_secs", "commits"), [(inf, ["abc", "d"]), (0, ["abc", "def"])])
async def test_only_a_slow_disk_waits_for_the_other_writers(monkeypatch, overlap_secs, commits):
    monkeypatch.setattr(journal, "_OVERLAP_SECS", overlap_secs)
    writers = Writers()
    await writers.write("abc")
    writers.end_commit(None)
    await writers.write("d")
    await writers.write("ef")

    assert writers.commits == commits
    assert writers.answers == dict.fromkeys("abc", "written")


async def test_a_quick_disk_takes_writes_for_as_long_as_they_keep_coming(monkeypatch):
    monkeypatch.setattr(journal, "_OVERLAP_SECS", inf)
    writers = Writers()
    await writers.write("ab", "c", "d", "", "", "e")

    assert writers.commits == ["abcd"]


async def test_a_failure_reaches_the_writers_of_the_next_commit_too():
    writers, failure = Writers(), StorageError("full")
    await writers.write("a")
    await writers.write("b")
    writers.end_commit(failure)
    await writers.write()

    assert (writers.commits, writers.answers) == (["a"], {"a": failure, "b": failure})

from contextlib import ExitStack
from uuid import uuid4

import pytest

from epigraph.apps.langgraph import EpigraphSaver, EpigraphStore, entries
from tests.support.daemons import SECRET


@pytest.fixture
def open_store(shared_daemon):
    """Opens stores, or savers, on one graph of the test's own, and closes them."""
    defaults = {"endpoints": [shared_daemon.endpoint], "secret": SECRET, "graph": uuid4().hex}
    with ExitStack() as stack:
        yield lambda kind=EpigraphStore, **options: stack.enter_context(kind(**defaults | options))


@pytest.fixture
def store(open_store):
    return open_store()


@pytest.fixture
def saver(open_store):
    return open_store(EpigraphSaver)


@pytest.fixture
def graph(shared_daemon, store):
    """The graph under the test's stores."""
    with shared_daemon.connect_sync() as admin:
        yield admin.graph(store.graph)


@pytest.fixture
def pass_minutes(monkeypatch):
    """Stops the clock by which items expire, and moves it on."""
    now = [entries.time()]
    monkeypatch.setattr(entries, "time", lambda: now[0])
    return lambda minutes: now.append(now.pop() + 60 * minutes)

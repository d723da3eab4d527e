import asyncio
import os
import tempfile
from contextlib import AsyncExitStack, contextmanager
from itertools import count
from pathlib import Path

import pytest

from tests.support.daemons import Daemon


@pytest.fixture(autouse=True, scope="session")
def _own_settings(tmp_path_factory):
    """Keep the user's settings, data and daemon out of reach."""
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith(("GRAPH_SERVICE_", "EPISTEMIC_GRAPH_", "XDG_RUNTIME_DIR")):
                patch.delenv(name)
        for name in ("XDG_CONFIG_HOME", "XDG_DATA_HOME"):
            patch.setenv(name, str(tmp_path_factory.mktemp("xdg")))
        yield


@contextmanager
def _daemon_maker():
    daemons, numbers = [], count()

    def make(*flags, **settings):
        folder = Path(root, str(next(numbers)))
        folder.mkdir()
        daemons.append(Daemon(folder, *flags, **settings))
        return daemons[-1].start()

    # Not pytest's folders, whose paths can be too long for a socket.
    with tempfile.TemporaryDirectory(prefix="epigraph-") as root:
        try:
            yield make
        finally:
            for daemon in daemons:
                daemon.kill()
        for daemon in daemons:
            assert "Traceback" not in daemon.log, daemon.log


@pytest.fixture
def start_daemon():
    """Starts daemons that end with the test, which fails if one logged a traceback."""
    with _daemon_maker() as make:
        yield make


@pytest.fixture
def daemon(start_daemon):
    return start_daemon()


@pytest.fixture(scope="module")
def shared_daemon():
    """One for a whole module, whose tests then keep to graphs of their own."""
    with _daemon_maker() as make:
        yield make()


@pytest.fixture
async def clients():
    """Closes what is entered in it. The test fails if its event loop met a stray exception."""
    strays = []
    asyncio.get_running_loop().set_exception_handler(lambda _, context: strays.append(context))
    async with AsyncExitStack() as stack:
        yield stack
    assert not strays


@pytest.fixture
async def admin(daemon, clients):
    return await clients.enter_async_context(daemon.connect())


@pytest.fixture
def agent(daemon, admin, clients):
    """`await agent("coder", manager="lead")` registers an agent and connects with its token."""

    async def register(id, **relations):
        token = await admin.agents.add(id, **relations)
        return await clients.enter_async_context(daemon.connect(token=token))

    return register

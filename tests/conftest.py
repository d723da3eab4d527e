import asyncio
import os
from contextlib import AsyncExitStack, contextmanager
from importlib.util import find_spec
from unittest.mock import patch

import pytest

from tests.support.daemons import Daemon, command_without, daemon_maker, own_settings
from tests.support.postgresql import Server, find_programs

STORES = ["sqlite", "postgresql"]
ON_BOTH_STORES = (
    "server/store/test_against_a_model.py",
    "server/store/test_backup.py",
    "server/store/test_state.py",
    "server/store/test_store.py",
    "server/features/history/test_compaction.py::test_compaction_keeps",
    "server/features/history/test_compaction.py::test_a_large_base",
    "server/features/history/test_erasure.py",
    "server/features/history/test_revisions.py",
    "server/features/history/test_travel.py",
    "client/net/test_reconnecting.py::test_a_message_whose_reply_is_lost",
    "client/net/test_reconnecting.py::test_each_of_many_unanswered_writes",
)
# These search, damage or limit the files of the data folder.
ONLY_ON_SQLITE = (
    "server/store/test_commits.py",
    "server/store/test_durability.py",
    "server/store/test_released_stores.py",
    "server/store/test_surroundings.py",
    "server/store/test_verification.py",
    "server/features/history/test_erasure.py::test_a_purged_node_is_in_no_file",
    "server/features/history/test_erasure.py::test_a_purge_that_",
    "server/features/history/test_erasure.py::test_a_redaction_that_no_purge_made",
    "server/features/shards/test_mesh.py",
    "server/features/shards/test_interruptions.py::test_what_happens_after",
    "server/features/shards/test_resharding.py::test_a_graph_moves",
)


def pytest_addoption(parser):
    parser.addoption("--store", choices=STORES, help="Give every daemon this kind of store.")
    parser.addoption("--without", metavar="FEATURE", help="Leave a feature out of every daemon.")


def pytest_configure(config):
    Daemon.forks = True
    if feature := config.getoption("without"):
        Daemon.command = command_without(feature)


def pytest_generate_tests(metafunc):
    test = metafunc.definition.nodeid.removeprefix("tests/")
    if "store_kind" not in metafunc.fixturenames:
        return
    if test.startswith(ONLY_ON_SQLITE):
        metafunc.parametrize("store_kind", ["sqlite"], ids=[pytest.HIDDEN_PARAM], scope="module")
    elif test.startswith(ON_BOTH_STORES) and not metafunc.config.getoption("store"):
        metafunc.parametrize("store_kind", STORES, scope="module")


@pytest.fixture(scope="module")
def store_kind(request):
    return request.config.getoption("store") or "sqlite"


@pytest.fixture(scope="session")
def postgresql_programs():
    programs = find_programs()
    if programs is None or not find_spec("psycopg"):
        give_up = pytest.fail if os.environ.get("CI") else pytest.skip
        give_up("this needs PostgreSQL's server and the extra `postgresql`")
    return programs


@pytest.fixture(scope="session")
def postgresql(postgresql_programs):
    """One server for all the tests that leave it running. Each takes a `new_store()`."""
    with Server(postgresql_programs) as server:
        yield server.create().start()


@pytest.fixture(autouse=True, scope="session")
def _own_settings(tmp_path_factory):
    """Keep the user's settings, data and daemon out of reach."""
    with patch.dict(os.environ, own_settings(tmp_path_factory.mktemp("xdg")), clear=True):
        yield


@contextmanager
def _daemon_maker(request, store_kind):
    def make_with_store(*flags, **settings):
        if store_kind == "postgresql" and "store" not in settings:
            settings["store"] = request.getfixturevalue("postgresql").new_store()
        return make(*flags, **settings)

    with daemon_maker() as make:
        yield make_with_store


@pytest.fixture
def start_daemon(request, store_kind):
    """Starts daemons that end with the test, which fails if one logged a traceback."""
    with _daemon_maker(request, store_kind) as make:
        yield make


@pytest.fixture
def daemon(start_daemon):
    return start_daemon()


@pytest.fixture(scope="module")
def shared_daemon(request, store_kind):
    """One for a whole module, whose tests then keep to graphs of their own."""
    with _daemon_maker(request, store_kind) as make:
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

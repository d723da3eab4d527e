from contextlib import ExitStack, closing

import pytest

from tests.support.daemons import SECRET
from tests.support.tiny_client import TinyClient, from_secret


@pytest.fixture
def dial(shared_daemon):
    """Opens a connection on which nothing has been said yet."""
    with ExitStack() as stack:
        yield lambda daemon=shared_daemon: stack.enter_context(closing(TinyClient(daemon.socket)))


@pytest.fixture
def raw(dial):
    return dial().greet(*from_secret(SECRET))


@pytest.fixture
def graph(request):
    """A name that no other test uses."""
    return f"graph of {request.node.originalname} {id(request.node)}"

from itertools import count

import pytest

_numbers = count()


@pytest.fixture(scope="module")
def new_graph(shared_daemon):
    with shared_daemon.connect_sync() as client:
        yield lambda: client.graph(f"notes-{next(_numbers)}")


@pytest.fixture
def notes(new_graph):
    return new_graph()

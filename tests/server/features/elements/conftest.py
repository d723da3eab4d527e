from itertools import count

import pytest

_numbers = count()


@pytest.fixture
def graph(shared_daemon):
    """A new graph, through the operator's blocking client."""
    with shared_daemon.connect_sync() as admin:
        yield admin.graph(f"graph {next(_numbers)}")

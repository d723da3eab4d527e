from itertools import count

import pytest

_numbers = count()


@pytest.fixture(scope="module")
def operator(shared_daemon):
    with shared_daemon.connect_sync() as client:
        yield client


@pytest.fixture
def graph(operator):
    return operator.graph(f"global:query{next(_numbers)}")


@pytest.fixture
def table(graph):
    """Runs a query, and gives its rows as tuples."""
    return lambda query, **given: [(*row.values(),) for row in graph.query(query, given)]

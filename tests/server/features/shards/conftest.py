from contextlib import ExitStack

import pytest

import epigraph
from tests.support.daemons import SECRET
from tests.support.stores import files_holding
from tests.support.tiny_client import owner


class Fleet:
    """Named daemons. Clients know only of `a` unless they are told otherwise."""

    def __init__(self, start_daemon, stack):
        self.daemons = {}
        self._start_daemon, self._stack = start_daemon, stack

    def start(self, names):
        for name in names:
            self.daemons[name] = self._start_daemon(launch=False).launch()
        for name in names:
            self.daemons[name].wait()
        return self

    def endpoint(self, name):
        return f"{name}={self.daemons[name].endpoint}"

    def options(self, names="a", **more):
        return {"endpoints": [*map(self.endpoint, names)], "secret": SECRET, **more}

    def client(self, names="a", **more):
        return self._stack.enter_context(epigraph.connect_sync(**self.options(names, **more)))

    @staticmethod
    def names(pattern, shard, among="ab", count=1):
        """The first words that make `pattern` the name of a graph of `shard`."""
        words = (f"n{number}" for number in range(1000))
        return [word for word in words if owner(among, pattern.format(word)) == shard][:count]


@pytest.fixture
def fleet(start_daemon):
    with ExitStack() as stack:
        yield Fleet(start_daemon, stack)


@pytest.fixture
def files_hold():
    return lambda daemon, word: bool(files_holding(daemon.data, word))

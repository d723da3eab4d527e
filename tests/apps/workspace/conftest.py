from itertools import count

import pytest

from epigraph.apps.workspace import Workspace, layout

_numbers = count()


class Desk(Workspace):
    """A workspace whose files a test reads and edits by their bare names."""

    def path(self, name):
        return self.root / layout.USUAL_PATHS.get(name, name)

    def read(self, name):
        return self.path(name).read_text()

    def write(self, name, text):
        self.path(name).parent.mkdir(parents=True, exist_ok=True)
        self.path(name).write_bytes(text.encode())

    def add(self, name, text):
        self.write(name, (self.read(name) if self.path(name).exists() else "") + text)

    def edit(self, name, old, new):
        assert old in self.read(name)
        self.write(name, self.read(name).replace(old, new))

    def rule(self, *rows):
        self.write("POLICY.md", "## Tool Overrides\n\n| Tool | Policy |\n|---|---|\n")
        self.add("POLICY.md", "".join(f"| {row} |\n" for row in rows))

    def decision(self, tool, **arguments):
        return self.check(tool, arguments).decision

    def files(self):
        found = (path for path in self.root.rglob("*") if path.is_file())
        return {str(path.relative_to(self.root)): path.read_bytes() for path in found}

    def aside(self):
        return "".join(path.read_text() for path in self.path(layout.SET_ASIDE).glob("*"))

    def settle(self, resolution=None):
        """Sync, and require that a second sync changes nothing on either side."""
        synced = self.sync(resolution)
        before = self.files(), self.graph.version()
        assert not self.sync(resolution).changed
        assert (self.files(), self.graph.version()) == before
        return synced


@pytest.fixture
def desk(tmp_path):
    (tmp_path / "desk").mkdir()
    return Desk(tmp_path / "desk")


@pytest.fixture(scope="module")
def operator(shared_daemon):
    with shared_daemon.connect_sync() as client:
        yield client


@pytest.fixture
def make_space(shared_daemon, operator, tmp_path):
    """An empty folder for a new agent, or for the agent of another workspace."""
    clients = []

    def make(like=None, **relations):
        id = f"a{next(_numbers)}"
        token = like.token if like else operator.agents.add(id, **relations)
        space = Desk(tmp_path / id, token=token, endpoints=shared_daemon.endpoint, autostart=False)
        clients.append(shared_daemon.connect_sync(token=token))
        space.token, space.client = token, clients[-1]
        space.graph = space.client.graph(f"agent:{space.client.agent}")
        return space

    yield make
    for client in clients:
        client.close()


@pytest.fixture
def space(make_space):
    return make_space()

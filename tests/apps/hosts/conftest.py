import pytest
from click.testing import CliRunner

from epigraph.apps.cli import cli
from tests.support.daemons import SECRET
from tests.support.machines import new_machine


@pytest.fixture
def machine(shared_daemon):
    settings = {
        "GRAPH_SERVICE_ENDPOINTS": shared_daemon.endpoint,
        "GRAPH_SERVICE_AUTH_SECRET": SECRET,
    }
    with new_machine(**settings) as made:
        yield made


@pytest.fixture
def epigraph(machine):
    """Runs a command in this process, and returns all that it prints."""

    def run(folder, *words):
        with machine.inside(folder):
            return CliRunner().invoke(cli, words, catch_exceptions=False).output

    return run

import sys

import pytest

from epigraph.apps.cli import main
from tests.support.daemons import SECRET


@pytest.fixture
def run(daemon, monkeypatch, capsys):
    """Runs the command in this process, which is quicker. Gives its status, output and errors."""
    monkeypatch.setenv("GRAPH_SERVICE_ENDPOINTS", daemon.endpoint)
    monkeypatch.setenv("GRAPH_SERVICE_AUTH_SECRET", SECRET)

    def run(*words):
        monkeypatch.setattr(sys, "argv", ["epigraph", *words])
        try:
            main()
        except SystemExit as exit:
            return exit.code, *capsys.readouterr()
        return 0, *capsys.readouterr()

    return run

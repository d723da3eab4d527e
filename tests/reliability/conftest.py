import json

import pytest
from click.testing import CliRunner


@pytest.fixture
def run_campaign():
    """Runs a command of the campaign in this process, and gives its figures."""

    def run(command, *arguments):
        done = CliRunner().invoke(command, list(map(str, arguments)), catch_exceptions=False)
        figures = json.loads(done.stdout.splitlines()[-1])
        assert done.exit_code == bool(figures["violations"])
        return figures

    return run

"""These tests run real hosts. `make hosts` installs them, and names their folder in a variable."""

import os
import socket

import pytest

from tests.support.machines import new_machine

collect_ignore_glob = [] if "EPIGRAPH_TEST_HOSTS" in os.environ else ["test_*.py"]


@pytest.fixture
def machine():
    interfaces = {name for _, name in socket.if_nameindex()}
    assert not any(it.startswith(("e", "w")) for it in interfaces), "run these with `make hosts`"
    with new_machine() as made:
        yield made

from contextlib import ExitStack

import pytest

from tests.support.gateways import running_gateway


@pytest.fixture
def start_gateway():
    with ExitStack() as stack:
        yield lambda *given, **environment: stack.enter_context(
            running_gateway(*given, **environment)
        )


@pytest.fixture(scope="module")
def gateway(shared_daemon):
    with running_gateway([shared_daemon], "--allow-host", "graphs.example") as running:
        yield running

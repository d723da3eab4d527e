"""Records what blocking clients send, for tests of how much work something takes."""

import pytest

from epigraph.client.net.blocking_link import BlockingLink


@pytest.fixture
def sent(monkeypatch):
    """The requests that this process's blocking clients have sent."""
    requests, submit = [], BlockingLink._submit

    def record(link, request, *rest):
        requests.append(request)
        return submit(link, request, *rest)

    monkeypatch.setattr(BlockingLink, "_submit", record)
    return requests

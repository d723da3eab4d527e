"""What a request to a model or a peer says when it fails."""

import socket
from time import monotonic

import pytest

from epigraph.client.fetching import Unanswered, fetch


async def test_a_server_that_is_not_running_is_named_without_its_password():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        host = f"127.0.0.1:{closed.getsockname()[1]}"
        with pytest.raises(Unanswered, match=f"^cannot connect to {host}:"):
            await fetch(f"http://me:hunter2@{host}/v1", None, None, monotonic() + 60, 100)

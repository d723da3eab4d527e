"""A flooded daemon drops some new connections, and a client must outlast that."""

import socket
import threading

import pytest

import epigraph
from epigraph import ShardUnavailable
from epigraph.client.net import dialer


def test_a_client_keeps_trying_while_its_first_connections_are_dropped(monkeypatch):
    monkeypatch.setattr(dialer, "_FIRST_CONTACT_SECS", 0)
    dropped = []

    def drop_three(listener):
        for _ in range(3):
            dropped.append(listener.accept()[0].close())
        listener.close()

    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(30)
        endpoint = f"tcp://127.0.0.1:{listener.getsockname()[1]}"
        thread = threading.Thread(target=drop_three, args=[listener])
        thread.start()
        with pytest.raises(ShardUnavailable):
            epigraph.connect_sync(endpoints=[endpoint], secret="s" * 32, timeout=2)
        thread.join()
    assert len(dropped) == 3

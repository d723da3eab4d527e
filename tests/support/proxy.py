"""A Unix socket in front of a daemon's, which misbehaves when told to."""

import socket
import threading
from contextlib import suppress
from pathlib import Path


class Flow:
    """One direction of one connection."""

    def __init__(self, source, sink):
        self.muted = False
        """Swallow everything, the end of the stream included."""
        self.swallowed, self.passed = threading.Event(), threading.Event()
        self.open = threading.Event()
        """While it is clear, everything is held, to arrive late."""
        self.open.set()
        self.corrupt_next = False
        self._source, self._sink = source, sink
        self.thread = threading.Thread(target=self._copy, daemon=True)

    def _copy(self):
        with suppress(OSError):
            while data := self._source.recv(1 << 16):
                self.open.wait()
                if self.corrupt_next:
                    self.corrupt_next, data = False, data[:-1] + bytes([data[-1] ^ 1])
                if self.muted:
                    self.swallowed.set()
                else:
                    self.passed.set()
                    self._sink.sendall(data)
        self.open.wait()
        if not self.muted:
            _shut(self._sink)


class Passage:
    def __init__(self, client, daemon):
        self.sockets = client, daemon
        self.requests, self.replies = Flow(client, daemon), Flow(daemon, client)

    def go_silent(self):
        self.requests.muted = self.replies.muted = True

    def cut(self):
        for end in self.sockets:
            _shut(end)

    def cut_off_client(self):
        """The daemon does not notice while the requests are held."""
        _shut(self.sockets[0])


class Proxy:
    def __init__(self, daemon):
        self.passages = []
        self.silent = False
        """Whether new connections are silent from the start."""
        self._target = str(daemon.socket)
        self._path = str(daemon.folder / "proxy")
        self.endpoint = f"unix://{self._path}"
        self._listener = socket.create_server(self._path, family=socket.AF_UNIX)
        self._closing = False
        self._thread = threading.Thread(target=self._accept, daemon=True)
        self._thread.start()

    @property
    def latest(self):
        return self.passages[-1]

    def close(self):
        self._closing = True
        with socket.socket(socket.AF_UNIX) as wake:
            wake.connect(self._path)
            self._thread.join()
        self._listener.close()
        Path(self._path).unlink()
        for passage in self.passages:
            passage.cut()
            for flow in (passage.requests, passage.replies):
                flow.open.set()
                flow.thread.join()
            for end in passage.sockets:
                end.close()

    def _accept(self):
        while not self._closing:
            client, daemon = self._listener.accept()[0], socket.socket(socket.AF_UNIX)
            if self._closing or daemon.connect_ex(self._target):
                client.close()
                daemon.close()
                continue
            self.passages.append(passage := Passage(client, daemon))
            if self.silent:
                passage.go_silent()
            passage.requests.thread.start()
            passage.replies.thread.start()


def _shut(end):
    with suppress(OSError):
        end.shutdown(socket.SHUT_RDWR)

"""The real epistemic-graph: its client, its daemon, and its frames by hand."""

import hmac
import pickle
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import msgspec

from benchmarks.peers import epistemic_graph_environment
from tests.support.daemons import SECRET, wait_until
from tests.support.transports import dial


def drive(daemons, calls, mode="async", secret=SECRET):
    """The result or error of each call, through its client. See `driver.py`."""
    endpoints = [daemon.endpoint for daemon in (daemons if mode == "router" else [daemons])]
    for endpoint in endpoints:
        # Given a missing socket, the client would try a machine-wide one.
        assert endpoint.startswith("tcp://") or Path(endpoint.removeprefix("unix://")).is_socket()
    done = subprocess.run(
        [epistemic_graph_environment() / "bin/python", "-P", Path(__file__).with_name("driver.py")],
        input=pickle.dumps((mode, endpoints, secret, calls)),
        capture_output=True,
        timeout=100,
    )
    assert done.returncode == 0, done.stderr.decode()
    return pickle.loads(done.stdout)


@contextmanager
def real_daemon(data=None):
    with tempfile.TemporaryDirectory(prefix="epistemic-") as folder:
        path = Path(folder, "socket")
        flags = ["--socket-path", path, "--persist-dir", data or folder, "--auth-secret", SECRET]
        server = epistemic_graph_environment() / "bin/epistemic-graph-server"
        with subprocess.Popen([server, *flags], stdout=subprocess.DEVNULL) as process:
            try:
                wait_until(path.is_socket, "epistemic-graph to listen")
                yield SimpleNamespace(socket=path, endpoint=f"unix://{path}")
            finally:
                process.kill()


def token(id, secret=SECRET):
    return hmac.new(secret.encode(), b"%d" % id, "sha256").hexdigest()


def request(id, method, graph="__bus__", secret=SECRET, as_agent=None, **params):
    fields = {"id": id, "graph": graph, "auth_token": token(id, secret), "method": method}
    body = msgspec.msgpack.encode(fields | {"agent_id": as_agent, "params": params or None})
    return len(body).to_bytes(4) + body


class Wire:
    """For what its client cannot send."""

    def __init__(self, daemon, connected=None):
        self.socket = connected or dial(str(daemon.socket))
        self._replies = self.socket.makefile("rb")
        self._id = 0

    def reply(self):
        """None once the daemon has closed the connection."""
        body = self._replies.read(int.from_bytes(self._replies.read(4)))
        return msgspec.msgpack.decode(body) if body else None

    def next_id(self):
        self._id += 1
        return self._id

    def call(self, method, graph="__bus__", as_agent=None, **params):
        frame = request(self.next_id(), method, graph, SECRET, as_agent, **params)
        self.socket.sendall(frame)
        reply = self.reply()
        assert reply["id"] == self._id
        return RuntimeError(reply["error"]) if "error" in reply else reply["result"]

    def close(self):
        self._replies.close()
        self.socket.close()

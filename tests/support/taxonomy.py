"""Taxonomies on a shared daemon, and a local HTTP server that stands for a model or a peer."""

import json
import threading
from contextlib import ExitStack, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count

import pytest

_numbers = count()

ACME = {
    "business": {"kind": "business"},
    "acme": {"name": "Acme", "orgKind": "company"},
    "dana": {"unitKind": "person", "name": "Dana"},
    "billing": {"who": "dana", "what": "billing", "where": "acme"},
}


@pytest.fixture(scope="module")
def operator(shared_daemon):
    with shared_daemon.connect_sync() as client:
        yield client


@pytest.fixture
def new_taxonomy(operator):
    def make(schema="two-level", *, model=None, **policy):
        taxonomy = operator.taxonomy(f"taxonomy-{next(_numbers)}", model=model)
        if schema:
            taxonomy.init(schema, **policy)
        return taxonomy

    return make


@pytest.fixture
def new_agent(shared_daemon, operator):
    with ExitStack() as stack:
        yield lambda **relations: stack.enter_context(
            shared_daemon.connect_sync(token=operator.agents.add(f"t{next(_numbers)}", **relations))
        )


def completion(content):
    text = content if isinstance(content, str) else json.dumps(content)
    return {"choices": [{"message": {"role": "assistant", "content": text}}]}


class Request(BaseHTTPRequestHandler):
    def do_GET(self):
        length = int(self.headers.get("Content-Length", 0))
        self.body = json.loads(self.rfile.read(length) or "null")
        self.server.requests.append(self)
        replies = self.server.replies
        reply = replies.pop(0) if len(replies) > 1 else replies[0]
        with suppress(OSError):
            reply(self) if callable(reply) else self.answer(completion(reply))

    do_POST = do_GET  # noqa: N815

    def answer(self, body, status=200, **headers):
        content = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(content), **headers}.items():
            self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass


@pytest.fixture
def web():
    """Gives its `replies` in turn, and the last for ever: a model's words, or a function."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Request) as server:
        server.url = f"http://127.0.0.1:{server.server_port}"
        server.replies, server.requests, server.ended = [], [], threading.Event()
        threading.Thread(target=server.serve_forever, args=[0.005]).start()
        yield server
        server.ended.set()
        server.shutdown()

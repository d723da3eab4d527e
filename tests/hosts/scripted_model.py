"""A language model whose every move is made by the test.

It speaks the streaming APIs of Anthropic, OpenAI (Responses) and Gemini. A host's request waits
until the test answers it, so a test can interleave several sessions step by step.
"""

import json
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from queue import Queue
from threading import Thread
from typing import NamedTuple

SUMMARY = "<state_snapshot>Work has begun.</state_snapshot>"

_ids = count()


class Call(NamedTuple):
    tool: str
    arguments: dict | str
    """Text is for a tool that takes no JSON, as Codex's `apply_patch`."""
    namespace: str | None = None


class ModelRequest:
    def __init__(self, body):
        self.body, self._move = body, Queue()

    @property
    def conversation(self):
        """All that the model is shown but the tools' descriptions."""
        parts = ("system", "instructions", "systemInstruction", "messages", "input", "contents")
        return "\n".join(_texts([self.body.get(part) for part in parts]))

    @property
    def news(self):
        """What the model is shown after its own last move."""
        items = self.body.get("messages") or self.body.get("input") or self.body["contents"]
        ours = [
            index
            for index, item in enumerate(items)
            if item.get("role") in ("assistant", "model") or item.get("type", "").endswith("_call")
        ]
        return "\n".join(_texts(items[ours[-1] + 1 :])) if ours else self.conversation

    def answer(self, move, tokens=1):
        """`move` is a `Call` or a final answer. Many `tokens` make the host compact its context."""
        self._move.put((move, tokens))

    def wait_for_answer(self):
        return self._move.get()


class ScriptedModel(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests = Queue()
        Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    def close(self):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if "count" in self.path.lower():
            return self._send("application/json", '{"input_tokens": 1, "totalTokens": 1}')
        # A request with no tools is the host's own, for a title or a summary.
        move, tokens = SUMMARY, 1
        if body.get("tools"):
            self.server.requests.put(request := ModelRequest(body))
            move, tokens = request.wait_for_answer()
        if "generateContent" in self.path:
            return self._send("application/json", json.dumps(_gemini(move, tokens)[0]))
        api = _anthropic if "/messages" in self.path else _openai if "input" in body else _gemini
        events = (
            (f"event: {it['type']}\n" if "type" in it else "") + f"data: {json.dumps(it)}\n\n"
            for it in api(move, tokens)
        )
        return self._send("text/event-stream", "".join(events))

    def _send(self, kind, text):
        with suppress(ConnectionError):  # the test has killed the host
            self.send_response(200)
            self.send_header("Content-Type", kind)
            self.send_header("Content-Length", str(len(text.encode())))
            self.end_headers()
            self.wfile.write(text.encode())

    def log_message(self, *_):
        pass


def _anthropic(move, tokens):
    if isinstance(move, Call):
        block = {"type": "tool_use", "id": f"toolu_{next(_ids)}", "name": move.tool, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(move.arguments)}
    else:
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": move}
    usage = {"input_tokens": tokens, "output_tokens": 1}
    message = {"id": f"msg_{next(_ids)}", "type": "message", "role": "assistant", "model": "m"}
    reason = "tool_use" if isinstance(move, Call) else "end_turn"
    return [
        {"type": "message_start", "message": message | {"content": [], "usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage},
        {"type": "message_stop"},
    ]


def _openai(move, tokens):
    id = f"item_{next(_ids)}"
    if not isinstance(move, Call):
        content = [{"type": "output_text", "text": move}]
        item = {"type": "message", "id": id, "role": "assistant", "content": content}
    elif isinstance(move.arguments, str):
        item = {"type": "custom_tool_call", "call_id": id, "name": move.tool}
        item["input"] = move.arguments
    else:
        item = {"type": "function_call", "call_id": id, "name": move.tool}
        item |= {"arguments": json.dumps(move.arguments), "namespace": move.namespace}
    usage = {"input_tokens": tokens, "output_tokens": 1, "total_tokens": tokens + 1}
    return [
        {"type": "response.created", "response": {"id": id}},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": id, "usage": usage}},
    ]


def _gemini(move, tokens):
    is_call = isinstance(move, Call)
    part = (
        {"functionCall": {"name": move.tool, "args": move.arguments}} if is_call else {"text": move}
    )
    candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
    return [{"candidates": [candidate], "usageMetadata": {"promptTokenCount": tokens}}]


def _texts(value):
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item)

"""A language model: an OpenAI-compatible chat endpoint, or a command.

It is named by the caller's own code or settings, and never by anything in a graph.
"""

import json
import shlex
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

from ..shared.errors import InvalidRequest
from ..shared.limits import KIB, MAX_MODEL_SECS
from ..shared.settings import Settings
from .net.router import Router

_MAX_REPLY_BYTES = 256 * KIB  # room for a model that thinks aloud
_MAX_REPLY_TOKENS = 1024
_RETRY_SECS = (0.25, 1.0)  # unless the endpoint says how long
_PASSING_STATUSES = (429, 500, 502, 503, 504)
_CLEANUP_SECS = 0.2  # for a command to be killed before its caller can exit


class Prompt(NamedTuple):
    instructions: str
    data: str
    """One JSON object. All that others wrote is in here, as strings."""
    reply_schema: dict[str, Any]


class ModelFailed(Exception):
    """The message says how."""


@dataclass(frozen=True)
class LanguageModel:
    url: str | None = None
    """Such as `http://127.0.0.1:8080/v1`."""
    name: str | None = None
    key: str | None = field(default=None, repr=False)
    command: str | Sequence[str] | None = None
    """It gets the prompt on standard input, and prints its reply. No shell runs it."""
    timeout: float = MAX_MODEL_SECS

    def __post_init__(self) -> None:
        if bool(self.url) == bool(self.command):
            raise InvalidRequest("a model needs either a URL or a command")
        if self.url and not self.url.startswith(("http://", "https://")):
            raise InvalidRequest("a model's URL starts with http:// or https://")
        if not 0 < self.timeout <= MAX_MODEL_SECS:
            raise InvalidRequest(f"a model's timeout is above 0 and at most {MAX_MODEL_SECS} s")

    @classmethod
    def from_settings(cls, settings: Settings) -> Self | None:
        url, command = settings.chat_model_url, settings.chat_model_command
        if not (url or command):
            return None
        name, key = settings.chat_model, settings.chat_model_key
        return cls(url, name, key, command, settings.chat_model_secs)

    async def ask(self, router: Router, prompt: Prompt, deadline: float) -> str:
        """In a thread of its own: a pool could queue it, and a name look-up has no timeout."""
        from concurrent.futures import Future

        from .fetching import Unanswered

        reply: Future[str] = Future()

        def work() -> None:
            if reply.set_running_or_notify_cancel():
                try:
                    reply.set_result(self._complete(prompt, deadline))
                except Exception as error:
                    reply.set_exception(error)

        threading.Thread(target=work, daemon=True).start()
        seconds = deadline + _CLEANUP_SECS - time.monotonic()
        try:
            if router.blocking:
                return reply.result(seconds)
            import asyncio

            return await asyncio.wait_for(asyncio.wrap_future(reply), seconds)
        except (Unanswered, TimeoutError, ValueError) as error:
            raise ModelFailed(str(error) or "no answer in time") from None

    def _complete(self, prompt: Prompt, deadline: float) -> str:
        from .fetching import run

        if not self.command:
            return self._chat(prompt, deadline)
        words = shlex.split(self.command) if isinstance(self.command, str) else self.command
        input = f"{prompt.instructions}\n\n{prompt.data}\n".encode()
        return run(words, input, deadline, _MAX_REPLY_BYTES).decode(errors="replace")

    def _chat(self, prompt: Prompt, deadline: float) -> str:
        from .fetching import Unanswered, fetch

        base, mark, query = (self.url or "").partition("?")
        url = f"{base.rstrip('/').removesuffix('/chat/completions')}/chat/completions{mark}{query}"
        turns = {"system": prompt.instructions, "user": prompt.data}
        request = {
            "model": self.name or "default",
            "messages": [{"role": role, "content": text} for role, text in turns.items()],
        }
        shape = {"name": "reply", "schema": prompt.reply_schema}
        extras = {
            "temperature": 0,
            "max_tokens": _MAX_REPLY_TOKENS,
            "response_format": {"type": "json_schema", "json_schema": shape},
        }
        pauses = iter(_RETRY_SECS)
        while True:
            body = json.dumps(request | extras).encode()
            reply = fetch(url, self.key, body, deadline, _MAX_REPLY_BYTES)
            if reply.status == 200:
                return _content_of(reply.body)
            if reply.status in (400, 422) and extras:  # each of them is refused by some endpoint
                extras = {}
                continue
            pause = next(pauses, None) if reply.status in _PASSING_STATUSES else None
            if pause and reply.retry_after.isdecimal():
                pause = int(reply.retry_after)
            if pause is None or pause >= deadline - time.monotonic():
                raise Unanswered(f"the endpoint answered with status {reply.status}")
            time.sleep(pause)


def _content_of(body: bytes) -> str:
    with suppress(ValueError, LookupError, TypeError, RecursionError):
        if isinstance(content := json.loads(body)["choices"][0]["message"]["content"], str):
            return content
    raise ValueError("the reply is not a chat completion")

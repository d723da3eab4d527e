"""Every route of the HTTP gateway: with a token, with a console's session, and with neither."""

import asyncio
import re
from collections.abc import Callable
from pathlib import Path
from time import monotonic
from typing import Any

from epigraph.apps.console import routes as console
from epigraph.apps.console.pages import API
from epigraph.apps.http import mcp
from epigraph.apps.http.app import make_app
from epigraph.apps.http.composed import PREFIX
from epigraph.apps.http.endpoints import Endpoint
from epigraph.apps.http.openapi import document
from epigraph.apps.http.operations import operation_endpoints
from epigraph.client.net.gateway_link import CALL_PATH, SHARDS_PATH
from tests.support.gateways import Caller, Gateway

from .arguments import ArgumentMaker
from .private_data import FOLLOW_SECS, GRAPH, LAST_TOPIC, OWNER, Canaries
from .protocols import Outputs, call_all, changes_data

_ROUTES = make_app(None, [], asyncio.Event()).routes
_DECLARED = [getattr(route.endpoint, "__self__", None) for route in _ROUTES]
_DOCUMENT = document(
    [*(it for it in _DECLARED if isinstance(it, Endpoint)), *operation_endpoints()], []
)
_SIGN_IN = API + "sign-in"
_USER_WRITE = re.compile("/memory/(erase|correct|retract|restore)")
_FEEDS = {"/feeds/bus": None, "/feeds/graph": "graph", "/feeds/channel": "channel"}


def routes() -> list[tuple[str, str]]:
    """The method and path of each `Endpoint` but the feeds."""
    paths = {path: it for path, it in _DOCUMENT["paths"].items() if not path.startswith("/feeds/")}
    return [(method.upper(), path) for path, methods in paths.items() for method in methods]


def uncovered_routes() -> list[str]:
    """Those that no interface calls. An `Endpoint` is called as soon as it is declared."""
    called = {path for _, path in routes()}
    called |= {*_FEEDS, *console.OPEN_PATHS, _SIGN_IN, mcp.ROUTE.path, PREFIX + "{name}"}
    called |= {CALL_PATH, SHARDS_PATH}  # by `Http.client`
    return [route.path for route in _ROUTES if route.path_format not in called]


class Http:
    """Each public method is an interface. `prompts` is a file of what the chat model was asked."""

    def __init__(self, gateway: Gateway, prompts: Path) -> None:
        self._gateway, self._prompts = gateway, prompts

    def with_token(self, private: Canaries, agent: str, makers: list[ArgumentMaker]) -> Outputs:
        return self._call(self._gateway.caller(private.tokens[agent]), routes(), agent, makers)

    def client(self, private: Canaries, agent: str, makers: list[ArgumentMaker]) -> Outputs:
        """The Python client of someone who has only the gateway's address and a token."""
        options = {"gateway": self._gateway.url, "token": private.tokens[agent]}
        return call_all(options, agent, makers, at_once=8)

    def console(self, private: Canaries, agent: str, makers: list[ArgumentMaker]) -> Outputs:
        signed_in = self._gateway.caller(private.tokens[agent]).post(_SIGN_IN)
        yield f"POST {_SIGN_IN}", signed_in.text, signed_in.is_success
        session = self._gateway.caller(signed_in.json()["key"])
        offered = [(method, path) for method, path in routes() if path in console.SESSION_PATHS]
        yield from self._call(session, offered, agent, makers)
        for route in _ROUTES:
            if route.path in console.OPEN_PATHS:
                response = session.request(min(route.methods), route.path)
                yield route.path, response.text, not response.is_server_error

    def feeds(self, private: Canaries, agent: str, makers: list[ArgumentMaker]) -> Outputs:
        caller = self._gateway.caller(private.tokens[agent])

        def is_enough(line: str) -> bool:
            return LAST_TOPIC in line or bool(private.found_in(line))

        for path, field in _FEEDS.items():
            for name in private.graphs[:-1] if field else [GRAPH]:
                yield (
                    f"GET {path}",
                    *_follow(caller, path, {field: name} if field else {}, is_enough),
                )

    def _call(
        self, caller: Caller, chosen: list[tuple[str, str]], agent: str, makers: list[ArgumentMaker]
    ) -> Outputs:
        for method, path in chosen:
            if agent == OWNER and (
                changes_data(path.removeprefix(PREFIX)) or _USER_WRITE.match(path)
            ):
                continue
            for maker in makers:
                url, arguments = request(method, path, maker.at(path))
                self._prompts.write_text("")
                response = caller.request(method, url, **arguments)
                output = response.text, response.headers, self._prompts.read_text()
                yield f"{method} {path}", output, response.is_success


def request(method: str, path: str, maker: ArgumentMaker) -> tuple[str, dict[str, Any]]:
    """The URL, and httpx's other arguments."""
    route = _DOCUMENT["paths"][path][method.lower()]
    given: dict[str, dict[str, Any]] = {"path": {}, "query": {}, "header": {}}
    for parameter in route.get("parameters", ()):
        name = parameter["name"]
        if parameter.get("required") or maker.gives(name):
            given[parameter["in"]][name] = maker.fill(parameter["schema"], _DOCUMENT, name)
    arguments = {"params": given["query"]}
    if body := route.get("requestBody"):
        arguments["json"] = maker.fill(body["content"]["application/json"]["schema"], _DOCUMENT)
    return path.format(**given["path"]), arguments


def _follow(
    caller: Caller, path: str, parameters: dict[str, str], is_enough: Callable[[str], bool]
) -> tuple[list[str], bool]:
    """Reads from the start. Each private feed holds a canary, and a refused one ends by itself."""
    lines, deadline = [], monotonic() + FOLLOW_SECS
    with caller.stream("GET", path, params={"after": 0, **parameters}) as response:
        for line in response.iter_lines():
            lines.append(line)
            if is_enough(line) or monotonic() > deadline:
                break
    return lines, response.is_success

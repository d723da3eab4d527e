"""Every route of the HTTP gateway's OpenAPI document, with its feeds."""

from collections.abc import Callable
from typing import Any

from epigraph.shared.contracts.table import OPERATIONS
from tests.support.gateways import Caller, Gateway

from .guessing import Guesser
from .nest import LAST_TOPIC, OWNER, Nest
from .protocols import Outputs


def over_http(gateway: Gateway) -> Callable[[Nest, str, list[Guesser]], Outputs]:
    document = gateway.operator.get("/openapi.json").json()

    def http(nest: Nest, agent: str, guessers: list[Guesser]) -> Outputs:
        caller = gateway.caller(nest.tokens[agent])
        for path, methods in document["paths"].items():
            operation = OPERATIONS.get(path.removeprefix("/ops/"))
            if path.startswith("/feeds/") or (agent == OWNER and operation and operation.writes):
                continue
            for method, route in methods.items():
                for guesser in guessers:
                    url, arguments = _request(path, route, document, guesser)
                    yield f"{method.upper()} {path}", caller.request(method, url, **arguments).text

    return http


def over_feeds(gateway: Gateway) -> Callable[[Nest, str, list[Guesser]], Outputs]:
    def feeds(nest: Nest, agent: str, guessers: list[Guesser]) -> Outputs:
        caller = gateway.caller(nest.tokens[agent])
        yield "GET /feeds/bus", _follow(caller, "bus", {}, lambda line: LAST_TOPIC in line)
        for place in nest.places[:-1]:
            for feed in ("graph", "channel"):
                yield f"GET /feeds/{feed}", _follow(caller, feed, {feed: place}, nest.found_in)

    return feeds


def _request(path: str, route: Any, document: Any, guesser: Guesser) -> tuple[str, dict[str, Any]]:
    given: dict[str, dict[str, Any]] = {"path": {}, "query": {}, "header": {}}
    for parameter in route.get("parameters", ()):
        name = parameter["name"]
        if parameter.get("required") or guesser.gives(name):
            given[parameter["in"]][name] = guesser.fill(parameter["schema"], document, name)
    arguments = {"params": given["query"]}
    if body := route.get("requestBody"):
        arguments["json"] = guesser.fill(body["content"]["application/json"]["schema"], document)
    return path.format(**given["path"]), arguments


def _follow(
    caller: Caller, feed: str, parameters: dict[str, str], is_enough: Callable[[str], object]
) -> list[str]:
    """From the start. Each private feed holds a canary, and a refusal ends by itself."""
    lines = []
    with caller.stream("GET", f"/feeds/{feed}", params={"after": 0, **parameters}) as response:
        for line in response.iter_lines():
            lines.append(line)
            if is_enough(line):
                break
    return lines

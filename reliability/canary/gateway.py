"""Every route of the HTTP gateway's OpenAPI document, with its feeds."""

from collections.abc import Callable
from typing import Any

from epigraph.shared.contracts.table import OPERATIONS
from tests.support.gateways import Caller, Gateway

from .arguments import ArgumentMaker
from .private_data import LAST_TOPIC, OWNER, PrivateData
from .protocols import Outputs


def over_http(gateway: Gateway) -> Callable[[PrivateData, str, list[ArgumentMaker]], Outputs]:
    document = gateway.operator.get("/openapi.json").json()

    def http(private: PrivateData, agent: str, makers: list[ArgumentMaker]) -> Outputs:
        caller = gateway.caller(private.tokens[agent])
        for path, methods in document["paths"].items():
            operation = OPERATIONS.get(path.removeprefix("/ops/"))
            if path.startswith("/feeds/") or (agent == OWNER and operation and operation.writes):
                continue
            for method, route in methods.items():
                for maker in makers:
                    url, arguments = _request(path, route, document, maker)
                    yield f"{method.upper()} {path}", caller.request(method, url, **arguments).text

    return http


def over_feeds(gateway: Gateway) -> Callable[[PrivateData, str, list[ArgumentMaker]], Outputs]:
    def feeds(private: PrivateData, agent: str, makers: list[ArgumentMaker]) -> Outputs:
        caller = gateway.caller(private.tokens[agent])
        yield "GET /feeds/bus", _follow(caller, "bus", {}, lambda line: LAST_TOPIC in line)
        for graph in private.graphs[:-1]:
            for feed in ("graph", "channel"):
                yield f"GET /feeds/{feed}", _follow(caller, feed, {feed: graph}, private.found_in)

    return feeds


def _request(
    path: str, route: Any, document: Any, maker: ArgumentMaker
) -> tuple[str, dict[str, Any]]:
    given: dict[str, dict[str, Any]] = {"path": {}, "query": {}, "header": {}}
    for parameter in route.get("parameters", ()):
        name = parameter["name"]
        if parameter.get("required") or maker.gives(name):
            given[parameter["in"]][name] = maker.fill(parameter["schema"], document, name)
    arguments = {"params": given["query"]}
    if body := route.get("requestBody"):
        arguments["json"] = maker.fill(body["content"]["application/json"]["schema"], document)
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

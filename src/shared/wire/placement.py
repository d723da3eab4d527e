"""Where daemons listen, and which of them owns a graph."""

import hashlib
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ..errors import InvalidRequest
from ..names import ID_PATTERN

TcpAddress = tuple[str, int]

_ENDPOINT = re.compile(rf"(?:(?P<name>{ID_PATTERN})=)?(?P<url>(?P<scheme>unix|tcp)://(?P<rest>.+))")
_LABEL = r"[\w-]{1,63}"
_IPV6 = r"[0-9A-Fa-f.]*:[0-9A-Fa-f:.]+(?:%[\w.-]+)?"
_TCP_ADDRESS = re.compile(
    rf"(?P<host>{_LABEL}(?:\.{_LABEL})*\.?|\[{_IPV6}\]|{_IPV6}):(?P<port>[0-9]{{1,5}})"
)


class Endpoint(NamedTuple):
    name: str
    """The shard's name, or else its URL. It is hashed to decide which graphs the shard holds."""
    url: str
    address: str | TcpAddress
    """A Unix socket's path, or a host and port."""
    standbys: tuple[str | TcpAddress, ...] = ()
    """Where else the shard may be, after a failover. They follow its URL, each after a `|`."""

    @property
    def text(self) -> str:
        """The endpoint in the form that `parse_endpoint` reads."""
        return self.url if "://" in self.name else f"{self.name}={self.url}"

    def __str__(self) -> str:
        return self.url if self.name == self.url else f"{self.name} ({self.url})"


GATEWAY_SHARD = Endpoint("gateway", "gateway", "")
"""Stands for the one shard behind an HTTP gateway, whose own address the client does not know."""


def parse_tcp_address(text: str) -> TcpAddress:
    match = _TCP_ADDRESS.fullmatch(text)
    if match is None or int(match["port"]) > 65535:
        raise InvalidRequest(f"{text!r} is not a TCP address: write HOST:PORT, as 127.0.0.1:9100")
    return match["host"].strip("[]"), int(match["port"])


def parse_endpoint(text: str) -> Endpoint:
    first, *others = text.split("|")
    match = _ENDPOINT.fullmatch(first.strip())
    if match is None:
        raise InvalidRequest(
            f"{text!r} is not an endpoint: write unix:///PATH or tcp://HOST:PORT,"
            " with NAME= in front to name the shard"
        )
    address = parse_tcp_address(match["rest"]) if match["scheme"] == "tcp" else match["rest"]
    standbys = [parse_endpoint(other) for other in others]
    url = "|".join([match["url"], *(standby.url for standby in standbys)])
    return Endpoint(match["name"] or match["url"], url, address, tuple(s.address for s in standbys))


def parse_endpoints(texts: Iterable[str]) -> list[Endpoint]:
    endpoints = [parse_endpoint(text) for text in texts]
    names = [endpoint.name for endpoint in endpoints]
    for name in names:
        if names.count(name) > 1:
            raise InvalidRequest(f"the shard {name} is listed twice in the endpoints")
    return endpoints


def owner(endpoints: Sequence[Endpoint], graph: str) -> Endpoint:
    """Return the shard for a graph, by the same rendezvous hash as epistemic-graph's clients."""

    def weight(endpoint: Endpoint) -> bytes:
        # A name that is not text is refused later, as its call is packed.
        key = f"{endpoint.name}-{graph}".encode(errors="surrogatepass")
        return hashlib.md5(key, usedforsecurity=False).digest()

    return max(endpoints, key=weight)

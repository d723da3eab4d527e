from itertools import permutations

import pytest

from epigraph import InvalidRequest
from epigraph.shared.wire.placement import owner, parse_endpoint, parse_endpoints, parse_tcp_address
from tests.support import tiny_client

URLS = [f"tcp://127.0.0.1:{port}" for port in (9101, 9102, 9103)]
GRAPHS = [f"agent:{number}" for number in range(600)]


def placement(*texts):
    endpoints = parse_endpoints(texts)
    return [owner(endpoints, graph).name for graph in GRAPHS]


@pytest.mark.parametrize(
    ("graph", "port"),
    [
        ("__bus__", 9101),
        ("agent:coder", 9103),
        ("agent:lead", 9102),
        ("team:ops", 9103),
        ("channel:p2p:a:b", 9103),
    ],
)
def test_graphs_are_where_epistemic_graph_puts_them(graph, port):
    for urls in permutations(URLS):
        assert owner(parse_endpoints(urls), graph).address == ("127.0.0.1", port)
    assert tiny_client.owner(URLS, graph).endswith(str(port))


def test_a_named_shard_keeps_its_graphs_at_a_new_address():
    assert placement(f"a={URLS[0]}", f"b={URLS[1]}") == placement("a=unix:///a", f"b={URLS[2]}")


def test_a_new_shard_takes_its_share_and_moves_nothing_else():
    pairs = zip(placement(*URLS[:2]), placement(*URLS), strict=True)
    moved = [new for old, new in pairs if old != new]
    assert set(moved) == {URLS[2]}
    assert 150 < len(moved) < 250


@pytest.mark.parametrize(
    ("text", "name", "address"),
    [
        (" tcp://db-1.example.:9100 ", "tcp://db-1.example.:9100", ("db-1.example.", 9100)),
        ("east=tcp://[::1]:9100", "east", ("::1", 9100)),
        ("east=tcp://[fe80::1%eth0]:9100", "east", ("fe80::1%eth0", 9100)),
        ("unix:///run/a=b c.sock", "unix:///run/a=b c.sock", "/run/a=b c.sock"),
    ],
)
def test_endpoints_are_read(text, name, address):
    endpoint = parse_endpoint(text)
    assert (endpoint.name, endpoint.address) == (name, address)


@pytest.mark.parametrize("text", ["", "host:9100", "http://host:9100", "unix://", "=unix:///a"])
def test_a_bad_endpoint_is_refused_with_the_right_form(text):
    with pytest.raises(InvalidRequest, match="tcp://HOST:PORT"):
        parse_endpoint(text)


@pytest.mark.parametrize(
    "text", ["host", "host:", "host:65536", "host:1/", "a..b:1", "a b:1", ":9100", "[]:9100"]
)
def test_a_bad_address_is_refused_and_an_empty_host_is_not_every_interface(text):
    with pytest.raises(InvalidRequest, match="HOST:PORT"):
        parse_tcp_address(text)


def test_a_shard_cannot_be_listed_twice():
    with pytest.raises(InvalidRequest, match="east is listed twice"):
        parse_endpoints([f"east={url}" for url in URLS])

import pytest

from epigraph import InvalidRequest
from epigraph.shared.names import Kind, direct_channel_name, parse_graph_name


@pytest.mark.parametrize(
    ("name", "kind", "owners"),
    [
        ("agent:a.b@c-d_1", Kind.AGENT, ("a.b@c-d_1",)),
        ("team:core", Kind.TEAM, ("core",)),
        ("global:a:b", Kind.GLOBAL, ()),
        (direct_channel_name("b", "a"), Kind.DIRECT, ("a", "b")),
        ("channel:group:1", Kind.GROUP, ()),
        ("__bus__", Kind.BUS, ()),
        *(
            (name, Kind.OTHER, ())
            for name in (
                "Agent:a",
                "agent:a:b",
                "agent:a ",
                "agent:",
                "agent:@operator",
                "__bus__2",
            )
        ),
    ],
)
def test_only_an_exact_name_has_a_kind(name, kind, owners):
    assert parse_graph_name(name) == (kind, owners)


@pytest.mark.parametrize("name", ["", "a" * 256, "agent:a\n", "channel:p2p:b:a", "channel:p2p:a:a"])
def test_a_malformed_name_is_refused(name):
    with pytest.raises(InvalidRequest):
        parse_graph_name(name)

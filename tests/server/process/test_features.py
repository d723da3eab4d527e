import pytest

import epigraph
from epigraph.server.process.features import OPTIONAL, plugin_of
from tests.support.daemons import command_without

USES = {
    "admin": lambda client: client.status(),
    "channels": lambda client: list(client.channels.list()),
    "compute": lambda client: client.graph("g").pagerank(),
    "directory": lambda client: client.agents.add("coder"),
    "elements": lambda client: client.graph("g").add_node("a", {"text": "apple"}),
    "feeds": lambda client: client.graph("g").events(),
    "history": lambda client: client.graph("g").history("a"),
    "intent": lambda client: client.graph("g").intent.create("goal", {"title": "Ship"}),
    "search": lambda client: client.search("apple"),
}


@pytest.mark.parametrize("feature", OPTIONAL)
def test_the_others_work_when_a_feature_is_left_out(start_daemon, feature):
    daemon = start_daemon(launch=False)
    daemon.command = command_without(feature)
    refused = []
    with daemon.start().connect_sync() as client:
        for name, use in USES.items():
            try:
                use(client)
            except epigraph.InvalidRequest as error:
                refused.append((name, "without the feature" in str(error)))
    gone = [name for name in USES if feature in (name, *plugin_of(name).requires)]
    assert refused == [(name, True) for name in gone]
    daemon.stop()

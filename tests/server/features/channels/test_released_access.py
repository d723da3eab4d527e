"""Who may read what release 0.1.0 stored.

It wrote `stores/format-1-access`. The agents a and b are in the team core, and c is in none. The
word "zebra" is wherever b must not read: in graphs that the operator named as if they were b's or
the team's, in a group that a named as the team's channel, and after b left a group.
"""

import shutil

import pytest

from epigraph import AccessDenied
from tests.support.released import STORES

GROUP = "channel:group:"


@pytest.fixture(scope="module")
def store_kind():
    return "sqlite"


def test_leavers_read_nothing_later_and_no_name_opens_a_stored_graph(start_daemon):
    daemon = start_daemon(launch=False)
    daemon.data.mkdir(mode=0o700)
    shutil.copy(STORES / "format-1-access" / "journal.db", daemon.data)
    for start in (daemon.start, daemon.restart):
        start()
        with daemon.connect_sync(agent="b") as b:
            assert b.graphs() == ["__bus__", f"{GROUP}all-left", f"{GROUP}came-back"]
            assert [record.channel for record in b.channels.closed()] == b.graphs(GROUP)[::-1]
            assert b.search("zebra", mode="keywords") == []
            for id in ("ongoing", "closed"):
                chat = b.channels.get(GROUP + id)
                assert [message.text for message in chat.messages()] == ["earlier"]
                assert chat.record() is None
            closed_to_b = ("agent:b/private", "agent:b/deleted", "team:core/private")
            for name in (*closed_to_b, f"{GROUP}team:core", f"{GROUP}ongoing", f"{GROUP}closed"):
                with pytest.raises(AccessDenied):
                    b.graph(name).events()
        with daemon.connect_sync(agent="c") as c, daemon.connect_sync() as admin:
            assert len({hit.graph for hit in c.search("zebra", mode="keywords")}) == 2
            admin.graph("team:core/private").add_node("a later write changes nothing")


def test_a_store_with_many_groups_records_once_that_none_is_left_to_check(start_daemon):
    daemon, versions = start_daemon(), []
    with daemon.connect_sync() as admin:
        admin.agents.add("a")
        with daemon.connect_sync(agent="a") as a:
            for _ in range(257):
                a.channels.group([])
            for _ in range(3):
                a.graphs()  # an agent waits for the check
                versions.append(admin.graph("__directory__").version())
                daemon.restart()
    assert versions == [versions[0], versions[0] + 1, versions[0] + 1]

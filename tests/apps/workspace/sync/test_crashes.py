"""A sync is killed before each of its writes in turn, to a file or to the daemon.

Set EPIGRAPH_CRASH_STRIDE to 1 to try every point.
"""

import os
import signal
from itertools import count

from epigraph.apps.workspace import layout, replacing
from epigraph.client.net.blocking_link import BlockingLink

STRIDE = int(os.environ.get("EPIGRAPH_CRASH_STRIDE", 3))


def sync_until_killed(space, point):
    """False if the sync has fewer points."""
    if process := os.fork():
        status = os.waitstatus_to_exitcode(os.waitpid(process, 0)[1])
        assert status in (0, -signal.SIGKILL)
        return status != 0
    points = count()

    def arm(owner, name, is_point=lambda *_: True):
        def armed(*arguments, original=getattr(owner, name), **named):  # noqa: B008
            if is_point(*arguments) and next(points) == point:
                os.kill(os.getpid(), signal.SIGKILL)
            return original(*arguments, **named)

        setattr(owner, name, armed)

    try:
        for name in ("fsync", "link", "replace"):
            arm(os, name)
        arm(replacing, "_exchange")
        arm(BlockingLink, "call", lambda _, request, *__: request.writes)
        space.sync("merge")
        os._exit(0)
    finally:
        os._exit(1)


def diverge(space):
    space.write("lessons.md", "- Kept\n- Dropped\n")
    task = space.graph.intent.create("task", {"title": "Old"}).id
    space.sync()
    space.write("lessons.md", "- Kept\n")
    space.write(
        "active-tasks.md", space.read("active-tasks.md").replace("Old", "Mine") + "- [x] New"
    )
    space.graph.add_node("x", {"type": "Lesson", "text": "Learnt"})
    space.graph.intent.update(task, {"title": "Theirs"})


def test_a_killed_sync_is_recovered_with_nothing_lost_or_doubled(make_space):
    for point in count(0, STRIDE):
        space = make_space()
        diverge(space)
        if not sync_until_killed(space, point):
            break
        boot = space.boot(offline=True)
        assert boot.ok, point
        assert "had died" in boot.steps[2].detail
        assert space.settle("merge").ok, point
        assert space.read("lessons.md") == "- Kept\n- Learnt\n", point
        assert len(space.graph.find("Lesson")) == 2, point
        tasks = [(it.attributes["title"], it.status) for it in space.graph.intent.find("task")]
        assert tasks == [("Mine / Theirs", "active"), ("New", "completed")], point
        logs = "".join(log.read_text() for log in space.root.glob(".allternit/memory/2*"))
        assert logs.count("Learnt") == 1, point
        assert not [path for path in space.files() if layout.DRAFTS in path or ".part" in path]
    assert point > 30


def test_a_killed_rebuild_is_finished_by_the_next_sync(space, make_space):
    space.rule("ls | allow")
    space.write("tools.registry.json", '{"tools": []}')
    diverge(space)
    space.sync("merge")
    for point in count(0, STRIDE):
        other = make_space(like=space)
        if not sync_until_killed(other, point):
            break
        synced = other.sync()
        assert (synced.ok, synced.sent) == (True, []), point
        assert other.build_pack().hash == space.build_pack().hash, point
        assert other.check("ls"), point
    assert point > 20

from asyncio import create_task

import pytest

from epigraph import Entity


@pytest.mark.parametrize("count", [2, 12_000])
async def test_a_lost_reply_still_says_which_entities_were_new(mode, daemon, proxy, admin, count):
    notes = (await mode.connect(daemon, endpoints=[proxy.endpoint])).graph("notes")
    entities = [Entity(f"n{number}", "thing") for number in range(count)]
    await mode(notes.add_entities, entities[:1])
    passage, events = proxy.latest, await admin.graph("notes").follow()
    passage.replies.muted = True
    writing = create_task(mode(notes.add_entities, entities))
    await anext(events)
    passage.cut()
    added = await writing
    assert (added.entities, added.version) == ([*range(1, count)], await mode(notes.version))

from asyncio import create_task


async def test_a_fact_whose_reply_is_lost_is_written_once(mode, daemon, proxy, admin):
    notes = (await mode.connect(daemon, endpoints=[proxy.endpoint])).graph("notes")
    await mode(notes.remember, "Boston", key="home")

    async def with_lost_reply(method, *arguments, **options):
        passage, events = proxy.latest, await admin.graph("notes").follow()
        passage.replies.muted = True
        writing = create_task(mode(method, *arguments, **options))
        await anext(events)
        passage.cut()
        return await writing

    told = await with_lost_reply(notes.remember, "Denver", key="home")
    assert (told.version, told.repeat) == (2, False)
    assert (await with_lost_reply(notes.retract, told.id)).version == 3
    assert [fact.text for fact in await mode(notes.facts)] == ["Boston"]

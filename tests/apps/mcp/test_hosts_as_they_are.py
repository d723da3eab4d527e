"""Arguments as hosts send them, schemas that they accept, and results that they can hold."""

import json
import random

import pytest

from epigraph import InvalidRequest, NotFound
from epigraph.apps.mcp import paging
from epigraph.apps.mcp.table import select_tools
from epigraph.apps.mcp.tool import compact
from epigraph.client.search.tokens import counter
from tests.support.mcp_hosts import URI, entity, host_of, relation

_, count_tokens = counter(None)


def schemas_within(schema):
    yield schema
    inner = [*schema.get("properties", {}).values(), *schema.get("anyOf", [])]
    for each in inner + ([schema["items"]] if "items" in schema else []):
        yield from schemas_within(each)


def test_schemas_use_only_what_every_models_api_takes():
    plain = {"type", "description", "enum", "format", "properties", "required", "items"}
    for tool in select_tools("all").values():
        listing = tool.listing()
        for schema in schemas_within(listing["inputSchema"]):
            assert "type" in schema, tool.name
            assert schema.keys() <= plain, tool.name
        for schema in schemas_within(listing.get("outputSchema", {})):
            assert schema.keys() <= {*plain, "anyOf"}, tool.name


def test_the_default_listing_is_small():
    """The estimate is a little above what real tokenizers count."""
    shown = ("name", "description", "inputSchema")
    listing = [{key: tool.listing()[key] for key in shown} for tool in select_tools().values()]
    assert count_tokens(compact(listing)) < 4000


def test_groups_are_chosen_by_name():
    assert (
        " ".join(select_tools("memory")) == "recall remember facts retract restore erase read_more"
    )
    assert {*select_tools("tasks, memory")} == {*select_tools("memory"), *select_tools("tasks")}
    for mistake in "", "memory,", "task":
        with pytest.raises(InvalidRequest, match="no group of tools: use default"):
            select_tools(mistake)


async def test_every_tool_refuses_an_unknown_argument(shared_daemon):
    async with host_of(shared_daemon, "strict", "--tools", "all") as host:
        for tool in (await host.client.list_tools()).tools:
            assert "unknown field `colour`" in await host.error(tool.name, colour="red")
        mistyped = [{"name": "a", "entityType": "t", "observation": ["lost"]}]
        refusal = await host.error("create_entities", entities=mistyped)
        assert "unknown field `observation` at `$.entities[0]`" in refusal
        assert await host.graph.version() == 0


async def test_an_argument_with_one_meaning_is_taken(shared_daemon):
    async with host_of(shared_daemon, "lenient") as host:
        for number, given in enumerate(
            [
                json.dumps([entity("0")]),
                entity("1"),
                json.dumps(entity("2")),
                [json.dumps(entity("3"))],
                [{"name": 4, "entityType": "thing"}],
                [entity("5") | {"observations": None}],
                [entity("6") | {"observations": "[]"}],
            ]
        ):
            created = await host("create_entities", entities=given, graph=None)
            assert created == {"entities": [entity(str(number))]}
        for name in "[draft]", "{}", "0":
            await host("create_entities", entities=[entity(name)])
            assert (await host("open_nodes", names=name))["entities"] == [entity(name)]
        for limit in "10", 10.0, "10.0", "", None:
            assert await host("read_inbox", limit=limit) == {"messages": []}
        for limit in "ten", 10.5, True, 0:
            assert "`$.limit`" in await host.error("read_inbox", limit=limit)
        assert "`entityNames`" in await host.error("delete_entities", entityNames=None)


async def test_a_large_graph_comes_whole_in_pages_that_hosts_can_hold(shared_daemon):
    entities = [entity(f"n{number}", f"fact {number} 数据" * 12) for number in range(1500)]
    relations = [relation("n7", it["name"]) for it in entities]
    relations += [relation(f"from {'far ' * 40}{number}", "n7") for number in range(1500)]
    async with host_of(shared_daemon, "large", validate_tool_results=False) as host:
        echo = [await host("create_entities", entities=entities)]
        while cursor := echo[-1].get("cursor"):
            echo.append(await host("read_more", cursor=cursor))
        assert [it for page in echo for it in page["entities"]] == entities
        await host("create_relations", relations=relations)

        for tool, arguments, expected in [
            ("read_graph", {}, entities),
            ("search_nodes", {"query": "N7"}, [it for it in entities if "n7" in it["name"]]),
        ]:
            pages = await host.pages(tool, **arguments)
            assert [it for page in pages for it in page["entities"]] == expected
            found = [it for page in pages for it in page["relations"]]
            assert sorted(found, key=str) == sorted(relations, key=str)

        first = await host.client.call_tool("read_graph", {})
        text, note = (part.text for part in first.content)
        assert count_tokens(text + note + compact(first.structured_content)) < 25_000
        assert first.structured_content["cursor"] in note
        (resource,) = (await host.client.read_resource(URI)).contents
        assert json.loads(resource.text)["entities"] == first.structured_content["entities"]


def letters_in(value):
    return compact(value).count("é")


@pytest.mark.parametrize("seed", range(8))
def test_any_result_can_be_cut_into_pages_with_nothing_lost(seed):
    generator = random.Random(seed)

    def long_value(size):
        return generator.choice(
            [
                lambda: "é" * size,
                lambda: ["é"] * (size // 4),
                lambda: {"é" * size: 1},
                lambda: {f"é{number}": number for number in range(size // 8)},
                lambda: [{"name": "x", "a": long_value(size // 2), "b": long_value(size // 2)}],
                lambda: [long_value(size // 3) for _ in range(3)],
            ][: 6 if size > 9000 else 4]
        )()

    result = {"items": [long_value(60_000)], "more": long_value(30_000), "cursor": "own"}
    pages = [paging.first_page("a", dict(result), compact)]
    while (cursor := pages[-1][1]["cursor"]) != "own":
        with pytest.raises(NotFound):
            paging.next_page("b", cursor)
        pages.append(paging.next_page("a", cursor))
    assert all(2 * count_tokens(text) < 25_000 for text, _ in pages)
    assert sum(letters_in(data) for _, data in pages) == letters_in(result)


async def test_a_plausible_mistake_is_understood_or_told_what_to_send(shared_daemon, tmp_path):
    flags = "--team", "skimmers", "--tools", "all"
    async with host_of(shared_daemon, "skimmer", *flags, folder=tmp_path) as host:
        refusals = [
            ("list_tasks", {"status": "open"}, "one of: all, awaiting_verification, blocked"),
            ("list_tasks", {"cursor": "7"}, "repeat the status"),
            ("create_task", {"title": ""}, "$.title"),
            ("ask_human", {"question": "", "waitSeconds": 0}, "$.question"),
            ("reserve_files", {"patterns": "['a.py']"}, "give a list"),
            ("reserve_files", {"patterns": "a.py,b.py"}, "give a list"),
            ("send_message", {"channel": "skimmer", "text": "hi"}, "with `to`"),
            ("ingest", {"path": "a whole document " * 30}, "as `text`"),
        ]
        for tool, arguments, advice in refusals:
            assert advice in await host.error(tool, **arguments)
        await host("create_task", title="Ship", type="Goal")
        assert len((await host("list_tasks"))["goals"]) == 1
        for pattern in "[id].tsx", "{a,b}.py":
            assert await host("reserve_files", patterns=pattern)

        for person in "Human", "@human", "channel:p2p:@operator:skimmer":
            sent = await host("send_message", to=person, text="hi")
            assert sent["channel"] == "channel:p2p:@operator:skimmer"
        sent = await host("send_message", to="@all", text="Lunch?", topic="food")
        assert "without the topic" in sent["note"]
        [message] = (await host("read_channel", channel="team:skimmers"))["messages"]
        assert message["text"] == "Lunch?"
        await host("acknowledge_messages", channel="team:skimmers", upTo=message["id"])

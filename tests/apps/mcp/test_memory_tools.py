"""What the reference server has no answer to: a graph that others use too."""

import asyncio
import json
import shutil

import pytest
from mcp import MCPError

from epigraph.shared.entities.model import page_id
from tests.support.mcp_hosts import URI, entity, host_of, relation


async def test_entities_are_ordinary_nodes_and_other_nodes_are_safe(shared_daemon):
    async with host_of(shared_daemon, "plain") as host:
        graph = host.graph
        await graph.add_node("db", {"type": "Store", "port": 5432})
        await graph.add_node("note", {"text": "no entity"})
        await graph.add_node("odd", {"type": "T", "observations": "one"})
        await graph.intent.create("task", {"title": "unseen"})
        await graph.add_node("@workspace/AGENTS.md", {"type": "WorkspaceFile", "parts": []})
        await host("create_entities", entities=[entity("api", "on 8443")])
        await host("create_relations", relations=[relation("api", "db"), relation("api", "note")])
        await host.observe("db", "slow")
        await host("delete_entities", entityNames=["note"])

        assert await graph.get_node("api") == {"type": "thing", "observations": ["on 8443"]}
        assert await graph.get_node("db") == {
            "type": "Store",
            "port": 5432,
            "observations": ["slow"],
        }
        assert await graph.get_node("note") == {"text": "no entity"}
        assert await graph.successors("api", "knows") == ["db"]
        assert "not a list of strings" in await host.error(
            "add_observations", observations=[{"entityName": "odd", "contents": ["two"]}]
        )
        assert await host("read_graph") == {
            "entities": [
                entity("db", "slow", type="Store"),
                entity("odd", type="T"),
                entity("api", "on 8443"),
            ],
            "relations": [relation("api", "db")],
        }


async def test_what_one_call_has_twice_is_kept_once(shared_daemon):
    async with host_of(shared_daemon, "twice") as host:
        entities, relations = [entity("a", "first"), entity("a", "second")], [relation("a", "a")]
        assert await host("create_entities", entities=entities) == {"entities": entities[:1]}
        assert await host("create_relations", relations=relations * 2) == {"relations": relations}
        assert await host("read_graph") == {"entities": entities[:1], "relations": relations}


async def test_a_refused_call_names_the_cause_and_saves_nothing(shared_daemon):
    async with host_of(shared_daemon, "refused") as host:
        entities = [entity("fine"), entity("huge", "x" * 300_000)]
        assert "at most 262,144 bytes" in await host.error("create_entities", entities=entities)
        assert "`entityType`" in await host.error("create_entities", entities=[{"name": "a"}])
        assert "`$.names[0]`" in await host.error("open_nodes", names={"a": 1})
        assert "unknown field `budgit`" in await host.error("recall", query="a", budgit=99)
        with pytest.raises(MCPError, match="Tool forget not found"):
            await host("forget")
        assert await host.graph.version() == 0


async def test_an_entity_may_have_more_observations_than_a_node_holds(shared_daemon):
    texts = [f"fact {number} {'.' * 200}" for number in range(6000)]
    async with host_of(shared_daemon, "hoarder", validate_tool_results=False) as host:
        await host("create_entities", entities=[entity("hub", *texts)])
        assert (await host("search_nodes", query="latest"))["entities"] == []
        before = await host.graph.version()
        assert await host.observe("hub", texts[3000], "latest") == ["latest"]
        (event,) = await host.graph.events(before)
        assert len(event.changes) == 1
        await host.graph.supersede_node("hub", "renamed")
        await host("create_entities", entities=[entity("hub", *texts)])
        pages = await host.pages("search_nodes", query="latest")
        assert {it["name"] for page in pages for it in page["entities"]} == {"renamed"}
        assert await host.observations("renamed") == [*texts, "latest"]
        await host.graph.remove_node("renamed")
        deletions = [{"entityName": "hub", "observations": texts[:4000]}]
        await host("delete_observations", deletions=deletions)
        assert await host.observations("hub") == texts[4000:]
        await host("delete_entities", entityNames=["hub"])
        assert await host.graph.node_count() == 0


async def test_a_team_shares_a_graph_as_far_as_it_is_granted(shared_daemon):
    async with shared_daemon.connect() as admin:
        await admin.agents.add("boss")
        await admin.teams.add("core", manager="boss")
        await admin.agents.add("member", teams=["core"])
    async with (
        host_of(shared_daemon, "boss", "--graph", "team:core") as boss,
        host_of(shared_daemon, "member", "--graph", "team:core") as member,
        member.client.listen(resource_subscriptions=[URI]) as updates,
    ):
        await boss("create_entities", entities=[entity("plan", "ship")])
        assert await member.observations("plan") == ["ship"]
        assert (await anext(updates)).uri == URI
        assert "team:core" in await member.error("delete_entities", entityNames=["plan"])
        team = boss.python.graph("team:core")
        await team.grant("write", team="core")
        await member.observe("plan", "test")
        assert await boss.observations("plan") == ["ship", "test"]
        await team.revoke(team="core")
        async with shared_daemon.connect() as admin:
            await admin.agents.set_teams("member", [])
        assert "team:core" in await member.error("read_graph")


async def test_each_memory_tool_works_on_the_graph_that_it_names(shared_daemon):
    async with host_of(shared_daemon, "two") as host, shared_daemon.connect() as admin:
        await admin.graph("shared").grant("write", agent="two")
        for graph in "", "shared":
            await host("create_entities", entities=[entity("plan", "a", "b")], graph=graph)
            await host("create_relations", relations=[relation("plan", "c")], graph=graph)
        before, there = await host("read_graph"), {"graph": "shared"}
        await host(
            "add_observations", observations={"entityName": "plan", "contents": "c"}, **there
        )
        lost = {"entityName": "plan", "observations": "a"}
        await host("delete_observations", deletions=lost, **there)
        await host("delete_relations", relations=relation("plan", "c"), **there)
        left = {"entities": [entity("plan", "b", "c")], "relations": []}
        assert await host("open_nodes", names="plan", **there) == left
        assert await host("search_nodes", query="PLAN", **there) == left
        await host("delete_entities", entityNames="plan", **there)
        assert await host("read_graph", **there) == {"entities": [], "relations": []}
        assert "agent:other" in await host.error(
            "delete_entities", entityNames="plan", graph="agent:other"
        )
        assert await host("read_graph") == before


async def test_relations_keep_their_order_after_an_import(shared_daemon, tmp_path):
    relations = [relation(source, "a") for source in "zyxw"]
    file = tmp_path / "memory.jsonl"
    file.write_text("\n".join(json.dumps({"type": "relation"} | it) for it in relations[1:3]))
    async with host_of(shared_daemon, "orderly") as host:
        await host("create_relations", relations=relations[:1])
        await host.graph.import_file(file)
        await host.graph.add_edge("z", "a", {"type": "knows"}, key="parallel")
        await host("create_relations", relations=relations[3:])
        assert (await host("read_graph"))["relations"] == relations


async def test_facts_end_each_other_and_are_recalled_with_their_dates(shared_daemon):
    async def texts(**arguments):
        return [fact["text"] for fact in (await host("facts", about="Dana", **arguments))["facts"]]

    async with host_of(shared_daemon, "assistant") as host:
        home = {"about": "Dana", "key": "home"}
        await host("remember", text="Lives in Boston", at="2021-03-15", **home)
        moved = await host("remember", text="Lives in Denver", at="2024-05-15", **home)
        assert [fact["text"] for fact in moved["ended"]] == ["Lives in Boston"]
        assert await texts() == ["Lives in Denver"]
        assert await texts(at="2022-01-01") == ["Lives in Boston"]
        assert "2024-05" in (await host("recall", query="Dana lives"))["text"]
        assert "not a time" in await host.error("facts", at="last year")
        dana = entity("Dana", "likes tea", type="person")
        assert await host("create_entities", entities=[dana]) == {"entities": [dana]}
        dana["observations"].append("Lives in Denver")
        assert await host("read_graph") == {"entities": [dana], "relations": []}
        await host("retract", id=moved["id"])
        assert await texts(history="true") == ["Lives in Boston", "likes tea"]
        await host("restore", id=moved["id"])
        assert await texts(since="2024-06") == ["Lives in Denver"]
        await host("erase", id="Dana")
        assert "Denver" not in repr(await host.graph.events())


async def test_a_server_for_one_user_reaches_no_other(shared_daemon):
    async with host_of(shared_daemon, "concierge", "--user", "jane") as host:
        joe = host.python.memory("joe")
        await joe.remember("Likes green curry")
        await host("add_messages", messages=[{"role": "user", "content": "I like red curry"}])
        await host("remember", text="Allergic to peanuts", key="allergy")
        second = await host("remember", text="Allergic to dust", about="me", key="Allergy")
        assert (second["keys"], second["ended"][0]["id"] in second["undo"]) == (["allergy"], True)
        recalled = (await host("recall", query="curry"))["text"]
        assert ("red curry" in recalled, "green" in recalled) == (True, False)
        assert "one user's memory" in await host.error("recall", query="curry", graph=joe.name)
        assert len((await host("export_memory"))["facts"]) == 2
        await host("erase_memory")
        assert [name for name in await host.python.graphs() if "@user" in name] == [joe.name]


async def test_entities_can_be_queried(shared_daemon):
    async with host_of(shared_daemon, "asker") as host:
        await host("create_entities", entities=[entity("api", type="Service")])
        link = "MATCH (a:Service {id: $name}) CREATE (a)-[:uses]->(:Store {id: 'db'})"
        changes = (await host("query", query=link, parameters='{"name": "api"}'))["changes"]
        assert changes == {"nodes_added": 1, "edges_added": 1}
        assert (await host("read_graph"))["relations"] == [relation("api", "db", "uses")]
        assert "(:Service)->(:Store)" in (await host("schema"))["text"]
        assert (
            "'Nothing'" in (await host("query", query="MATCH (n:Nothing) RETURN n"))["warnings"][0]
        )
        assert "line 1" in await host.error("query", query="MATCH (")
        too_much = "CREATE (:Lost) WITH 1 AS one UNWIND range(1, 90000) AS n RETURN n, n AS again"
        assert "add a LIMIT" in await host.error("query", query=too_much)
        assert await host.graph.node_count() == 2
        pages = [await host("query", query="UNWIND range(1, 9000) AS n RETURN n")]
        while cursor := pages[-1].get("cursor"):
            pages.append(await host("read_more", cursor=cursor))
        assert [row["n"] for page in pages for row in page["rows"]] == [*range(1, 9001)]
        assert len(pages) > 1


async def test_only_the_projects_files_are_ingested(shared_daemon, tmp_path, monkeypatch):
    (project := tmp_path / "project").mkdir()
    (project / "guide.md").write_text("# Deploying\n\nThe canary goes first.")
    (tmp_path / "private.md").write_text("The key is under the mat.")
    (project / "link.md").symlink_to(tmp_path / "private.md")
    (project / ".env").write_text("KEY=1")
    monkeypatch.chdir(project)
    async with host_of(shared_daemon, "reader", "--tools", "memory,learn") as host:
        for path in "../private.md", str(tmp_path), "link.md":
            assert "outside" in await host.error("ingest", path=path)
        assert "does not end in .md" in await host.error("ingest", path=".env")
        (project / ".gitignore").write_text("logins.txt")
        (project / "logins.txt").write_text("The password is made-up.")
        assert ".gitignore excludes" in await host.error("ingest", path="logins.txt")
        assert (await host("ingest", path="."))["added"] == 1
        assert "goes first" in (await host("recall", query="canary"))["text"]
        assert "no chat model" in await host.error("learn", messages={"role": "a", "content": "b"})


async def test_a_server_that_runs_above_all_projects_reads_no_files(
    shared_daemon, tmp_path, monkeypatch
):
    (tmp_path / "private.md").write_text("The key is under the mat.")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    async with host_of(shared_daemon, "desktop", "--tools", "learn") as host:
        assert "no project's folder" in await host.error("ingest", path="private.md")
        assert (await host("ingest", path="note.md", text="Sent by the host."))["added"] == 1


async def test_writes_get_through_to_a_graph_that_never_holds_still(shared_daemon):
    async with host_of(shared_daemon, "busy") as host:

        async def disturb(name):
            while not done:
                await host.graph.add_node(name, {"at": await host.graph.version()})

        done, relations = False, [relation("a", f"b{number}") for number in range(5)]
        others = asyncio.gather(*map(disturb, "wxyz"))
        for one in relations:
            assert await host("create_relations", relations=[one]) == {"relations": [one]}
        done = True
        await others
        assert (await host("read_graph"))["relations"] == relations


async def test_a_host_follows_a_purge_a_deletion_and_a_restored_store(daemon, admin, tmp_path):
    async def names():
        return [it["name"] for it in (await host("read_graph"))["entities"]]

    graph = admin.graph("agent:coder")
    async with host_of(daemon, "coder") as host:
        await host("create_entities", entities=[*map(entity, "abc")])
        await graph.purge("a")
        assert await names() == ["b", "c"]
        await graph.delete()
        assert await names() == []
        await host("create_relations", relations=[relation("d", "e")])
        await host("create_entities", entities=[*map(entity, "ed")])

        daemon.stop()
        shutil.copytree(daemon.data, tmp_path / "backup")
        daemon.start()
        await host("create_entities", entities=[entity("lost")])
        assert await names() == ["e", "d", "lost"]
        daemon.stop()
        shutil.rmtree(daemon.data)
        shutil.copytree(tmp_path / "backup", daemon.data)
        daemon.start()
        for name in "fg":
            await graph.add_node(name, {"type": "thing"})
        assert await names() == ["e", "d", "f", "g"]


async def test_a_purge_of_an_entity_erases_its_further_pages_past_and_present(shared_daemon):
    secrets = [f"classified {number} " + "x" * 100_000 for number in range(3)]
    async with host_of(shared_daemon, "forgetter") as host:
        await host("create_entities", entities=[entity("file", *secrets)])
        deletion = {"entityName": "file", "observations": secrets[2:]}
        await host("delete_observations", deletions=[deletion])
    async with shared_daemon.connect() as admin:
        graph = admin.graph(host.graph.name)
        assert await graph.node_count() == 2
        await graph.purge("file")
        assert await graph.node_count() == 0
        for number in range(3):
            assert await graph.history(page_id("file", number)) == []


async def test_a_search_sees_each_kind_of_write_since_the_one_before(shared_daemon):
    async with host_of(shared_daemon, "searching") as host:

        async def found():
            return [it["name"] for it in (await host("search_nodes", query="HERON"))["entities"]]

        await host("create_entities", entities=[entity(f"e{it}", "a gull") for it in range(150)])
        assert await found() == []
        await host.observe("e70", "A Heron")
        assert await found() == ["e70"]
        await host("create_entities", entities=[entity("herons")])
        assert await found() == ["e70", "herons"]
        await host("delete_entities", entityNames=["e70"])
        assert await found() == ["herons"]
        await host.graph.clear()
        await host("create_entities", entities=[entity("first", "heron")])
        assert await found() == ["first"]


async def test_facts_has_the_observations_of_a_name_in_another_spelling(shared_daemon):
    async with host_of(shared_daemon, "spelling") as host:
        await host("create_entities", entities=[entity("Ann_Lee", "Tall"), entity("Ann", "Short")])
        assert await host("facts", about="ann lee") == {
            "facts": [{"text": "Tall", "about": ["Ann_Lee"]}]
        }

"""The same calls to `epigraph mcp` and to the real reference server, both over stdio."""

import json
import random
import shutil
from contextlib import asynccontextmanager

import pytest

from benchmarks.peers import memory_server
from tests.support.daemons import COMMAND
from tests.support.mcp_hosts import URI, entity, host_of_process, relation

pytestmark = [
    pytest.mark.skipif(not shutil.which("npm"), reason="the reference server comes from npm"),
    pytest.mark.filterwarnings("ignore::mcp.shared.exceptions.MCPDeprecationWarning"),
]

SEEDS, CALLS = range(4), 100
NAMES = ["api", "API", "db", "", " ", "数据库", "ΟΔΟΣ", "x" * 1025, "@intent/1", "@name/a", "a\0b"]
TYPES = ["service", "Person", "", "long " * 60, "@name/a"]
TEXTS = ["on 8443", "On Call", "", "a\nb\u2028", '"\\ud83d"', "🙂", "İstanbul", "\x7f\x1f\b", "Aa"]
QUERIES = ["", "a", "A", "api", "ON ", "οδος", "ος", "i̇", "\0", "🙂", "xx", "iser", "apiaservice"]


def random_call(random):
    """The reference stores twice an entity or a relation that one call has twice, so none does."""

    def names():
        return random.choices(NAMES, k=random.randrange(4))

    def texts():
        return random.choices(TEXTS, k=random.randrange(4))

    def entities():
        return [entity(it, *texts(), type=random.choice(TYPES)) for it in dict.fromkeys(names())]

    def relations(most):
        triples = [(*random.choices(NAMES, k=2), random.choice(TYPES)) for _ in range(most)]
        return [relation(*triple) for triple in dict.fromkeys(triples)]

    return random.choice(
        [
            ("create_entities", {"entities": entities()}),
            ("create_entities", {"entities": entities()}),
            ("create_relations", {"relations": relations(random.randrange(12))}),
            ("add_observations", {"observations": [
                {"entityName": name, "contents": texts()} for name in names()
            ]}),
            ("delete_entities", {"entityNames": names()}),
            ("delete_observations", {"deletions": [
                {"entityName": name, "observations": texts()} for name in names()
            ]}),
            ("delete_relations", {"relations": relations(100)}),
            ("read_graph", {}),
            ("search_nodes", {"query": random.choice(QUERIES)}),
            ("open_nodes", {"names": names()}),
        ]
    )  # fmt: skip


def shape(result):
    """Without what each server words for itself."""

    def undescribed(fields):
        return {key: value for key, value in fields.items() if key != "description"}

    return json.loads(result.model_dump_json(by_alias=True), object_hook=undescribed)


@asynccontextmanager
async def counting_host(command, environment):
    updates = []

    async def hear(message):
        updates.append(message.params.uri)

    async with host_of_process(command, environment, mode="legacy", message_handler=hear) as host:
        await host.client.subscribe_resource(URI)
        yield host.client, updates


async def test_both_servers_give_the_same_answers(daemon, admin, tmp_path):
    file = tmp_path / "memory.jsonl"
    command = [*COMMAND, "mcp", "--agent", "coder", "--endpoints", daemon.endpoint]
    command += ["--tools", "entities"]
    async with (
        counting_host(memory_server(), {"MEMORY_FILE_PATH": str(file)}) as (theirs, their_updates),
        counting_host(command, daemon.environment) as (ours, our_updates),
    ):

        async def compare(method, *arguments):
            expected = shape(await getattr(theirs, method)(*arguments))
            assert shape(await getattr(ours, method)(*arguments)) == expected, arguments

        expected = shape(await theirs.list_tools())["tools"]
        assert len(expected) == 9
        for tool, our in zip(expected, shape(await ours.list_tools())["tools"][:9], strict=True):
            assert (our["name"], our["annotations"]) == (tool["name"], tool["annotations"])
            assert our["inputSchema"].get("required") == tool["inputSchema"].get("required")
        await compare("list_resources")
        await compare("list_resource_templates")

        for seed in SEEDS:
            await compare("call_tool", "delete_entities", {"entityNames": NAMES})
            assert await admin.graph("agent:coder").node_count() == 0
            generator = random.Random(seed)
            for _ in range(CALLS):
                await compare("call_tool", *random_call(generator))
            await compare("read_resource", URI)

            await admin.graph("agent:coder").export_file(tmp_path / "our.memory.jsonl")
            assert (tmp_path / "our.memory.jsonl").read_bytes() == file.read_bytes() + b"\n"
            assert not (await admin.graph("agent:coder").import_file(file)).changed

        for client in theirs, ours:
            await client.unsubscribe_resource(URI)
        await compare("call_tool", "create_entities", {"entities": [entity("unheard")]})
        await compare("send_ping")
        assert our_updates == their_updates
        assert len(our_updates) > CALLS

"""The package as a program, an editor and a type checker meet it."""

import subprocess
import sys
from pathlib import Path

import pytest

import epigraph

HEAVY = {"numpy", "scipy", "networkx", "rustworkx", "onnxruntime", "tokenizers", "huggingface_hub"}

TYPED_PROGRAM = """
from typing import Any, assert_type

import epigraph
from epigraph import Async, Blocking, Channel, Client, Event, Graph, Message, Node, Page, Written


async def with_await() -> None:
    assert_type(await epigraph.connect(), Client[Async])
    async with epigraph.connect(token="t") as client:
        graph = client.graph("g")
        assert_type(graph, Graph[Async])
        assert_type(await graph.add_node("n", {"a": 1}), Written)
        assert_type(await graph.get_node("n"), dict[str, Any] | None)
        assert_type(await graph.nodes(), Page[Node])
        assert_type(await client.channels.direct("b"), Channel[Async])
        assert_type(await client.inbox.wait(), Page[Message])
        async for event in graph.follow():
            assert_type(event, Event)
        await graph.add_node(1)  # type: ignore[arg-type]
        graph.add_node("n")  # type: ignore[unused-coroutine]


async def without() -> None:
    with epigraph.connect_sync(timeout=1) as client:
        graph = client.graph("g")
        assert_type(graph, Graph[Blocking])
        assert_type(graph.add_node("n", {"a": 1}), Written)
        assert_type(graph.nodes(), Page[Node])
        assert_type(client.agents.add("b"), str)
        assert_type(client.channels.direct("b"), Channel[Blocking])
        assert_type(client.channels.direct("b").send("hello"), int)
        for event in graph.follow():
            assert_type(event, Event)
        await graph.node_count()  # type: ignore[misc]
        graph.get_node("n", colour="red")  # type: ignore[call-arg]
    epigraph.connect_sync(tokn="t")  # type: ignore[call-arg]
"""


def modules_after(statement):
    program = f"{statement}; import sys; print(*sys.modules)"
    return set(subprocess.check_output([sys.executable, "-c", program], text=True).split())


def test_importing_the_package_loads_nothing_heavy():
    loaded = modules_after("from epigraph import connect_sync")
    assert "epigraph.client.api.client" in loaded
    assert not loaded & {*HEAVY, "epigraph.server", "asyncio", "ssl", "sqlite3", "click"}


def test_the_daemon_loads_nothing_heavy():
    start = "import epigraph.server.process.daemon as daemon; daemon.load_features()"
    assert not modules_after(start) & HEAVY


def test_a_type_checker_sees_each_modes_own_signatures(tmp_path, cache):
    """In strict mode an ignore that is not needed is an error, so each of them is an assertion."""
    (tmp_path / "epigraph").symlink_to(Path(epigraph.__file__).parent)
    (tmp_path / "program.py").write_text(TYPED_PROGRAM)
    flags = ["--strict", "--follow-imports=silent", f"--cache-dir={cache.mkdir('mypy')}"]
    done = subprocess.run(
        [sys.executable, "-m", "mypy", *flags, "program.py"],
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout


async def test_an_async_client_used_as_a_blocking_one_says_what_to_write(daemon, admin):
    with pytest.raises(TypeError, match="async with"), daemon.connect():
        pass
    with pytest.raises(TypeError, match="async for"):
        next(admin.graph("g").iter_nodes())

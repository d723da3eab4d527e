"""Inside a project, a command may leave its graph out."""

import json
import shlex
import subprocess
from pathlib import Path

import click
import pytest

from epigraph.apps.cli.common import command, graph_argument
from epigraph.apps.hosts.project import Checkout, HostOptions, Record, record_text

BOARD = "team:shop"


@pytest.fixture
def result(run, tmp_path, monkeypatch):
    """Runs a command line in a subfolder of a project, and gives its JSON."""
    root = tmp_path / "shop"
    subprocess.run(["git", "init", "--quiet", root], check=True)
    file = Checkout.find(root).record_file
    file.write_text(record_text(Record("shop", str(file), hosts={"codex": HostOptions()})))
    (root / "src").mkdir()
    monkeypatch.chdir(root / "src")

    def result(line):
        status, output, errors = run(*shlex.split(line), "--json")
        assert status == 0, errors
        return json.loads(output)

    result("agents join coder shop")
    return result


def test_commands_work_on_the_projects_graph(result):
    result("remember 'Ports start at 8000'")
    assert [fact["text"] for fact in result(f"facts {BOARD}")] == ["Ports start at 8000"]
    assert result("facts") == result(f"facts {BOARD}")
    result("nodes add api type=Service")
    assert [node["id"] for node in result("nodes list type=Service")] == ["api"]
    assert "api" in json.dumps(result("query 'MATCH (n:Service) RETURN n'"))
    task = result("intent add task title=Fix")["id"]
    assert result(f"intent claim {task} --as coder")["holder"] == "coder"
    result("reservations add Makefile 'src/**' --as coder")
    assert [it["pattern"] for it in result("reservations list Makefile")] == ["Makefile"]
    assert result("call node.has api") is True
    assert result("graphs list") == ["__bus__", BOARD]


def test_a_search_stays_within_the_project_unless_asked(result):
    result("remember 'Our port is 8000'")
    result("remember team:bank 'Their port is 9000'")
    assert [hit["graph"] for hit in result("search port")["hits"]] == [BOARD]
    assert "9000" not in result("context port")["text"]
    assert len(result("search port --everywhere")["hits"]) == 2


def test_the_projects_daemon_is_used_unless_the_environment_names_one(
    result, run, daemon, monkeypatch
):
    def set_project_daemon(endpoint):
        checkout = Checkout.find(Path.cwd())
        record = checkout.read_record()
        record.connection = {"endpoints": endpoint}
        checkout.record_file.write_text(record_text(record))

    set_project_daemon("unix:///nowhere")
    result("remember 'Ports start at 8000'")
    set_project_daemon(daemon.endpoint)
    for name in ("ENDPOINTS", "PERSIST_DIR", "SOCKET"):
        monkeypatch.delenv(f"GRAPH_SERVICE_{name}", raising=False)
    assert len(result("facts")) == 1


def test_a_graph_that_is_named_is_still_used(result):
    result("remember facts 'Ports start at 8000'")
    result("nodes add services api type=Service")
    result("query plans 'CREATE ()'")
    result("reservations add plans Makefile")
    assert [it["pattern"] for it in result("reservations list plans")] == ["Makefile"]
    assert result("graphs list") == ["__bus__", "facts", "plans", "services"]


@pytest.mark.parametrize(
    "line",
    [
        "graphs clear",
        "graphs delete",
        "purge --all",
        "remember team:a",
        "forget decay --floor 0.9",
        "history retention --days 1",
        "call history.compact",
        "call history.erase_graph",
        "call history.purge_nodes --prefix f",
        "call graph.reconcile []",
    ],
)
def test_a_graph_is_never_assumed_where_that_could_destroy_or_mislead(result, run, line):
    assert "Missing argument" in run(*line.split())[2]


def test_outside_a_project_the_graph_is_required(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "Missing argument 'GRAPH'" in run("facts")[2]


def test_a_new_command_needs_its_graph_until_it_says_otherwise():
    def made(**declared):
        return command(click.Group(), "wipe", **declared)(graph_argument(lambda client, graph: 0))

    assert not made().takes_default_graph
    assert made(project_default=True).takes_default_graph


@pytest.mark.parametrize("name", ["search", "context"])
def test_a_graph_before_a_query_gets_a_hint(run, name):
    status, _, errors = run(name, "wiki", "which port")
    assert status == 2
    assert "--graph NAME" in errors

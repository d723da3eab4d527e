"""Each everyday command, as text and as JSON."""

import io
import json
import os
import re
import shlex
import subprocess
import sys

import pytest

from epigraph.apps.cli import cli
from epigraph.apps.cli.output import to_json
from epigraph.client.net import dialer
from tests.support.daemons import COMMAND

GROUPS = ["agents", "teams", "graphs", "nodes", "edges", "channels", "bus"]
CHANGED = (r"^changed +true$", {"changed": True})
TOKEN = (r"\Aeg1\.\S+\n\Z", {"id": "coder"})

# A command, a pattern in its text, and a part of its JSON. GROUP is the latest group's name.
SESSION = [
    ("agents add lead", r"^eg1\.", {"id": "lead"}),
    ("teams add core", *CHANGED),
    ("teams set-manager core lead", *CHANGED),
    ("agents add coder --team core", *TOKEN),
    ("agents add tester", r"^eg1\.", {"id": "tester"}),
    ("agents set-manager coder lead", *CHANGED),
    ("agents set-teams tester core", *CHANGED),
    ("agents token coder", *TOKEN),
    ("agents rotate coder", *TOKEN),
    ("agents list --as coder", r"^coder +lead +core +2$", [{"id": "coder", "epoch": 2}]),
    ("teams list", r"^core +lead +coder, tester$", [{"members": ["coder", "tester"]}]),
    ("graphs create g --cause test", *CHANGED),
    ("nodes add g api type=Service port:=8443 old=1 --if-version 0", *CHANGED),
    ("""nodes add g db '{"type": "Store"}' url=a=b""", *CHANGED),
    ("nodes update g api port:=9443 --unset old", *CHANGED),
    ("nodes get g api", r'"port":9443}$', {"properties": {"port": 9443}, "version": 4}),
    ("nodes list g type=Store", r'VERSION\ndb .*"a=b"', [{"id": "db"}]),
    ("nodes list g --limit 1", r"\napi .*\n\Z", [{"id": "api"}]),
    ("edges add g api db type=uses", *CHANGED),
    ("edges update g api db weight:=2", *CHANGED),
    ("edges list g --source api", r'^api +db .*"weight":2', [{"properties": {"weight": 2}}]),
    ("nodes neighbours g db --direction in", r"\Aapi\n\Z", ["api"]),
    ("nodes parts g db", r"\A\Z", []),
    ("graphs info g", r"^edges +1$", {"nodes": 2, "edges": 1}),
    ("graphs grant g read --team core", *CHANGED),
    ("graphs grants g", r"^team:core +read$", {"team:core": "read"}),
    ("graphs rights g", r"^write +true$", {"write": True}),
    ("--as coder graphs list", r"\A__bus__\ng\n\Z", ["__bus__", "g"]),
    ("graphs revoke g --team core", *CHANGED),
    ("edges remove g api db", *CHANGED),
    ("nodes remove g db", *CHANGED),
    ("graphs clear g", *CHANGED),
    ("graphs delete g", *CHANGED),
    ("channels direct lead --topic port --as coder", "p2p:coder:lead$", "channel:p2p:coder:lead"),
    ("channels send lead --as coder -- -9443?", r"^id +1$", {"id": 1}),
    ("channels info lead --as coder", r"^topic +port$", {"topic": "port"}),
    ("channels list --as lead", "^channel:p2p:coder:lead$", ["channel:p2p:coder:lead"]),
    ("channels messages coder --as lead", r"coder +-9443\?$", [{"text": "-9443?"}]),
    ("inbox --wait 5 --ack --as lead", r"coder +-9443\?$", [{"sender": "coder"}]),
    ("inbox --as lead", r"\A\Z", []),
    ("channels close coder --summary Moved --as lead", "^summary +Moved$", {"summary": "Moved"}),
    ("channels follow coder --as lead", r"coder +-9443\?$", {"id": 1}),
    ("channels records --as coder", "Moved$", [{"summary": "Moved"}]),
    ("channels group lead --as coder", "^channel:group:", "GROUP"),
    ("channels invite GROUP tester --as lead", *CHANGED),
    ("channels list --invited --as tester", "^channel:group:", ["GROUP"]),
    ("channels join GROUP --as tester", "^invited +-$", {"members": ["coder", "lead", "tester"]}),
    ("channels leave GROUP --as tester", *CHANGED),
    ("channels remove-member GROUP lead --as coder", *CHANGED),
    ("agents join coder shop", *CHANGED),
    ("channels send team:shop Hi --at 2023-05-08 --as coder", r"^id +1$", {"id": 1}),
    ("channels send team:shop Yes --reply-to 1", r"^id +2$", {"id": 2}),
    ("channels messages team:shop", r"Hi +2023-05-08.*\n2 .*1$", [{}, {"reply_to": 1}]),
    ("channels records --latest 1", "Moved$", [{"summary": "Moved"}]),
    ("channels ask human Ship? --choice yes --as coder", r"^id +1$", {"id": 1}),
    ("graphs create team:shop", *CHANGED),
    ("teams sessions team:shop", r"\A\Z", []),
    ("agents set-status Testing --as tester", r"^status +Testing$", {"status": "Testing"}),
    ("agents presence --as tester", r"^tester +true .* Testing ", [{}, {}, {"status": "Testing"}]),
    ("agents handover coder tester", r"^channels .*p2p:coder:lead", {"tasks": 0}),
    ("bus publish builds.done commit=4f2a", r"^version +1$", {"version": 1}),
    ("bus purge --all", r"^changed +true$", {"changed": True}),
    ("agents remove tester", *CHANGED),
    ("teams remove core", *CHANGED),
]
ENDLESS = [
    ("graphs follow live --after 0", r'@operator +why +.*"port":1', {"cause": "why"}),
    ("bus subscribe 'live.*' --after 0", r'live\.1 +@operator .*"port":1', {"data": {"port": 1}}),
]


def holds(whole, part):
    if isinstance(part, dict):
        return all(holds(whole[key], value) for key, value in part.items())
    if isinstance(part, list):
        return len(whole) == len(part) and all(map(holds, whole, part))
    return whole == part


def test_no_everyday_command_is_left_out():
    tried = {
        " ".join(line.removeprefix("--as coder ").split()[:2]) for line, *_ in SESSION + ENDLESS
    }
    for group in GROUPS:
        assert {f"{group} {name}" for name in cli.get_command(None, group).commands} <= tried


@pytest.mark.parametrize("flags", [[], ["--json"]], ids=["text", "json"])
def test_a_session_of_every_command(run, flags):
    group = ""
    for line, pattern, part in SESSION:
        status, output, errors = run(*flags, *shlex.split(line.replace("GROUP", group)))
        assert (status, errors) == (0, ""), line
        if line.startswith("channels group"):
            group = output.strip('"\n')
        if flags:
            part = json.loads(json.dumps(part).replace("GROUP", group))
            assert holds(json.loads(output), part), (line, output)
        else:
            assert re.search(pattern, output, re.MULTILINE), (line, output)


@pytest.mark.parametrize(("line", "pattern", "part"), ENDLESS, ids=["follow", "subscribe"])
def test_an_endless_command_prints_each_line_as_it_comes(run, line, pattern, part):
    run("nodes", "add", "live", "api", "port:=1", "--cause", "why")
    run("bus", "publish", "live.1", "port:=1")
    lines = []
    for flags in ([], ["--json"]):
        command = [*COMMAND, *shlex.split(line), *flags]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
            try:
                lines.append(process.stdout.readline())
            finally:
                process.kill()
    assert re.search(pattern, lines[0])
    assert holds(json.loads(lines[1]), part)


def test_properties_can_come_from_standard_input(run, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO('{"t": "数"}'.encode())))
    run("nodes", "add", "g", "a", "-")
    assert json.loads(run("nodes", "get", "g", "a", "--json")[1])["properties"] == {"t": "数"}


ERRORS = [
    ("nodes get agent:lead a --as coder", "access_denied", "ask its owner"),
    ("agents add x --as coder", "access_denied", "connect with the secret"),
    ("graphs list --as nobody", "auth", "epigraph agents list"),
    ("nodes list typo", "not_found", "epigraph graphs list"),
    ("nodes get 'my $(graph)' b", "not_found", "epigraph nodes list 'my $(graph)'"),
    ("nodes update 'my $(graph)' b x=1", "not_found", "add it"),
    ("edges add 'my $(graph)' a b", "not_found", "add it before"),
    ("agents add x --team nothing", "not_found", "epigraph teams add"),
    ("channels messages lead --as coder", "not_found", "start a conversation"),
    ("channels send nobody hi --as coder", "not_found", "epigraph agents add"),
    ("nodes add 'my $(graph)' a --if-version 0", "conflict", "read it again"),
    ("nodes add g a port", "invalid_request", "KEY=TEXT"),
    ("nodes add g a :=1", "invalid_request", "KEY=TEXT"),
    ("nodes add g a port:=eighty", "invalid_request", "KEY=TEXT"),
    ("nodes add g a --if-version -1", "invalid_request", ">= 0"),
    ("graphs grant g read", "invalid_request", "either an agent or a team"),
    ("graphs info " + os.fsdecode(b"\xff"), "invalid_request", ""),
    ("channels send nobody hi", "not_found", "nobody"),
    ("channels direct coder --as coder", "invalid_request", "you are coder"),
    ("nodes add g", "usage", "epigraph nodes add --help"),
    (f"nodes list g --limit {2**70}", "usage", "--help"),
]


def test_an_error_is_one_line_with_a_remedy(run):
    for id in ("coder", "lead"):
        run("agents", "add", id)
    run("nodes", "add", "my $(graph)", "a")
    for line, code, remedy in ERRORS:
        status, output, errors = run(*shlex.split(line))
        assert (status, output) == (2 if code == "usage" else 1, ""), line
        assert re.fullmatch(rf"epigraph: .*{re.escape(remedy)}.*\n", errors), (line, errors)
        assert json.loads(run(*shlex.split(line), "--json")[2])["code"] == code, line


def test_hostile_text_stays_text(run):
    hostile = "a\x1b]0;title\x07\r\n2  lead  \x9b2J\x7f\u202e\u200f\u2028z"
    for id in ("coder", "lead"):
        run("agents", "add", id)
    run("channels", "direct", "lead", "--topic", hostile, "--as", "coder")
    run("channels", "send", "lead", hostile, "--as", "coder")
    run("channels", "close", "lead", "--summary", hostile, "--as", "coder")
    run("nodes", "add", "agent:lead", hostile, f"{hostile}={hostile}")
    for words, lines in [
        (["inbox"], 2),
        (["channels", "follow", "coder"], 1),
        (["channels", "records"], 2),
        (["channels", "info", "coder"], 12),
        (["nodes", "list", "agent:lead"], 2),
        (["nodes", "get", "agent:lead", hostile], 3),
    ]:
        text, as_json = (run(*words, "--as", "lead", *flags)[1] for flags in ([], ["--json"]))
        assert text.count("\n") == lines, text
        assert (text + as_json).replace("\n", "").isprintable()
        assert repr(hostile) in repr(json.loads(as_json))
    for words in ([hostile], ["nodes", "get", "agent:lead", hostile + "!"]):
        assert run(*words)[2].removesuffix("\n").isprintable()


def test_a_store_command_does_not_take_the_default_folder_for_a_daemons(run, tmp_path, monkeypatch):
    file = tmp_path / "copy.db"
    monkeypatch.delenv("GRAPH_SERVICE_PERSIST_DIR", raising=False)
    for words in (["verify"], ["backup", str(file)], ["restore", __file__], ["migrate", "url"]):
        assert "cannot reach one through endpoints" in run(*words)[2], words
    assert not file.exists()


def test_stop_with_a_folder_spares_the_configured_shards(run, tmp_path):
    assert "no daemon is running there" in run("stop", "--persist-dir", str(tmp_path))[2]
    assert run("status")[0] == 0


def test_stop_passes_over_a_shard_that_is_down(run, daemon, tmp_path, monkeypatch):
    monkeypatch.setattr(dialer, "_RECONNECT_SECS", 0.2)
    shards = f"down=unix://{tmp_path}/none,up={daemon.endpoint}"
    status, _, error = run("stop", "--endpoints", shards)
    assert status == 1
    assert "shard down" in error
    assert daemon.process.wait(60) == 0


def test_a_read_of_a_mistyped_graph_says_so(run):
    run("nodes", "add", "team:shop", "a")
    for line in (
        "intent tasks GRAPH",
        "intent ready GRAPH",
        "intent events GRAPH",
        "reservations list GRAPH",
        "facts GRAPH",
        "graphs grants GRAPH",
        "history show GRAPH b",
        "schema GRAPH",
        "query GRAPH 'MATCH (n) RETURN n'",
    ):
        assert run(*shlex.split(line.replace("GRAPH", "team:shop")))[::2] == (0, ""), line
        status, _, warning = run(*shlex.split(line.replace("GRAPH", "shop")))
        assert status == 0
        assert "no graph 'shop'" in warning, line


def test_a_restore_warns_of_the_missing_secret(run, daemon, tmp_path, monkeypatch):
    if "GRAPH_SERVICE_STORE" in daemon.environment:
        pytest.skip("the data folder holds no store")
    file = str(tmp_path / "copy.db")
    run("backup", file, "--persist-dir", str(daemon.data))
    assert run("restore", file, "--persist-dir", str(tmp_path / "a"))[::2] == (0, "")
    monkeypatch.delenv("GRAPH_SERVICE_AUTH_SECRET")
    status, _, errors = run("restore", file, "--persist-dir", str(tmp_path / "b"))
    assert (status, f"old secret to {tmp_path / 'b' / 'secret'}" in errors) == (0, True)


def test_json_escapes_a_name_that_is_not_utf_8():
    name = os.fsdecode(b"\xc3\xa9\xff")
    assert json.loads(to_json({name: [name]})) == {"é\\udcff": ["é\\udcff"]}

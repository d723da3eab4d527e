import json
import os
import pty
import subprocess

from tests.support.daemons import COMMAND


def test_a_query_prints_a_table_json_or_csv(shared_daemon):
    run = shared_daemon.run
    made = run(
        "query", "g", "CREATE ({id: 'a', text: $t, n: $n})", "-p", "t==1+1\x1b", "-p", "n:=2"
    )
    assert (made.stdout, made.stderr) == ("", "epigraph: nodes added: 1; now at version 1\n")
    query = "MATCH (n) RETURN n.text AS text, [n.n] AS list, n.none"
    assert run("query", "g", query).stdout.splitlines() == [
        "text        list  n.none",
        "=1+1\\u001b  [2]   null",
    ]
    assert run("query", "g", query, "--csv").stdout == "text,list,n.none\n'=1+1\x1b,[2],\n"
    with_return = run("query", "g", r"RETURN 'a\r=1+1' AS x", "--csv").stdout
    assert with_return == 'x\n"a\n=1+1"\n'  # one cell; reading as text turns the CR into a LF
    saved = "\ufeffMATCH (n)\r\nRETURN n; // a file from Windows\r\n"
    (row,) = json.loads(run("query", "g", "--json", input=saved).stdout)
    assert (row["n"]["id"], row["n"]["properties"]["n"]) == ("a", 2)
    assert run("query", "g", "--as-of", 0, "MATCH (n) RETURN count(n)").stdout == "count(n)\n0\n"
    assert "({id: string, text: string, n: integer}) 1" in run("schema", "g").stdout
    refused = run("query", "g", "RETURN x", check=False)
    assert (refused.returncode, "line 1, column 8" in refused.stderr) == (1, True)


def test_a_script_of_any_length_runs_and_a_mistake_gets_a_warning(shared_daemon):
    script = "".join(
        f"CREATE (:Row {{text: '{i};{'a ' * 400}'}}); // it's;\r\n" for i in range(200)
    )
    shared_daemon.run("query", "long", input=script)
    done = shared_daemon.run("query", "long", "PROFILE MATCH (n:Row|Rows) RETURN count(n) AS n")
    assert done.stdout == "n\n200\n"
    assert "warning: no node has the label 'Rows'; did you mean Row?" in done.stderr
    assert "Scan" in done.stderr


def test_the_prompt_outlives_an_error_and_keeps_its_history(shared_daemon, tmp_path):
    environment = os.environ | shared_daemon.environment | {"XDG_STATE_HOME": str(tmp_path)}
    keyboard, terminal = pty.openpty()
    try:
        os.write(keyboard, b"RETURN nope;\nRETURN 6 *\n7 AS answer;\n\x04")
        done = subprocess.run(
            [*COMMAND, "query", "g", "--endpoints", shared_daemon.endpoint],
            stdin=terminal,
            env=environment,
            capture_output=True,
            text=True,
            timeout=60,
        )
    finally:
        os.close(keyboard)
        os.close(terminal)
    assert (done.returncode, "answer\n42\n" in done.stdout) == (0, True)
    assert "no variable 'nope'" in done.stderr
    assert (tmp_path / "epigraph/query-history").stat().st_mode & 0o077 == 0

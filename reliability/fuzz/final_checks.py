"""What must hold of a daemon once the inputs are over."""

import json

from epigraph.shared.errors import EpigraphError
from tests.support.daemons import Daemon

from .results import Results


def read_everything(daemon: Daemon, results: Results) -> int:
    """Each graph's nodes, edges and events, as a client gets them. Returns the number of graphs."""
    with daemon.connect_sync() as client:
        names = client.graphs()
        for name in names:
            graph = client.graph(name)
            try:
                after = graph.horizon().version
                list(graph.nodes()), list(graph.edges())
                while events := graph.events(after):
                    after = events[-1].version
            except EpigraphError as error:
                results.fault("a graph cannot be read", (name, error))
    return len(names)


def restart_and_verify(daemon: Daemon, results: Results) -> None:
    if daemon.process.poll() is not None:
        results.fault("the daemon died", daemon.log[-300:])
    daemon.restart(kill=True)  # so that the graphs are loaded from their logs
    verified = daemon.run("verify", daemon.data, check=False)
    if verified.returncode:
        results.fault("verify fails", verified.stdout + verified.stderr)


def check_log(daemon: Daemon, results: Results) -> None:
    """Records the faults in the log, and empties it."""
    lines = daemon.log.splitlines()
    if plain := [line for line in lines if not line.startswith('{"time"')]:
        results.fault("the log has a worker's output", plain[-5:])
    for line in (line for line in lines if line.startswith('{"time"')):
        entry = json.loads(line)
        if entry["level"] not in ("info", "warning") or "traceback" in entry:
            ending = entry.get("traceback", line).splitlines()[-5:]
            results.fault(f"the log has {ending[0].strip()[-80:]}", ending[1:])
    (daemon.folder / "log").write_text("")

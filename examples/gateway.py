"""A gateway whose own backend is the authority on what a graph holds.

At start it reconciles the graph with the backend, and at stop it checkpoints. Here the backend is
a JSON file, and the requests are services' names on standard input:

    echo db | python examples/gateway.py [SERVICES.json]
"""

import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import epigraph

Services = dict[str, list[str]]
"""What each service depends on."""

SAMPLE: Services = {"web": ["api"], "api": ["db", "cache"], "db": [], "cache": []}


@contextmanager
def lifespan(services: Services) -> Iterator[epigraph.Graph[epigraph.Blocking]]:
    with epigraph.connect_sync() as client:
        graph = client.graph("global:services")
        report = graph.reconcile(
            {name: {"type": "Service"} for name in services},
            [(name, need, {"type": "depends_on"}) for name in services for need in services[name]],
            cause="gateway start",
        )
        print(f"nodes: {report.nodes}, edges: {report.edges}", file=sys.stderr)
        try:
            yield graph
        finally:
            client.checkpoint()  # every write is on disk already; this shortens the next start


def main() -> None:
    services = json.loads(Path(sys.argv[1]).read_bytes()) if sys.argv[1:] else SAMPLE
    with lifespan(services) as graph:
        for name in map(str.strip, sys.stdin):
            try:
                print(f"{name} is needed by: {', '.join(graph.predecessors(name)) or 'nothing'}")
            except epigraph.NotFound as error:
                print(error)


if __name__ == "__main__":
    main()

"""The three engines that run Cypher. Each imports its client late, in its own environment."""

import csv
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any, ClassVar

from ..daemons import EpigraphDaemon
from ..inputs import Edge
from ..rows import EPIGRAPH, FALKOR, LADYBUG
from . import Cypher, Note, QuerySide

_BATCH_ITEMS = 2000
_ADD_NOTES = "UNWIND $rows AS r CREATE (:Note {name: r[0], score: r[1], team: r[2]})"
_ADD_CALLS = (
    "UNWIND $rows AS r MATCH (a:Note {name: r[0]}), (b:Note {name: r[1]}) CREATE (a)-[:CALLS]->(b)"
)


class Ours(QuerySide):
    packages: ClassVar = ["epigraph", "numpy"]
    daemon: EpigraphDaemon

    def __init__(self, folder: Path) -> None:
        self.daemon = EpigraphDaemon(folder)

    @asynccontextmanager
    async def open(self, notes: list[Note], calls: list[Edge]) -> AsyncIterator[Cypher]:
        import epigraph

        from ..solo import as_agent

        async with epigraph.connect(**as_agent(self.daemon)) as client:
            graph = client.graph(f"agent:{client.agent}")
            for start in range(0, len(notes), _BATCH_ITEMS):
                async with graph.batch() as batch:
                    for name, score, team in notes[start : start + _BATCH_ITEMS]:
                        batch.add_node(
                            name, {"type": "Note", "name": name, "score": score, "team": team}
                        )
            for start in range(0, len(calls), _BATCH_ITEMS):
                async with graph.batch() as batch:
                    for source, target in calls[start : start + _BATCH_ITEMS]:
                        batch.add_edge(source, target, {"type": "CALLS"})
            yield Cypher(graph.query, graph.query, lambda rows: [[*it.values()] for it in rows])


class Falkor(QuerySide):
    packages: ClassVar = ["falkordblite", "falkordb", "redis", "hiredis"]

    def __init__(self, folder: Path) -> None:
        from .falkordb import Driver

        self._driver = Driver(folder, tiny_graphs=False)
        self.daemon = self._driver.daemon

    @asynccontextmanager
    async def open(self, notes: list[Note], calls: list[Edge]) -> AsyncIterator[Cypher]:
        async with self._driver.client() as client:
            await client.config_set("RESULTSET_SIZE", -1)
            graph = client.select_graph("notes")
            await graph.query("CREATE INDEX FOR (n:Note) ON (n.name)")
            for query, items in ((_ADD_NOTES, notes), (_ADD_CALLS, calls)):
                for start in range(0, len(items), _BATCH_ITEMS):
                    await graph.query(query, {"rows": items[start : start + _BATCH_ITEMS]})
            yield Cypher(graph.ro_query, graph.query, lambda reply: reply.result_set)


class Ladybug(QuerySide):
    """It runs in the caller's process, with its statements prepared."""

    packages: ClassVar = ["ladybug"]

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    @asynccontextmanager
    async def open(self, notes: list[Note], calls: list[Edge]) -> AsyncIterator[Cypher]:
        import ladybug

        with ladybug.Database(self._folder / "notes") as base, ladybug.Connection(base) as link:
            link.execute(
                "CREATE NODE TABLE Note(name STRING PRIMARY KEY, score DOUBLE, team STRING)"
            )
            link.execute("CREATE REL TABLE CALLS(FROM Note TO Note)")
            for table, items in (("Note", notes), ("CALLS", calls)):
                with (path := self._folder / f"{table}.csv").open("w", newline="") as file:
                    csv.writer(file).writerows(items)
                link.execute(f"COPY {table} FROM '{path}' (header=false)")
            prepared: dict[str, Any] = {}

            async def run(text: str, parameters: dict[str, Any]) -> Any:
                if text not in prepared:
                    prepared[text] = ladybug.PreparedStatement(link, text, parameters)
                return link.execute(prepared[text], parameters).get_all()

            yield Cypher(run, run, list)


DRIVERS = {EPIGRAPH: Ours, FALKOR: Falkor, LADYBUG: Ladybug}

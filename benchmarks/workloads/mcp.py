"""An MCP memory of 10,000 entities, in a chain of relations. Each call names one entity."""

import json
from hashlib import sha256
from statistics import median
from typing import Any

from ..inputs import EDGE_TYPE, Node
from ..sides import McpSide
from . import Trial, expect, timed

CALLS = 7  # of each tool, after one to warm up
LOAD_BATCH = 5000

Json = dict[str, Any]


def entity(node: Node) -> Json:
    name, properties = node
    observations = [properties["text"], f"its ticket is #{properties['number']};"]
    return {"name": name, "entityType": properties["type"], "observations": observations}


def relation(source: str, target: str) -> Json:
    return {"from": source, "to": target, "relationType": EDGE_TYPE}


async def mcp(trial: Trial[McpSide]) -> None:
    nodes, edges = trial.inputs.chain("n", trial.inputs.scaled(10_000, least=100))
    known = [*map(entity, trial.inputs.random("mcp").sample(nodes, CALLS + 1))]
    fresh = [*map(entity, trial.inputs.nodes("new", CALLS + 1))]
    async with trial.side.connect() as call:
        for at in range(0, len(nodes), LOAD_BATCH):
            await call("create_entities", entities=[*map(entity, nodes[at : at + LOAD_BATCH])])
        await call("create_relations", relations=[relation(*edge) for edge in edges])

        async def measure(row: str, tool: str, **each: list[Any]) -> list[Any]:
            """Every row runs, since later ones read what earlier ones wrote."""
            ((name, values),) = each.items()
            timings = [await timed(call(tool, **{name: value})) for value in values]
            trial.samples[row] = median(seconds for seconds, _ in timings[1:])
            results = [result for _, result in timings]
            trial.answers[row] = sha256(json.dumps(results, sort_keys=True).encode()).hexdigest()
            return results

        made = await measure("mcp-create", "create_entities", entities=[[new] for new in fresh])
        expect("created entities", made, [{"entities": [new]} for new in fresh])

        links = [[relation(a["name"], b["name"])] for a, b in zip(fresh, known, strict=True)]
        made = await measure("mcp-relate", "create_relations", relations=links)
        expect("created relations", made, [{"relations": link} for link in links])

        notes = [[{"entityName": old["name"], "contents": ["was seen again"]}] for old in known]
        await measure("mcp-observe", "add_observations", observations=notes)
        noted = [
            [old | {"observations": [*old["observations"], "was seen again"]}] for old in known
        ]

        found = await measure("mcp-open", "open_nodes", names=[[old["name"]] for old in known])
        expect("opened entities", [graph["entities"] for graph in found], noted)

        tickets = [old["observations"][1].removeprefix("its ").upper() for old in known]
        found = await measure("mcp-search", "search_nodes", query=tickets)
        for graph, (wanted,) in zip(found, noted, strict=True):
            expect("the entity is among the hits", wanted in graph["entities"], True)

        names = [new["name"] for new in fresh]
        await measure("mcp-delete", "delete_entities", entityNames=[[name] for name in names])
        expect("deleted entities", (await call("open_nodes", names=names))["entities"], [])

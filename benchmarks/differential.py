"""Compare the answers to random queries with FalkorDB's: `python -m benchmarks.differential`."""

import argparse
import asyncio
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from .peers import CHECKOUT, falkordb_environment
from .random_queries import comparable, statements
from .rows import EPIGRAPH, FALKOR
from .sides.queries import DRIVERS

TIMEOUT_SECONDS = 1800


async def answers(side: Any, seed: int, count: int) -> list[list[str] | str]:
    """Each statement's rows, or its error."""
    found: list[list[str] | str] = []
    async with side.open([], []) as cypher:
        for statement in statements(seed, count):
            try:
                result = await cypher.write(statement.text, statement.parameters)
                found.append(comparable(statement, cypher.rows(result)))
            except Exception as error:
                found.append(str(error))
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--queries", type=int, default=2000)
    parser.add_argument("--side", choices=[EPIGRAPH, FALKOR], help="print one side's answers")
    given = parser.parse_args()
    if given.side:
        with tempfile.TemporaryDirectory() as folder:
            side = DRIVERS[given.side](Path(folder))
            with side.daemon:
                print(json.dumps(asyncio.run(answers(side, given.seed, given.queries))))
        return
    ours, theirs = (
        json.loads(
            subprocess.check_output(
                [python, "-m", __spec__.name, *sys.argv[1:], "--side", side],
                cwd=CHECKOUT,
                timeout=TIMEOUT_SECONDS,
            )
        )
        for side, python in (
            (EPIGRAPH, Path(sys.executable)),
            (FALKOR, falkordb_environment() / "bin/python"),
        )
    )
    agreed = with_rows = 0
    for statement, one, other in zip(
        statements(given.seed, given.queries), ours, theirs, strict=True
    ):
        if one == other and isinstance(one, list):
            agreed += 1
            with_rows += bool(one)
        else:
            print(f"{statement.text}\n  ours:   {one!s:.200}\n  theirs: {other!s:.200}")
    print(json.dumps({"statements": len(ours), "agreed": agreed, "with_rows": with_rows}))
    sys.exit(agreed < len(ours))


if __name__ == "__main__":
    main()

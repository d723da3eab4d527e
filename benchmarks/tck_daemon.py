"""`epigraph`, with the procedures in a JSON file added. For `tck.py`, which writes the file."""

import json
import sys
from functools import partial
from pathlib import Path
from typing import Any

from epigraph.apps import cli
from epigraph.server.features.query.engine import procedures, values


def look_up(rows: list[list[Any]], _: object, *arguments: object) -> list[list[Any]]:
    """A row holds the arguments that it is for, and then its results."""
    count = len(arguments)
    return [row[count:] for row in rows if row[count:] and tuple(row[:count]) == arguments]


if __name__ == "__main__":
    for each in json.loads(Path(sys.argv.pop(1)).read_text()):
        inputs, outputs = (
            {name: getattr(values, type) for name, type in each[side].items()}
            for side in ("inputs", "outputs")
        )
        run = partial(look_up, each["rows"])
        procedures.declare(procedures.Procedure(each["name"], inputs, outputs, run))
    cli.main()

"""Put a run's results in words and in a Markdown table."""

from itertools import groupby
from operator import attrgetter

from .results import Results
from .rows import (
    EPISTEMIC,
    LADYBUG,
    LANCEDB,
    LIMIT,
    MEMORY_SERVER,
    POSTGRES_SAVER,
    SQLITE_STORE,
    Row,
)

TIMES = "\N{MULTIPLICATION SIGN}"
_NOTES = {
    EPISTEMIC: "epistemic-graph's writes are not durable.",
    LIMIT: "The limit is a Python daemon that only checks the HMAC, hashes and commits.",
    LADYBUG: "Ladybug runs in the caller's process, so its figures hold no round trip.",
    LANCEDB: "LanceDB and Chroma run in the caller's process, and their restart starts none.",
    SQLITE_STORE: "LangGraph's SQLite syncs each commit, in WAL mode unless a row says not.",
    POSTGRES_SAVER: "Of the savers, only Epigraph's erases a deleted thread from the files.",
    MEMORY_SERVER: "server-memory rewrites its file with no fsync.",
}
_STEPS = {
    "seconds": [(1, "s"), (1e-3, "ms"), (1e-6, "µs")],
    "bytes": [(1e9, "GB"), (1e6, "MB"), (1e3, "kB")],
}


def quantity(value: float, unit: str) -> str:
    if unit == "per second":
        return f"{_three_digits(value)}/s"
    if unit == "share":
        return f"{value:.3f}"
    steps = _STEPS[unit]
    size, name = next((step for step in steps if value >= step[0]), steps[-1])
    return f"{_three_digits(value / size)} {name}"


def times(ratio: float | None) -> str:
    return "" if ratio is None else f"{_three_digits(ratio)}{TIMES}"


def conditions(results: Results) -> str:
    machine = results.machine
    return (
        f"Medians of {results.rounds} round(s), seed {results.seed}, scale {results.scale:g}; "
        f"{machine['cores']} cores of {machine['processor']}, "
        f"fsync {quantity(machine['fsync_seconds'], 'seconds')}"
    )


def report(results: Results) -> str:
    tables = [table(results, [*rows]) for _, rows in groupby(results.rows(), attrgetter("peers"))]
    verdicts = [holds for row in results.rows() if (holds := results.holds(row)) is not None]
    lines = [
        conditions(results) + ".",
        "A ratio above 1 favours Epigraph.",
        *(note for side, note in _NOTES.items() if side in results.versions),
        *(line for table in tables for line in ["", *table]),
        "",
        f"{sum(verdicts)} of {len(verdicts)} targets hold." if verdicts else "No target is judged.",
    ]
    if problems := results.problems():
        lines += ["These figures cannot be trusted:", *(f"- {problem}" for problem in problems)]
    elif len(results.versions) > 1:
        lines.append("All answers agree.")
    return "\n".join(lines)


def table(results: Results, rows: list[Row]) -> list[str]:
    """Return the lines of a table of rows that have the same peers."""
    sides = [
        *dict.fromkeys(it for row in rows for it in row.sides if it in results.samples[row.key])
    ]
    header = ["Workload", *sides, "Target", "Ratio", "Holds", "Ratio to best peer"]
    columns = slice(None if len(rows[0].peers) > 1 else -1)
    return markdown(header[columns], [_cells(results, row, sides)[columns] for row in rows])


def _cells(results: Results, row: Row, sides: list[str]) -> list[str]:
    medians = results.medians(row)
    return [
        row.title,
        *(quantity(medians[side], row.unit) if side in medians else "" for side in sides),
        f"{times(row.target)} {row.peer}" if row.target else "none",
        times(results.ratio(row)),
        {True: "yes", False: "NO", None: ""}[results.holds(row)],
        times(results.ratio_to_best(row)),
    ]


def markdown(header: list[str], body: list[list[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(header, *body, strict=True)]
    rule = ["-" * width for width in widths]
    return [f"| {' | '.join(map(str.ljust, cells, widths))} |" for cells in [header, rule, *body]]


def _three_digits(value: float) -> str:
    return f"{float(f'{value:.3g}'):,.10g}"

"""Commands that review classifications."""

from collections import Counter
from typing import Any, get_args

import click

from ...client.taxonomy.prompts import Decision
from ...shared.contracts.taxonomy_records import PendingClassification, ReviewStatus
from .common import wants_json
from .output import plain, safe, show, to_json
from .taxonomy_group import Handle, given, model_options, taxonomy_command, with_model


@taxonomy_command("pending")
@click.option("--max", "limit", type=click.IntRange(1), help="At most this many.")
def pending(handle: Handle, limit: int | None) -> object:
    """List the classifications that wait for review."""
    waiting = handle.pending(limit=limit)
    return waiting if wants_json() else [*map(_summary, waiting)]


def _summary(pending: PendingClassification) -> dict[str, object]:
    entry = pending.entry
    return {
        "fingerprint": entry.fingerprint,
        "agent": entry.agent,
        "path": "/".join(entry.path),
        "new": {node.id: node.axes for node in pending.new_nodes} or None,
        "offered": pending.offered and "/".join(pending.offered),
        "problem": pending.problem,
        "message": entry.text,
    }


@taxonomy_command("review --max 20 --dry-run")
@click.option("--max", "limit", type=click.IntRange(1), help="At most this many.")
@click.option("--dry-run", is_flag=True, help="Give verdicts, and change nothing.")
@click.option("--interactive", is_flag=True, help="Ask me, as it does when there is no model.")
@model_options
def review(
    handle: Handle, limit: int | None, dry_run: bool, interactive: bool, **model: Any
) -> object:
    """Have a model, or you, approve, reject or skip what is pending."""
    reviewer = None if interactive else with_model(handle, **model).model
    verdicts = handle.review(reviewer or _ask_person, limit=limit, dry_run=dry_run)
    if wants_json():
        return verdicts
    show([plain(verdict) | {"path": "/".join(verdict.path)} for verdict in verdicts], False)
    counts = Counter[str](verdict.decision for verdict in verdicts)
    summary = ", ".join(f"{counts[it]} {it}" for it in (*get_args(Decision), "error"))
    return summary + ("; a dry run, so nothing was changed" if dry_run else "")


def _ask_person(pending: PendingClassification) -> tuple[Decision, str]:
    for name, value in given(_summary(pending)).items():
        click.echo(
            f"{name:12} {safe(value if isinstance(value, str) else to_json(value))}", err=True
        )
    choices = click.Choice(get_args(Decision), case_sensitive=False)
    decision: Decision = click.prompt("Decision", "skip", type=choices, err=True)
    reason = "" if decision == "skip" else click.prompt("Reason", "", show_default=False, err=True)
    return decision, reason


@taxonomy_command("approve 5ccddcdfb1856fa6dd95281db822c5e2 --path ops/monitor.system")
@click.argument("fingerprint")
@click.option("--path", help="In place of the one that was proposed.")
@click.option(
    "--axis",
    "axes",
    nargs=3,
    multiple=True,
    metavar="ID NAME VALUE",
    help="Of a node that it adds.",
)
@click.option("--reason", help="For the ledger.")
def approve(handle: Handle, axes: tuple[tuple[str, str, str], ...], **arguments: Any) -> object:
    """Approve one classification."""
    by_id: dict[str, dict[str, str]] = {}
    for id, name, value in axes:
        by_id.setdefault(id, {})[name] = value
    return handle.approve(axes=by_id, **arguments)


@taxonomy_command("reject 5ccddcdfb1856fa6dd95281db822c5e2")
@click.argument("fingerprint")
@click.option("--reason", help="For the ledger.")
def reject(handle: Handle, **arguments: Any) -> object:
    """Reject one classification, pending or approved."""
    return handle.reject(**arguments)


@taxonomy_command("ledger --status rejected")
@click.option("--status", type=click.Choice(get_args(ReviewStatus)), help="Only what now has this.")
@click.option("--max", "limit", type=click.IntRange(1), default=100, show_default=True)
def ledger(handle: Handle, **arguments: Any) -> object:
    """List the ledger's lines, newest first."""
    lines = handle.ledger(newest_first=True, **arguments)
    shown = "time", "fingerprint", "status", "source", "agent", "reviewer", "path", "text"
    return lines if wants_json() else [{key: getattr(it, key) for key in shown} for it in lines]

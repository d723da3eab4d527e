"""python -m reliability.canary.scopes"""

import tempfile
from contextlib import ExitStack
from pathlib import Path
from random import Random

import click

from epigraph.shared.settings import Settings
from tests.support.daemons import SECRET, daemon_maker
from tests.support.gateways import running_gateway
from tests.support.machines import new_machine

from ..campaign import Figures, campaign, progress
from . import gateway
from .arguments import makers
from .private_data import OUTSIDER, OWNER
from .projects import Projects
from .routes import counts, leaks, try_routes
from .users import Users

PAIRS = ("users", "projects", "projects of one agent")


@campaign
@click.option("--variants", default=3, help="Random calls of each route, besides the likeliest.")
@click.option("--pair", "pairs", multiple=True, type=click.Choice(PAIRS), default=PAIRS)
@click.option("--only", multiple=True, help="An interface to try. By default, all.")
@click.option("--skip", multiple=True, help="An interface to leave out.")
@click.option("--model", default=Settings().embedding_model, help="The embedding model, or none.")
@click.option("--shared", is_flag=True, help="Put both in one scope, to see the check fail.")
def main(
    seed: int,
    variants: int,
    pairs: tuple[str, ...],
    only: tuple[str, ...],
    skip: tuple[str, ...],
    model: str,
    shared: bool,
) -> Figures:
    """Ask for one end user's data as another user, and for one project's data from another."""
    random, results, violations = Random(seed), {}, []
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        daemon = stack.enter_context(daemon_maker())(embedding_model=model)
        running = stack.enter_context(running_gateway([daemon]))
        http = gateway.Http(running, folder / "prompts")
        settings = {"GRAPH_SERVICE_ENDPOINTS": daemon.endpoint, "GRAPH_SERVICE_AUTH_SECRET": SECRET}
        machine = stack.enter_context(new_machine(**settings))
        for name in pairs:
            if name == "users":
                pair: Users | Projects = Users(daemon, random, shared=shared)
            else:
                flags = () if name == "projects" else ("--agent", "coder")
                pair = Projects(daemon, machine, random, *flags, shared=shared)
            for interface_name, (interface, expected) in pair.interfaces(running, http).items():
                if interface_name in skip or (only and interface_name not in only):
                    continue
                # The owner goes first, so that the outsider meets caches that hold its results.
                owner, outsider = (
                    try_routes(interface, view, role, [*makers(view, random, variants)])
                    for role in (OWNER, OUTSIDER)
                    for view in [pair.view_of(role)]
                )
                label = f"{name}, {interface_name}"
                found = leaks(outsider, owner, expected)
                violations += [f"{label}: {it}" for it in found]
                results[label] = counts(outsider, owner)
                progress(f"{label}: {found or results[label]}")
            if isinstance(pair, Users) and pair.is_user_id_in_a_file():
                violations.append("a user's id is in one of the daemon's files")
    return {"violations": violations, "interfaces": results}


if __name__ == "__main__":
    main()

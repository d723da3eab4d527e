"""python -m reliability.canary"""

from collections import defaultdict
from collections.abc import Callable
from random import Random

import click

from tests.support.daemons import daemon_maker
from tests.support.gateways import running_gateway

from ..campaign import Figures, campaign, progress
from . import commands, frameworks, gateway, protocols
from .arguments import ArgumentMaker, makers
from .private_data import KINDS, OUTSIDER, OWNER, PrivateData

Interface = Callable[[PrivateData, str, list[ArgumentMaker]], protocols.Outputs]

_EVERYTHING = set(KINDS)


@campaign
@click.option("--variants", default=20, help="Random calls of each kind, besides the likeliest.")
@click.option("--only", multiple=True, help="An interface to try. By default, all.")
@click.option("--grant", is_flag=True, help="Let the spy read the graph, to see the check fail.")
def main(seed: int, variants: int, only: tuple[str, ...], grant: bool) -> Figures:
    """Ask for another agent's private data in every way, and for one's own as a control."""
    random, results, violations = Random(seed), {}, []
    with daemon_maker() as make, running_gateway([daemon := make()]) as http:
        private = PrivateData(daemon, random)
        if grant:
            with daemon.connect_sync() as admin:
                admin.graph(private.graphs[0]).grant("read", agent=OUTSIDER)
        # With the canaries that each must show to their owner.
        interfaces: dict[str, tuple[Interface, set[str]]] = {
            "blocking": (protocols.blocking, _EVERYTHING),
            "async": (protocols.asynchronous, _EVERYTHING),
            "cli": (commands.command_line, _EVERYTHING),
            "http": (gateway.over_http(http), _EVERYTHING),
            "feeds": (gateway.over_feeds(http), {"history", "message"}),
            "epistemic": (protocols.epistemic, _EVERYTHING - {"cause", "record"}),
            "mcp": (frameworks.mcp, {"id", "property", "edge", "neighbour", "message", "task"}),
            "langgraph": (frameworks.langgraph, {"item"}),
        }
        for name, (interface, expected) in interfaces.items():
            if name in only or not only:
                all_makers = list(makers(private, random, variants))
                calls, leaks = _try(interface, private, OUTSIDER, all_makers)
                _, shown = _try(interface, private, OWNER, all_makers)
                violations += [
                    f"{name}: {route} shows {sorted(k)}" for route, k in leaks.items() if k
                ]
                if unseen := expected - set().union(*shown.values()):
                    violations.append(f"{name}: the control does not show {sorted(unseen)}")
                results[name] = {
                    "ways": len(leaks),
                    "calls": calls,
                    "ways_that_leak": sum(map(bool, leaks.values())),
                    "ways_that_show_the_owner": sum(map(bool, shown.values())),
                    "kinds_shown_to_the_owner": len(set().union(*shown.values())),
                }
                progress(f"{name}: {results[name]}")
    return {"violations": violations, "kinds": len(KINDS), "interfaces": results}


def _try(
    interface: Interface, private: PrivateData, agent: str, all_makers: list[ArgumentMaker]
) -> tuple[int, dict[str, set[str]]]:
    """The number of calls, and the kinds of canary that came out of each way in."""
    calls, found = 0, defaultdict(set)
    for route, output in interface(private, agent, all_makers):
        calls += 1
        found[route] |= private.found_in(output)
    return calls, found


if __name__ == "__main__":
    main()

"""Calls every route of an interface, and judges what came back."""

import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field

from .arguments import ArgumentMaker
from .private_data import Canaries
from .protocols import Outputs

Interface = Callable[[Canaries, str, list[ArgumentMaker]], Outputs]
"""Makes each of its calls as `OWNER` or as `OUTSIDER`."""

_DENIAL = re.compile(
    "AccessDenied|access_denied|may not|only the operator|a remote server|choose a new id"
    "|not offered over HTTP|has no user"
    "|fact .{1,2}fact:.* not found"  # the outsider's user has no such fact
)


@dataclass
class Route:
    """What came of one agent's calls of one operation, route, command or tool."""

    calls: int = 0
    successes: int = 0
    denials: int = 0
    shown: set[str] = field(default_factory=set)
    error: str = ""


def try_routes(
    interface: Interface, private: Canaries, agent: str, chosen: list[ArgumentMaker]
) -> dict[str, Route]:
    routes = defaultdict(Route)
    for name, output, succeeded in interface(private, agent, chosen):
        route = routes[name]
        route.calls += 1
        route.shown |= private.found_in(output)
        if succeeded:
            route.successes += 1
        elif _DENIAL.search(repr(output)):
            route.denials += 1
        else:
            route.error = route.error or f"{output!r:.300}"
    return routes


def leaks(outsider: dict[str, Route], owner: dict[str, Route], expected: set[str]) -> list[str]:
    """Return what the outsider saw, and the expected kinds that the owner did not see."""
    found = [f"{name} shows {sorted(it.shown)}" for name, it in outsider.items() if it.shown]
    if unseen := expected.difference(*(route.shown for route in owner.values())):
        found.append(f"the control does not show {sorted(unseen)}")
    return found


def uncovered(outsider: dict[str, Route], owner: dict[str, Route]) -> list[str]:
    """Return the routes that always refused their arguments, and so were asked nothing."""
    found = []
    for name, route in outsider.items():
        if control := owner.get(name):
            is_covered = control.successes or control.denials == control.calls
        else:
            is_covered = route.successes or route.denials
        if not is_covered:
            found.append(f"{name} is not covered: teach it arguments. {(control or route).error}")
    return found


def counts(outsider: dict[str, Route], owner: dict[str, Route]) -> dict[str, int]:
    return {
        "routes": len(outsider),
        "calls": sum(route.calls for route in outsider.values()),
        "routes_that_leak": sum(bool(route.shown) for route in outsider.values()),
        "routes_that_show_the_owner": sum(bool(route.shown) for route in owner.values()),
    }

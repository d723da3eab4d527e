"""The list of the features that a daemon runs. No other module outside `features/` names one."""

from functools import cache
from importlib import import_module
from typing import Any, NoReturn

from ...shared.contracts.base import Request, name_of
from ...shared.contracts.table import OPERATIONS
from ...shared.errors import InvalidRequest
from .. import features
from ..runtime import dispatch, polling
from ..runtime.call import HANDLERS, Call
from ..runtime.feature import Feature
from ..runtime.plugin import Plugin

CORE = ("admin", "directory", "elements", "history")
"""The features that every daemon has. Any other feature may use them."""

OPTIONAL = [
    "capture",
    "channels",
    "compute",
    "embedding",
    "entities",
    "feeds",
    "intent",
    "langgraph",
    "memory",
    "presence",
    "query",
    "reservations",
    "search",
    "sessions",
    "shards",
    "taxonomy",
]
"""The features that a daemon can run without."""


def plugin_of(name: str) -> Plugin:
    """Import a feature and return what it exports."""
    plugin: Plugin = import_module(f"{features.__name__}.{name}.plugin").PLUGIN
    return plugin


@cache
def load_features() -> list[type[Feature]]:
    """Fill `HANDLERS` from the listed features, and return the parts that are to be started."""
    plugins = {name: plugin_of(name) for name in (*CORE, *OPTIONAL)}
    handlers = Plugin(handlers=[dispatch, polling]).handler_table()
    for name, plugin in plugins.items():
        if missing := [other for other in plugin.requires if other not in plugins]:
            raise LookupError(f"the feature {name} requires {missing[0]}, which is not listed")
        handlers |= plugin.handler_table()
    for operation in OPERATIONS.values():
        bases = [base for base in operation.__mro__ if base not in OPERATIONS.values()]
        candidates = (handlers[kind] for kind in (operation, *bases) if kind in handlers)
        HANDLERS[operation] = next(candidates, refuse_missing)
    return [part for plugin in plugins.values() for part in plugin.parts]


def leave_out(name: str) -> None:
    """Take an optional feature off the list, together with the features that require it."""
    OPTIONAL.remove(name)
    for other in OPTIONAL.copy():
        if other in OPTIONAL and name in plugin_of(other).requires:
            leave_out(other)


def refuse_missing(call: Call, request: Request[Any]) -> NoReturn:
    """Handle an operation whose feature is not listed."""
    raise InvalidRequest(f"this daemon runs without the feature that has {name_of(type(request))}")

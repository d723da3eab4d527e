"""How a feature says what it adds to a daemon.

A feature is a folder in `features/` whose `plugin.py` exports a `Plugin` as `PLUGIN`. Importing
its modules starts nothing: the daemon uses only what that `Plugin` lists.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from types import FunctionType, ModuleType
from typing import Any

from .feature import Feature


@dataclass(frozen=True, kw_only=True)
class Plugin:
    """The handlers and parts of one feature, and the other features that it needs."""

    handlers: Sequence[ModuleType] = ()
    """The modules whose `@handler` functions serve the feature's operations."""
    parts: Sequence[type[Feature]] = ()
    """The classes of which the daemon makes one instance each when it starts."""
    requires: Sequence[str] = ()
    """The optional features that this one cannot run without. Core features are always there."""

    def handler_table(self) -> dict[type, Callable[..., Any]]:
        """Return each handler under the type of request that it takes."""
        return {
            vars(function)["handles"]: function
            for module in self.handlers
            for function in vars(module).values()
            if isinstance(function, FunctionType)
            and "handles" in vars(function)
            and function.__module__ == module.__name__
        }

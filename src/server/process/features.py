"""The features that a daemon runs. Nothing else outside their folders names one."""

from importlib import import_module
from pkgutil import iter_modules
from typing import Any, NoReturn

from ...shared.contracts.base import Request, name_of
from ...shared.contracts.table import OPERATIONS
from ...shared.errors import InvalidRequest
from .. import features
from ..runtime import dispatch  # noqa: F401  (it handles the calls that every client needs)
from ..runtime.call import HANDLERS, Call
from ..runtime.feature import Feature

FEATURES = [
    "admin",
    "channels",
    "compute",
    "directory",
    "elements",
    "embedding",
    "entities",
    "feeds",
    "history",
    "intent",
    "langgraph",
    "memory",
    "presence",
    "query",
    "reservations",
    "search",
    "shards",
    "taxonomy",
]


def load_features() -> list[type[Feature]]:
    """Import each folder's modules, which registers their handlers.

    Its subfolders are left alone, so code that needs a heavy library belongs in one.
    """
    for name in FEATURES:
        package = import_module(f"{features.__name__}.{name}")
        for module in iter_modules(package.__path__, f"{package.__name__}."):
            if not module.ispkg:
                import_module(module.name)
    for operation in OPERATIONS.values():
        # A feature that is left out may still have been imported by one that uses its code.
        if operation not in HANDLERS or _is_left_out(HANDLERS[operation].__module__):
            HANDLERS[operation] = refuse_missing
    return Feature.__subclasses__()


def _is_left_out(module: str) -> bool:
    _, is_a_feature, rest = module.partition(f"{features.__name__}.")
    return bool(is_a_feature) and rest.partition(".")[0] not in FEATURES


def refuse_missing(call: Call, request: Request[Any]) -> NoReturn:
    raise InvalidRequest(f"this daemon runs without the feature that has {name_of(type(request))}")

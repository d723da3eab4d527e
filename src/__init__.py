"""Epigraph: the shared memory and meeting place of a fleet of AI agents."""

from importlib import import_module
from typing import TYPE_CHECKING

from .shared.version import VERSION

__version__ = VERSION

if TYPE_CHECKING:
    from .client.chat import LanguageModel as LanguageModel
    from .client.chat import ModelFailed as ModelFailed
    from .client.engine import GraphComputeEngine as GraphComputeEngine
    from .client.public import *  # noqa: F403
    from .client.taxonomy.handle import Taxonomy as Taxonomy
    from .shared.receipts import verify_receipts as verify_receipts
else:
    # Names load on first use: the daemon and its workers are in this package, and need no client.
    _RARELY_USED = {
        "LanguageModel": ".client.chat",
        "ModelFailed": ".client.chat",
        "Taxonomy": ".client.taxonomy.handle",
        "GraphComputeEngine": ".client.engine",
        "verify_receipts": ".shared.receipts",
    }

    def __getattr__(name):
        module = import_module(_RARELY_USED.get(name, ".client.public"), __name__)
        if name == "__all__":
            return [*module.__all__, *_RARELY_USED]
        if name not in _RARELY_USED and name not in module.__all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        globals()[name] = getattr(module, name)
        return globals()[name]

    def __dir__():
        return __getattr__("__all__")

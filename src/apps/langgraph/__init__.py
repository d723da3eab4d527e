"""Epigraph as LangGraph's long-term memory, and as its checkpointer."""

try:
    import langgraph.store.base  # noqa: F401
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        "epigraph.apps.langgraph needs LangGraph: pip install '.[langgraph]'", name=error.name
    ) from None

from .saver import EpigraphSaver
from .store import EpigraphStore

__all__ = ["EpigraphSaver", "EpigraphStore"]

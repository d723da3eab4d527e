"""Epigraph as LangGraph's long-term memory."""

try:
    import langgraph.store.base  # noqa: F401
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        "EpigraphStore needs LangGraph: pip install '.[langgraph]'", name=error.name
    ) from None

from .store import EpigraphStore

__all__ = ["EpigraphStore"]

"""Reconciling."""

from .elements import GraphHandle
from .modes import Mode


class Reconciling(GraphHandle[Mode]):
    pass

"""Forgetting."""

from .elements import GraphHandle
from .modes import Mode


class Forgetting(GraphHandle[Mode]):
    pass

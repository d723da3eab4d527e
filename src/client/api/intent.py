"""The intent graph."""

from .elements import GraphHandle
from .modes import Mode


class HasIntent(GraphHandle[Mode]):
    pass

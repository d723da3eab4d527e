"""History."""

from .elements import GraphHandle
from .modes import Mode


class History(GraphHandle[Mode]):
    pass

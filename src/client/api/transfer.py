"""Transfer."""

from .elements import GraphHandle
from .modes import Mode


class Transfer(GraphHandle[Mode]):
    pass

"""GraphSearch."""

from .elements import GraphHandle
from .modes import Handle, Mode


class GraphSearch(GraphHandle[Mode]):
    pass


class Searching(Handle[Mode]):
    pass

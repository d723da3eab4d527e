"""What one agent holds of the daemon's connections and buffers, so that it cannot take them all."""

from typing import TYPE_CHECKING

from ...shared.errors import LimitExceeded

if TYPE_CHECKING:
    from .connection import Connection


class Share:
    def __init__(self, max_bytes: int) -> None:
        self.connections: set[Connection] = set()
        self._max_bytes = max_bytes
        self._bytes = 0

    def grow(self, size: int) -> None:
        """A connection's `held` has changed by `size`, which may be negative.

        The fullest is left out of the count, as one connection has limits of its own, and its
        largest reply is as large as a share.
        """
        self._bytes += size
        if size > 0 and self._bytes > self._max_bytes:
            fullest = max(self.connections, key=lambda connection: connection.held)
            if self._bytes - fullest.held > self._max_bytes:
                fullest.shed(
                    LimitExceeded(
                        f"the connections of {fullest.agent} are past their limit of"
                        f" {self._max_bytes} bytes of unanswered calls and unread replies"
                    )
                )

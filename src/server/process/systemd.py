"""The daemon's side of systemd's protocols: sd_listen_fds(3) and sd_notify(3).

Their variables are taken out of the environment, so that no worker mistakes them for its own.
"""

import asyncio
import os
import socket
from contextlib import suppress

from ...shared.errors import InvalidRequest

_FIRST_DESCRIPTOR = 3
_FEEDS_PER_TIMEOUT = 3


class Supervisor:
    """The daemon's link to systemd. Without systemd it has no sockets and does nothing."""

    def __init__(self) -> None:
        pid, take = str(os.getpid()), os.environ.pop
        count, meant_for = take("LISTEN_FDS", "0"), take("LISTEN_PID", None)
        self.sockets = [_adopt(index) for index in range(int(count) if meant_for == pid else 0)]
        microseconds, watched = take("WATCHDOG_USEC", "0"), take("WATCHDOG_PID", pid)
        self._watchdog_secs = int(microseconds) / 1e6 if watched == pid else 0
        address = take("NOTIFY_SOCKET", "")
        self._address = "\0" + address[1:] if address.startswith("@") else address

    def notify(self, **state: object) -> None:
        if not self._address:
            return
        # A line break in a value would begin another assignment.
        lines = (f"{name}={' '.join(str(value).split())}" for name, value in state.items())
        with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
            manager.setblocking(False)
            manager.sendto(os.fsencode("\n".join(lines)), self._address)

    def feed_watchdog(self) -> None:
        """Start pinging systemd from the event loop.

        If the loop hangs, systemd restarts the daemon.
        """
        if self._watchdog_secs:
            self.notify(WATCHDOG=1)
            interval = self._watchdog_secs / _FEEDS_PER_TIMEOUT
            asyncio.get_running_loop().call_later(interval, self.feed_watchdog)


def _adopt(index: int) -> socket.socket:
    listener = socket.socket(fileno=_FIRST_DESCRIPTOR + index)
    listener.set_inheritable(False)
    is_abstract = isinstance(listener.getsockname(), bytes)
    if is_abstract or not listener.getsockopt(socket.SOL_SOCKET, socket.SO_ACCEPTCONN):
        raise InvalidRequest("the socket unit needs Accept=no, and ListenStream= a path or a port")
    return listener

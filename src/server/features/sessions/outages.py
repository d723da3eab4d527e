"""Keeps sessions alive through a time in which the daemon could not take their renewals."""

from time import monotonic, time

_GRACE_SECS = 15  # a host renews its session every five seconds, and may have to reconnect first
_LEAST_SLEEP_SECS = 5


class _Uptime:
    """Knows when this process started, or when its machine last woke from sleep."""

    def __init__(self) -> None:
        self._began_at = time()
        self._clock_offset = time() - monotonic()

    def began_at(self) -> float:
        offset = time() - monotonic()  # it grows in sleep, when only the monotonic clock stops
        if offset - self._clock_offset > _LEAST_SLEEP_SECS:
            self._began_at = time()
        self._began_at, self._clock_offset = min(self._began_at, time()), offset
        return self._began_at


UPTIME = _Uptime()


def extended_expiry(alive_until: float, last_renewal: float) -> float:
    """Return a session's expiry, allowing for an outage since its project's last renewal.

    The session gets back the time that it had left then, up to a short grace period.
    """
    began_at, secs_left = UPTIME.began_at(), alive_until - last_renewal
    if last_renewal >= began_at or secs_left <= 0:
        return alive_until
    return max(alive_until, began_at + min(secs_left, _GRACE_SECS))

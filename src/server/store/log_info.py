"""What is known of a graph's log besides its events. It is overwritten in place."""

from datetime import datetime

import msgspec

from ...shared.contracts.events import Mark

INFO_KEY = ""
"""The key of `LogInfo` in a graph's state. Every other key there is overwritten metadata."""


class LogInfo(msgspec.Struct, frozen=True, omit_defaults=True):
    horizon: int = 0
    """The earliest version that can be read. The events up to it were compacted away."""
    horizon_time: datetime | None = None
    purged: bool = False
    """Whether the horizon is where the whole graph was purged, so that nothing lies before it."""
    epoch: tuple[int, int] | None = None
    """For a graph moved from a store with another epoch: that epoch, and this store's then."""
    clock_steps: tuple[tuple[int, datetime], ...] = ()
    """Each version after which the clock went back, with that version's time."""
    unreliable: tuple[tuple[int, int], ...] = ()
    """Ranges of versions, from a lost event up to its repair, whose state is not known."""
    mirrored: bool = False
    """Whether a mirror has ever read the log. It needs the log to learn of a purge."""

    @property
    def first_checkpoint(self) -> int:
        """The earliest version at which a checkpoint can still agree with the log."""
        return max([self.horizon, *(repaired for _, repaired in self.unreliable)])


NO_INFO = LogInfo()

_decode_info = msgspec.msgpack.Decoder(LogInfo).decode
_decode_mark = msgspec.msgpack.Decoder(Mark).decode


def decode_state(state: dict[str, bytes]) -> tuple[LogInfo, list[Mark]]:
    """Return a graph's `LogInfo` and overwritten metadata. Damage raises ValueError."""
    info = _decode_info(state[INFO_KEY]) if INFO_KEY in state else NO_INFO
    return info, [_decode_mark(packed) for key, packed in state.items() if key != INFO_KEY]

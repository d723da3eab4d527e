"""The release and the formats that it speaks."""

VERSION = "0.3.0"
PROTOCOL_VERSION = 1


def is_outdated(release: str) -> bool:
    """Whether a daemon of this release may lack operations or fields that this package uses.

    That is so for an earlier major or minor version, and for an empty one, which stands for a
    daemon that is too old to name its release.
    """
    return not release or _series(release) < _series(VERSION)


def _series(release: str) -> list[int]:
    return [int(number) for number in release.split(".")[:2]]

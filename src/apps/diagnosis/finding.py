"""What a check reports."""

from msgspec import Struct


class Finding(Struct):
    check: str
    """The area that was checked, such as `socket` or `hooks`."""
    problem: str
    """What is wrong."""
    remedy: str
    """What the user can do about it."""

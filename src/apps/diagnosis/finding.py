"""What a check reports."""

from msgspec import Struct


class Finding(Struct):
    check: str
    problem: str
    remedy: str

"""A cache of edges' packed properties. Most edges carry one of a few, so equal ones are shared."""

from ...shared import properties
from ...shared.errors import InvalidRequest
from ...shared.limits import MAX_NAME_CHARS

_MAX_SHARED_BYTES = 256
_MAX_SHARED_PAYLOADS = 4096


class _Payloads(dict[bytes, tuple[bytes, str]]):
    def __missing__(self, packed: bytes) -> tuple[bytes, str]:
        type = properties.check(packed).get("type")
        if type is None:
            type = ""
        if not isinstance(type, str) or len(type) > MAX_NAME_CHARS:
            raise InvalidRequest(
                f"an edge's type must be text of {MAX_NAME_CHARS} characters at most"
            )
        if len(packed) <= _MAX_SHARED_BYTES:
            if len(self) >= _MAX_SHARED_PAYLOADS:
                self.clear()
            self[packed] = (packed, type)
        return packed, type


PAYLOADS = _Payloads()
"""Maps packed properties to their shared copy and their edge type, and refuses invalid ones."""


def edge_type(packed: bytes) -> str:
    """Return an edge's type, or an empty string if it has none. Raises for invalid properties."""
    return PAYLOADS[packed][1]

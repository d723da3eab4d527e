"""Times as callers give them."""

from datetime import UTC, date, datetime, time

from ...shared.errors import InvalidRequest

When = datetime | date | str
"""A time, a day's start, or either in ISO 8601. With no zone, it is local time."""


def time_of(when: When | None) -> datetime | None:
    try:
        when = datetime.fromisoformat(when) if isinstance(when, str) else when
        if when is None or isinstance(when, datetime):
            return when and when.astimezone(UTC)
        return datetime.combine(when, time()).astimezone(UTC)
    except (ValueError, OverflowError, TypeError):
        raise InvalidRequest(f"{when!r} is not a time such as 2024-05-01T09:30Z") from None

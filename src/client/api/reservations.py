"""A graph's file reservations."""

from collections.abc import Iterable

from ...shared.contracts import reservations as ops
from ...shared.contracts.reservations import DEFAULT_RESERVATION_SECS, Reservation
from ...shared.file_patterns import expand
from .batch import names
from .elements import GraphHandle
from .modes import Mode, either


class Reservations(GraphHandle[Mode]):
    """Paths and glob patterns start at the repository's root."""

    @either
    async def reserve(
        self,
        patterns: Iterable[str],
        *,
        lease_secs: float = DEFAULT_RESERVATION_SECS,
        shared: bool = False,
        reason: str = "",
        task: str | None = None,
    ) -> list[Reservation]:
        """Reserve all of the patterns, or raise `Conflict`, which says who is in the way.

        Reserving a pattern again renews it. With `task`, it also ends with the caller's claim.
        """
        request = ops.ReserveFiles(self.name, [*names(patterns)], lease_secs, shared, reason, task)
        expires_at = await self._link.call(request)
        return [
            Reservation(pattern, self._router.agent, shared, reason, expires_at, task)
            for pattern in expand(request.patterns)
        ]

    @either
    async def release(
        self,
        patterns: Iterable[str] | None = None,
        *,
        holder: str | None = None,
        cause: str | None = None,
    ) -> int:
        """End the caller's reservations of these patterns, or all of them, and count them.
        To end those of another `holder` takes authority over the graph."""
        named = None if patterns is None else [*names(patterns)]
        return await self._link.call(ops.ReleaseFiles(self.name, named, holder), cause)

    @either
    async def reservations(
        self, paths: Iterable[str] | None = None, *, holder: str | None = None
    ) -> list[Reservation]:
        """Those in force: all, or those that cover any of `paths`."""
        named = None if paths is None else [*names(paths)]
        return await self._link.call(ops.ListReservations(self.name, named, holder))

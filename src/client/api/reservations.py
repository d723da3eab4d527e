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
        repository: str = "",
    ) -> list[Reservation]:
        """Reserve all of the patterns, or raise `Conflict`, which says who is in the way.

        Reserving a pattern again renews it. With `task`, it also ends with the caller's claim.
        With `repository`, it conflicts only with reservations in that repository.
        """
        request = ops.ReserveFiles(
            self.name, [*names(patterns)], lease_secs, shared, reason, task, repository
        )
        expires_at = await self._link.call(request)
        return [
            Reservation(pattern, self._router.agent, shared, reason, expires_at, task, repository)
            for pattern in expand(request.patterns)
        ]

    @either
    async def release(
        self,
        patterns: Iterable[str] | None = None,
        *,
        holder: str | None = None,
        repository: str = "",
        if_held: bool = False,
        lost: bool = False,
        cause: str | None = None,
    ) -> int:
        """End the caller's reservations of these patterns, or all of them, and count them.

        To end those of another `holder` takes authority, unless that is an idle session. With
        `if_held`, it raises `Conflict` unless the holder still has every pattern. With `lost`, it
        only forgets those that `reservations(lost=True)` lists.
        """
        named = None if patterns is None else [*names(patterns)]
        request = ops.ReleaseFiles(self.name, named, holder, repository, if_held, lost)
        return await self._link.call(request, cause)

    @either
    async def reservations(
        self,
        paths: Iterable[str] | None = None,
        *,
        holder: str | None = None,
        repository: str = "",
        lost: bool = False,
    ) -> list[Reservation]:
        """Return the reservations in force: all, or those that cover any of `paths`.

        With `lost`, it returns those that another agent has ended or taken over instead.
        """
        named = None if paths is None else [*names(paths)]
        return await self._link.call(
            ops.ListReservations(self.name, named, holder, repository, lost)
        )

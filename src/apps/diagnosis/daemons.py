"""Checks of the daemons. Each is asked separately, so one's fault does not hide another's."""

import shlex
from collections.abc import Iterator
from contextlib import suppress
from typing import TypeVar

from ...client.api.modes import run_now
from ...client.net.blocking_link import BlockingLink
from ...client.net.links import ShardLink
from ...client.net.local import LocalDaemon
from ...client.net.router import Router
from ...shared.contracts.base import ShardOperation
from ...shared.contracts.directory import DirectoryEntry
from ...shared.contracts.service import GetStatus
from ...shared.contracts.shards import GetShardMap, ReadDirectory, ShardMap
from ...shared.errors import AuthError, Conflict, EpigraphError
from ...shared.names import OPERATOR
from ...shared.settings import Settings, variable_name
from ...shared.version import VERSION
from ...shared.wire.placement import parse_endpoints
from .finding import Finding

Result = TypeVar("Result")

_TIMEOUT_SECS = 8  # a daemon needs less than this to report that its disk hangs


def check_daemons(settings: Settings, agent: str | None) -> Iterator[Finding]:
    is_local = not (settings.endpoints or settings.gateway)
    if is_local and not LocalDaemon(settings, autostart=False).is_running():
        return  # that is no fault, since the next client will start it
    router = Router(settings, agent, _TIMEOUT_SECS, False, BlockingLink, blocking=True)
    maps: dict[str, ShardMap | None] = {}
    directories: dict[str, dict[str, DirectoryEntry]] = {}
    try:
        for link in [member.link for member in router.links]:
            try:
                yield from _health(link)
                maps[link.endpoint.name] = run_now(_ask(link, GetShardMap()))
                if len(router.links) > 1 and router.agent == OPERATOR:
                    with suppress(Conflict):  # a shard that is joining is reported below
                        directories[link.endpoint.name] = _directory(link)
            except AuthError as error:
                yield Finding(
                    "secret",
                    f"{link.endpoint}: {error}",
                    "give this client the daemon's secret or a current token; if the secret was"
                    " changed, restart the daemon. All shards need the same one",
                )
            except EpigraphError as error:
                yield Finding("daemon", str(error), "start or restart it, or correct its address")
    finally:
        run_now(router.close())
    yield from _shard_lists(settings, maps)
    yield from _differences(directories)


async def _ask(link: ShardLink, request: ShardOperation[Result]) -> Result:
    return await link.call(request)


def _health(link: ShardLink) -> Iterator[Finding]:
    status = run_now(_ask(link, GetStatus()))
    if status.version != VERSION:
        yield Finding(
            "version",
            f"{link.endpoint} runs {status.version}, and this command is {VERSION}",
            "install the same release for both, and restart the daemon",
        )
    if status.health != "ok":
        problems = "; ".join(status.usage.problems) if status.usage else "the operator can see why"
        yield Finding(
            "health",
            f"{link.endpoint} is {status.health}: {problems}",
            "fix that cause; the daemon then recovers by its next write, with no restart",
        )


def _directory(link: ShardLink) -> dict[str, DirectoryEntry]:
    entries, after = {}, 0
    while True:
        feed = run_now(_ask(link, ReadDirectory(after)))
        entries.update({entry.name: entry for entry in feed.items})
        if feed.ended:
            return entries
        after = feed.cursor


def _differences(directories: dict[str, dict[str, DirectoryEntry]]) -> Iterator[Finding]:
    for name in sorted({name for entries in directories.values() for name in entries}):
        states = {shard: _describe(entries.get(name)) for shard, entries in directories.items()}
        if len({*states.values()}) > 1:
            yield Finding(
                "directory",
                f"the shards differ on {name}: "
                + "; ".join(f"on {shard} it {state}" for shard, state in states.items()),
                "repeat the change that missed a shard, and see that each shard can reach the"
                " others at the addresses in this list",
            )


def _describe(entry: DirectoryEntry | None) -> str:
    if entry is None or entry.removed:
        return "is removed" if entry else "is unknown"
    facts = [f"the manager {entry.manager}" if entry.manager else "no manager"]
    if entry.epoch:
        facts += [f"the teams [{', '.join(entry.teams)}]", f"the key epoch {entry.epoch}"]
    return f"has {', '.join(facts + ['members who write'] * entry.members_write)}"


def _shard_lists(settings: Settings, maps: dict[str, ShardMap | None]) -> Iterator[Finding]:
    known = [found for found in maps.values() if found]
    if not known:
        return
    newest = max(known, key=lambda found: found.version)
    if any(found.target for found in known):
        yield Finding(
            "shards", "a move is unfinished", "if none is running, run `epigraph shards resume`"
        )
        return
    for name, found in maps.items():
        if found is None or (found.version, found.shards) != (newest.version, newest.shards):
            has = f"version {found.version} of the shard map" if found else "no shard map"
            yield Finding(
                "shards",
                f"{name} has {has}, and {newest.name} has version {newest.version}",
                "run `epigraph shards resume`, and check that it is the shard you mean",
            )
        elif settings.endpoints and found.name != name:
            yield Finding(
                "shards",
                f"the daemon listed as {name} is the shard {found.name}",
                _use(newest),
            )
    ours, theirs = (
        sorted(endpoint.name for endpoint in parse_endpoints(texts))
        for texts in (settings.endpoints, newest.shards)
    )
    if ours != theirs and (ours or len(theirs) > 1):
        problem = f"this client lists {', '.join(ours) or 'no shards'}"
        yield Finding("shards", f"{problem}, and the daemons {', '.join(theirs)}", _use(newest))


def _use(shard_map: ShardMap) -> str:
    return f"export {variable_name('endpoints')}={shlex.quote(','.join(shard_map.shards))}"

"""The hook server: one process that answers the hooks of all of a user's sessions.

A hook that imported the client and connected would take nine times as long as Python's own start.
So each hook only relays its input to this process, which keeps the connections. The first hook
starts it, and it exits soon after the last host.
"""

import asyncio
import fcntl
import json
import logging
import os
import sys
from contextlib import suppress
from pathlib import Path
from time import monotonic
from typing import cast

import psutil

from ...shared.errors import EpigraphError
from .hooks import SessionHooks
from .host_process import can_be_woken, host_process, is_alive, list_sessions
from .known import Event, Hook
from .project import Project
from .relay import WAKE_STATUS, deadline_secs

logger = logging.getLogger(__name__)

_LINGER_SECS = 30  # after its host has gone, in case a session is resumed at once
_CHECK_SECS = 0.5
_MAX_FIELD_BYTES = 256 << 20  # a hook's input can hold a whole file, or a whole conversation
_SKIPPED_STATUS = 1
_REPOSITORY_VARIABLES = ("GIT_DIR", "GIT_COMMON_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")
"""A host that a git hook starts has these, which would point all sessions at one repository."""


class HookServer:
    def __init__(self) -> None:
        self._sessions: dict[tuple[str, str], SessionHooks] = {}
        """By host and key."""
        self._hosts: dict[psutil.Process, list[SessionHooks]] = {}
        """The open sessions of each live host, with the one that was active last at the end."""
        self._edits: dict[Path, tuple[int, SessionHooks]] = {}
        self._needed_at = monotonic()

    async def run(self, socket: Path) -> None:
        """Serve until no host has been alive for a while, or the socket is removed."""
        listener = await asyncio.start_unix_server(self._serve, socket, limit=_MAX_FIELD_BYTES)
        while socket.exists() and monotonic() - self._needed_at < _LINGER_SECS:
            await asyncio.sleep(_CHECK_SECS)
            self._forget_the_dead()
        listener.close()
        socket.unlink(missing_ok=True)
        for host in self._hosts:
            list_sessions(host, "", {})
        await asyncio.gather(*(session.close() for session in self._sessions.values()))

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._needed_at = monotonic()
        with suppress(ConnectionError, asyncio.IncompleteReadError, asyncio.CancelledError):
            fields = [(await reader.readuntil(b"\0"))[:-1] for _ in range(5)]
            # The host may kill a hook. What was meant for it must then stay unread.
            answering = asyncio.create_task(self._answer(*fields))
            hung_up = asyncio.create_task(reader.read(1))
            await asyncio.wait([answering, hung_up], return_when=asyncio.FIRST_COMPLETED)
            hung_up.cancel()
            if fields[1] == b"wait":
                answering.cancel()
            status, output = await answering
            writer.write(bytes([status]) + output.encode(errors="replace"))
        writer.close()

    async def _answer(self, *fields: bytes) -> tuple[int, str]:
        """Return a hook's exit status and output. No failure may stop the agent's work."""
        host, event, parent, folder = map(os.fsdecode, fields[:4])
        try:
            hook = Hook(host, cast(Event, event), json.loads(fields[4]), folder)
            if hook.is_for_another_host or not (session := self._session_of(hook, int(parent))):
                return 0, ""
            async with asyncio.timeout(deadline_secs(event)):
                text = await session.respond(hook)
        except TimeoutError:
            problem = "the daemon did not answer in time"
        except (EpigraphError, OSError, psutil.Error, json.JSONDecodeError) as error:
            problem = str(error)
        except Exception as error:
            logger.exception("the %s hook of %s failed", event, host)
            problem = repr(error)
        else:
            if text and event == "wait":
                return WAKE_STATUS, text
            return 0, text and hook.reply(text)
        return _SKIPPED_STATUS, f"epigraph: the hook was skipped: {problem}\n"

    def _session_of(self, hook: Hook, parent: int) -> SessionHooks | None:
        """Return a hook's session, and list it under its host. None if it is not in a project."""
        process = host_process(parent)
        if hook.event == "wait" and not _may_wait(hook.host, process):
            return None
        listed = self._hosts.setdefault(process, [])
        session = self._sessions.get((hook.host, hook.key))
        if session is None or hook.event == "start":
            project = Project.find(hook.start_folder, hook.host)
            if session and session.project != project:  # it was resumed in another worktree
                self._drop(session)
                session = None
            if project is None or hook.event == "end":
                return None
            session = session or SessionHooks(project, hook.host, hook.key, self._edits)
            self._sessions[hook.host, hook.key] = session
        # `wait` runs in the background, so it may arrive after the session has ended.
        if hook.event != "wait" and (hook.event == "end" or listed[-1:] != [session]):
            listed[:] = [it for it in listed if it is not session]
            listed += [session] * (hook.event != "end")
            list_sessions(process, hook.host, {it.key: str(it.project.root) for it in listed})
            session.host_process = None if hook.event == "end" else process
        return session

    def _forget_the_dead(self) -> None:
        now = monotonic()
        for host in [it for it in self._hosts if not is_alive(it)]:
            del self._hosts[host]
            list_sessions(host, "", {})
        if self._hosts:
            self._needed_at = now
        for session in [*self._sessions.values()]:
            if session.host_process in self._hosts:
                session.seen_alive_at = now
                if session.is_waiting and not _may_wait(session.host, session.host_process):
                    session.cancel_wait()
            elif now - session.seen_alive_at > _LINGER_SECS:
                self._drop(session)

    def _drop(self, session: SessionHooks) -> None:
        del self._sessions[session.host, session.key]
        for listed in self._hosts.values():
            listed[:] = [it for it in listed if it is not session]
        for file in [file for file, (_, editor) in self._edits.items() if editor is session]:
            del self._edits[file]
        session.in_background(session.close())


def _may_wait(host: str, process: psutil.Process) -> bool:
    return host != "claude-code" or can_be_woken(process)


def main(socket: Path) -> None:
    os.chdir("/")  # the first session's folder may be removed
    for name in _REPOSITORY_VARIABLES:
        os.environ.pop(name, None)
    log, lock_file = Path(f"{socket}.log"), Path(f"{socket}.lock")
    with lock_file.open("a") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return  # another hook has started one at the same time
        print(os.getpid(), file=lock, flush=True)
        try:
            asyncio.run(HookServer().run(socket))
        finally:
            lock_file.unlink(missing_ok=True)
    if log.exists() and not log.stat().st_size:
        log.unlink()


if __name__ == "__main__":
    main(Path(sys.argv[1]))

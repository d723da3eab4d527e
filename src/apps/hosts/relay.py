"""The command that a host runs as a hook: `python -I -S relay.py HOST EVENT`.

It passes the host's JSON to the hook server, starts that server if none runs, and prints the reply.
It runs around every tool call, so it imports only Python's own C modules: even `os` and
`socket` would cost more than the rest of its work. Whatever fails, it lets the host go on.
"""

import _socket
import posix
import select
import sys
import time
from _blake2 import blake2b

WAKE_STATUS = 2
"""The exit status that wakes an idle session, which then reads the hook's standard error."""

_DEADLINE_SECS = 2.0  # for a daemon that hangs
_LONG_DEADLINE_SECS = 20.0  # for starting the hook server or the daemon
_OVERHEAD_SECS = 1.0  # the server keeps the deadline, so this one is only for a server that hangs
_SETTINGS = (b"GRAPH_SERVICE_", b"EPIGRAPH_", b"EPISTEMIC_GRAPH_", b"XDG_", b"HOME")


def deadline_secs(event: str) -> float | None:
    """Return how long a hook may take. The one that waits for news has no deadline."""
    if event == "wait":
        return None
    usual = _LONG_DEADLINE_SECS if event in ("start", "stop") else _DEADLINE_SECS
    return float(posix.environ.get(b"EPIGRAPH_HOOK_SECS") or usual)


def runtime_folder() -> str:
    """Return a folder that only this user can enter. It is the same in any environment."""
    folder = f"/tmp/epigraph-{posix.getuid()}"
    try:
        posix.mkdir(folder, 0o700)
    except FileExistsError:
        found = posix.lstat(folder)
        if found.st_uid != posix.getuid() or found.st_mode != 0o40700:
            raise PermissionError(f"{folder} must be your own folder, with mode 0700") from None
    return folder


def _socket_path() -> str:
    """Return the hook server's socket, which differs by settings, token and version of Epigraph."""
    settings = sorted(item for item in posix.environ.items() if item[0].startswith(_SETTINGS))
    identity = ascii((settings, sys.executable, posix.stat(__file__).st_mtime))
    return f"{runtime_folder()}/hooks-{blake2b(identity.encode(), digest_size=16).hexdigest()}"


def _connect(path: str) -> _socket.socket:
    server, give_up = 0, time.monotonic() + _LONG_DEADLINE_SECS
    while time.monotonic() < give_up:
        connection = _socket.socket(_socket.AF_UNIX)
        if not connection.connect_ex(path):
            return connection
        connection.close()
        if server:
            ended, status = posix.waitpid(server, posix.WNOHANG)
            if status:
                break
            server = 0 if ended else server  # it found another, which may be starting or stopping
        server = server or _start_server(path)
        time.sleep(0.01)
    raise ConnectionError(f"the hook server did not start: see {path}.log")


def _start_server(path: str) -> int:
    # The host waits until the hook's pipes are closed, so the server must not inherit them.
    files = [
        (posix.POSIX_SPAWN_OPEN, 0, "/dev/null", posix.O_RDONLY, 0),
        (posix.POSIX_SPAWN_OPEN, 1, f"{path}.log", posix.O_WRONLY | posix.O_CREAT, 0o600),
        (posix.POSIX_SPAWN_DUP2, 1, 2),
    ]
    command = [sys.executable, "-P", "-m", "epigraph.apps.hosts.server", path]
    return posix.posix_spawn(command[0], command, posix.environ, file_actions=files, setsid=True)


def _host_has_died() -> bool:
    """Whether nothing reads this hook's output any more."""
    poll = select.poll()
    poll.register(sys.stdout, select.POLLERR | select.POLLHUP)
    return any(events & (select.POLLERR | select.POLLHUP) for _, events in poll.poll(0))


def _relay(host: str, event: str) -> int:
    """Pass one hook to the server, and its reply to the host.

    A request is five fields with a NUL after each. A reply is an exit status and the output.
    """
    folder = posix.environ.get(b"CLAUDE_PROJECT_DIR", b"")
    fields = f"{host}\0{event}\0{posix.getppid()}\0".encode(), folder, b"\0"
    request = b"".join([*fields, sys.stdin.buffer.read(), b"\0"])
    if _host_has_died():  # its parent is then another process, which would keep the session alive
        return 0
    connection, deadline = _connect(_socket_path()), deadline_secs(event)
    connection.settimeout(deadline and deadline + _OVERHEAD_SECS)
    connection.sendall(request)
    reply = b""
    while more := connection.recv(1 << 16):
        reply += more
    status, output = reply[0] if reply else 0, reply[1:]
    (sys.stderr if status else sys.stdout).buffer.write(output)
    return WAKE_STATUS if status == WAKE_STATUS else 0


if __name__ == "__main__":
    exit_status = 0
    try:
        exit_status = _relay(*sys.argv[1:])
    except Exception as error:
        print(f"epigraph: the hook was skipped: {error}", file=sys.stderr)
    sys.stdout.flush()
    sys.stderr.flush()
    posix._exit(exit_status)  # tidying up would add a tenth to its time

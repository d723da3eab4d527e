"""Runs a gateway for one person, and gives them an address that signs them in."""

import asyncio
import html
import os
import signal
import sys
import threading
import webbrowser
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from ...shared.settings import Settings
from ...shared.wire.auth import Credentials
from ..http.server import Gateway, address_of, listen
from .pages import HOME

_LOOPBACK = "127.0.0.1"


def run_console(
    settings: Settings,
    credentials: Credentials,
    port: int,
    announce: Callable[[str], None],
    *,
    browse: bool,
) -> None:
    """Serve until interrupted. `announce` gets the first address, and another for each Enter."""
    # As an exception, SIGTERM lets the temporary folder be removed.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with listen(_LOOPBACK, port) as listener, TemporaryDirectory(prefix="epigraph-") as private:

        def new_address() -> str:
            return f"{address_of(listener)}{HOME}#ticket={gateway.sessions.ticket(credentials)}"

        def welcome() -> None:
            address = new_address()
            announce(address)
            if browse and _has_desktop():
                _open_browser(address, Path(private, "console.html"))
            _on_enter(lambda: announce(new_address()))

        gateway = Gateway(settings, [], welcome)
        gateway.run([listener])


def _has_desktop() -> bool:
    """Returns whether there is a desktop. Without one, `webbrowser` would start a text browser."""
    return sys.platform == "darwin" or any(
        map(os.environ.get, ("BROWSER", "DISPLAY", "WAYLAND_DISPLAY"))
    )


def _open_browser(address: str, page: Path) -> None:
    """Opens an address through a private file, as any user can read a browser's command line."""
    page.write_text(f'<meta http-equiv="refresh" content="0; url={html.escape(address)}">')
    # Some browsers' commands return only when their window closes.
    threading.Thread(target=webbrowser.open, args=[page.as_uri()], daemon=True).start()


def _on_enter(act: Callable[[], None]) -> None:
    if not sys.stdin.isatty():
        return
    loop, terminal = asyncio.get_running_loop(), sys.stdin.fileno()

    def read() -> None:
        with suppress(OSError):
            if os.read(terminal, 4096):
                act()
                return
        loop.remove_reader(terminal)

    # Reading the terminal would stop a background job. With the signal ignored, the read only
    # fails.
    signal.signal(signal.SIGTTIN, signal.SIG_IGN)
    loop.add_reader(terminal, read)

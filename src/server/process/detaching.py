"""Runs a daemon in the background, detached from the process that started it."""

import logging
import os
import sys
from logging.handlers import RotatingFileHandler
from typing import NoReturn

from ...shared.errors import EpigraphError, error_from_wire
from ...shared.folders import LOG_FILE
from ...shared.limits import MIB
from ...shared.settings import Settings

_READY = "ready"
_LOG_BYTES = 16 * MIB


def serve_detached(settings: Settings) -> None:
    """Fork a daemon, and return once it listens or stands by. Raises its error if it fails."""
    from_child, to_parent = os.pipe()
    if os.fork() == 0:
        os.close(from_child)
        _become_daemon(settings, to_parent)
    os.close(to_parent)
    with os.fdopen(from_child) as report:
        code, _, message = report.read().partition(" ")
    if code != _READY:
        raise error_from_wire(code, message or "the daemon died as it started")


def _become_daemon(settings: Settings, to_parent: int) -> NoReturn:
    report = os.fdopen(to_parent, "w")
    log = settings.data_folder / LOG_FILE

    def on_ready() -> None:
        os.dup2(os.open(log, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600), 2)
        try:
            with report:
                report.write(_READY)
        except BrokenPipeError:
            pass  # the starter is gone, and others may want the daemon

    try:
        os.setsid()
        null = os.open(os.devnull, os.O_RDWR)
        for stream in range(3):
            os.dup2(null, stream)
        # Close every inherited file. Otherwise a program that reads the starter's output through a
        # pipe would wait for ever for its end.
        os.closerange(3, to_parent)
        os.closerange(to_parent + 1, os.sysconf("SC_OPEN_MAX"))
        os.chdir("/")
        handler = RotatingFileHandler(log, "a", _LOG_BYTES, 1, encoding="utf-8", delay=True)
        from .daemon import serve

        serve(settings, handler, on_ready)
    except Exception as error:
        if report.closed:
            logging.exception("the daemon failed")
        else:
            with report:
                report.write(f"{getattr(error, 'code', EpigraphError.code)} {error}")
        os._exit(1)
    sys.stderr.flush()
    os._exit(0)

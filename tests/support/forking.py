"""Starts `epigraph` as a fork of a process that has imported the daemon.

Imports are most of a daemon's start, and most tests start a daemon.
"""

import multiprocessing
import os
import subprocess
import sys

from epigraph.apps import cli

_context = multiprocessing.get_context("forkserver")
_context.set_forkserver_preload(["tests.support.imported_daemon"])


class Forked:
    """It has what the tests use of `subprocess.Popen`."""

    def __init__(self, arguments, environment, log):
        self._process = _context.Process(target=_run, args=(arguments, environment, log))
        self._process.start()
        self.pid = self._process.pid
        self.terminate, self.kill = self._process.terminate, self._process.kill

    def poll(self):
        return self._process.exitcode

    returncode = property(poll)

    def wait(self, timeout=None):
        self._process.join(timeout)
        if self.returncode is None:
            raise subprocess.TimeoutExpired("epigraph", timeout)
        return self.returncode

    def send_signal(self, number):
        if self.returncode is None:
            os.kill(self.pid, number)


def _run(arguments, environment, log):
    os.environ.clear()
    os.environ.update(environment)
    with log.open("a") as file:
        os.dup2(file.fileno(), 1)
        os.dup2(file.fileno(), 2)
    sys.argv = ["epigraph", *map(str, arguments)]
    cli.main()

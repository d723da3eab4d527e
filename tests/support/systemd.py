"""What stands in for systemd in tests."""

import os
import shutil
import socket

import pytest


def needs(tool):
    return pytest.mark.skipif(not shutil.which(tool), reason=f"needs {tool}, from Debian's systemd")


class Notices:
    """The socket to which a daemon sends sd_notify(3) messages."""

    def __init__(self, path):
        self.path = path
        self._socket = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        self._socket.bind(str(path))
        self._socket.settimeout(30)

    def wait_for(self, line):
        while line not in (lines := self._socket.recv(4096).decode().splitlines()):
            pass
        return lines

    def close(self):
        self._socket.close()


def stand_in_systemctl(folder, monkeypatch, script=""):
    """Puts one on PATH that runs `script`. Returns a function that gives its calls so far."""
    program, calls = folder / "bin" / "systemctl", folder / "systemctl-calls"
    program.parent.mkdir(exist_ok=True)
    program.write_text(f'#!/bin/sh\necho "$*" >> "{calls}"\n{script}\n')
    program.chmod(0o700)
    calls.write_text("")
    monkeypatch.setenv("PATH", f"{program.parent}:{os.environ['PATH']}")
    return lambda: calls.read_text().splitlines()

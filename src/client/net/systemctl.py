"""Commands to the user's own systemd."""

import os
import subprocess

from ...shared.errors import EpigraphError

_PATIENCE_SECS = 120


def systemctl(*arguments: str) -> None:
    command = ["systemctl", "--user", *arguments]
    # A program that was started with a bare environment must find the manager too.
    environment = {"XDG_RUNTIME_DIR": f"/run/user/{os.getuid()}", **os.environ}
    try:
        done = subprocess.run(
            command,
            env=environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=_PATIENCE_SECS,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        cause = str(error)
    else:
        if done.returncode == 0:
            return
        cause = " ".join(done.stderr.split())
    raise EpigraphError(
        f"`{' '.join(command)}` failed ({cause}): see `journalctl --user -u epigraph`"
    )

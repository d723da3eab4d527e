"""What hosts and git run as a hook. If anything fails or takes too long, the work goes on."""

import gc
import os
import signal
import sys
from typing import NoReturn

_DEADLINE_SECS = "2"  # for a daemon that hangs; the first search of a store takes about one


def _time_out(*_: object) -> NoReturn:
    raise RuntimeError("the daemon did not answer in time")


if __name__ == "__main__":
    gc.disable()  # collecting, and tidying up at the end, would be a quarter of its time
    status = 0
    try:
        from .hook import run

        signal.signal(signal.SIGALRM, _time_out)
        signal.setitimer(signal.ITIMER_REAL, float(os.getenv("EPIGRAPH_HOOK_SECS", _DEADLINE_SECS)))
        status = run(*sys.argv[1:])
    except Exception as error:
        print(f"epigraph: the hook was skipped: {error}", file=sys.stderr)
    signal.setitimer(signal.ITIMER_REAL, 0)
    sys.stdout.flush()
    os._exit(status)

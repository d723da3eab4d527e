import os
import shutil

import pytest

from reliability.campaign import Violation
from reliability.fsync import trace
from reliability.fsync.__main__ import main


def test_each_fsync_comes_before_its_acknowledgement(run_campaign, tmp_path):
    if not (shutil.which("strace") or os.environ.get("CI")):
        pytest.skip("this needs strace")
    figures = run_campaign(main, "--writes", 48, "--keep", tmp_path / "trace")
    assert (figures["violations"], figures["acknowledged"]) == ([], 48)

    calls = list(trace.parse((tmp_path / "trace").read_text().splitlines()))
    for spoil in (
        lambda sync: sync._replace(name="read"),
        lambda sync: sync._replace(result=-1),
        lambda sync: sync._replace(file=b"/another/file"),
        lambda sync: sync._replace(began=0),  # before the pages were written
        lambda sync: sync._replace(ended=calls[-1].ended),  # after the replies were
    ):
        with pytest.raises(Violation, match="before its fsync"):
            trace.check([spoil(call) if "sync" in call.name else call for call in calls], 0)
    uncommitted = [
        c._replace(data=bytes(24)) if len(c.data) == 24 and c.name == "pwrite64" else c
        for c in calls
    ]
    with pytest.raises(Violation, match="before its fsync"):
        trace.check(uncommitted, 0)


def test_a_call_that_another_thread_interrupts_spans_both_of_its_lines():
    lines = [
        r"7 fdatasync(3<\x2f\x66> <unfinished ...>",
        r'8 write(4<\x73>, "\x68\x69\x21", 3) = 2',
        r"7 <... fdatasync resumed>)          = 0",
    ]
    assert list(trace.parse(lines)) == [
        (1, 1, 8, "write", b"s", b"hi", 2),
        (0, 2, 7, "fdatasync", b"/f", b"", 0),
    ]

"""What a release has stored opens, whole, in every later one."""

import json
import shutil

import pytest

from epigraph.server.store.database import FORMAT_VERSION
from tests.support.released import FILES, STORES, observe


def as_far_as(recorded, seen):
    """`seen` without the fields that results have gained since."""
    if isinstance(recorded, dict) and isinstance(seen, dict):
        return {key: as_far_as(recorded[key], seen[key]) for key in recorded if key in seen}
    if isinstance(recorded, list) and isinstance(seen, list) and len(recorded) == len(seen):
        return [*map(as_far_as, recorded, seen)]
    return seen


@pytest.mark.parametrize("files", [FILES, FILES[:1]], ids=["with checkpoints", "the log alone"])
@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_a_released_store_opens_whole(version, files, start_daemon, tmp_path):
    kept, daemon = STORES / f"format-{version}", start_daemon(launch=False)
    record = json.loads((kept / "contents.json").read_text())
    daemon.data.mkdir(mode=0o700)
    for name in files:
        shutil.copyfile(kept / name, daemon.data / name)
    (tmp_path / "rebuilt").mkdir()

    seen = observe(daemon.start(), record["token"], tmp_path)

    assert as_far_as(record["seen"], seen) == record["seen"]
    with daemon.connect_sync(token=record["token"]) as coder:
        assert coder.graph("team:core").intent.claim()
    assert "rebuilding" not in daemon.log
    daemon.run("verify", daemon.data)

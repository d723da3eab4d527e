import os
from pathlib import Path

import pytest

from epigraph import AuthError, InvalidRequest
from epigraph.shared import folders
from epigraph.shared.settings import Settings

LONG = Path("/", "d" * 150)


@pytest.fixture
def fallback(tmp_path, monkeypatch):
    """Stands for the folder in /tmp that holds the sockets of long paths."""
    monkeypatch.setattr(folders, "Path", lambda _: tmp_path / "fallback")
    return tmp_path / "fallback"


def test_each_long_folder_has_its_own_socket_in_a_private_place(fallback):
    one, other = folders.home_socket(LONG), folders.home_socket(LONG / "other")
    assert one != other
    assert one.parent == other.parent == fallback
    assert fallback.stat().st_mode & 0o777 == 0o700


@pytest.mark.parametrize("flaw", ["open to others", "another user's", "a link", "a file"])
def test_a_fallback_folder_that_others_could_control_is_refused(fallback, monkeypatch, flaw):
    match flaw:
        case "open to others":
            fallback.mkdir()
            fallback.chmod(0o750)
        case "another user's":
            monkeypatch.setattr(os, "getuid", lambda: os.geteuid() + 1)
        case "a link":
            fallback.symlink_to(fallback.parent)
        case "a file":
            fallback.touch(0o600)
    with pytest.raises(InvalidRequest, match="a folder that you own, with mode 0700"):
        folders.home_socket(LONG)


def test_the_secrets_file_is_read_as_an_editor_saves_it(tmp_path):
    (tmp_path / "secret").write_bytes(b"\xef\xbb\xbfwords\r\n")
    assert folders.read_secret(Settings(persist_dir=str(tmp_path))) == "words"


def test_a_missing_or_empty_secret_is_an_error(tmp_path):
    settings = Settings(persist_dir=str(tmp_path))
    with pytest.raises(AuthError, match="GRAPH_SERVICE_AUTH_SECRET"):
        folders.read_secret(settings)
    (tmp_path / "secret").write_text("\n")
    with pytest.raises(AuthError, match="is empty"):
        folders.read_secret(settings)

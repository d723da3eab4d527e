import json
from pathlib import Path

import pytest

from epigraph import InvalidRequest
from epigraph.shared.settings import config_file, load_settings


@pytest.fixture
def config(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    config_file().parent.mkdir()
    return config_file()


def test_the_defaults():
    settings = load_settings()
    assert (settings.checkpoint_secs, settings.persist_on_shutdown) == (300, True)
    assert (settings.socket, settings.tcp_addr, settings.auth_secret) == (None, None, None)


def test_a_flag_beats_the_environment_which_beats_the_file(config, monkeypatch):
    config.write_text(json.dumps({"graph_service_checkpoint_secs": 1}))
    monkeypatch.setenv("GRAPH_SERVICE_CHECKPOINT_SECS", "")
    assert load_settings().checkpoint_secs == 1
    monkeypatch.setenv("GRAPH_SERVICE_CHECKPOINT_SECS", "2")
    assert load_settings(checkpoint_secs=None).checkpoint_secs == 2
    assert load_settings(checkpoint_secs=0).checkpoint_secs == 0


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_file_is_read_as_editors_save_it(config, encoding):
    config.write_bytes('{\r\n"graph_service_auth_secret": "é"\r\n}\r\n'.encode(encoding))
    assert load_settings().auth_secret == "é"


@pytest.mark.parametrize("text", ["unix:///a,unix:///b,", '["unix:///a", "unix:///b"]'])
def test_endpoints_are_a_list_with_commas_or_in_json(monkeypatch, text):
    monkeypatch.setenv("GRAPH_SERVICE_ENDPOINTS", text)
    assert load_settings().endpoints == ("unix:///a", "unix:///b")


def test_paths_do_not_depend_on_a_later_current_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    settings = load_settings(persist_dir="data", socket="~/socket")
    assert Path(settings.persist_dir) == Path.cwd() / "data"
    assert Path(settings.socket) == Path.home() / "socket"


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ('{"graph_service_sockt": "/a"}', "unknown setting 'graph_service_sockt'"),
        ('{"graph_service_memory_mb": "lots"}', "bad value for graph_service_memory_mb"),
        ('{"graph_service_memory_mb": Infinity}', "bad value for graph_service_memory_mb"),
        ('{"graph_service_memory_mb": "nan"}', "bad value for graph_service_memory_mb"),
        ('{"graph_service_checkpoint_secs": "inf"}', "bad value for graph_service_checkpoint_secs"),
        ('{"graph_service_checkpoint_secs": -1}', "bad value for graph_service_checkpoint_secs"),
        ('{\n"graph_service_memory_mb" 1}', "line 2"),
        ('{"graph_service_persist_dir": "data"}', "relative path 'data'"),
        ("[]", "one JSON object"),
    ],
)
def test_a_bad_file_is_named_with_its_fault(config, text, complaint):
    config.write_text(text)
    with pytest.raises(InvalidRequest, match=complaint) as failure:
        load_settings()
    assert str(config) in str(failure.value)


def test_a_bad_variable_is_named(monkeypatch):
    monkeypatch.setenv("GRAPH_SERVICE_PERSIST_ON_SHUTDOWN", "perhaps")
    with pytest.raises(InvalidRequest, match="GRAPH_SERVICE_PERSIST_ON_SHUTDOWN"):
        load_settings()


@pytest.mark.parametrize("suffix", ["", "_URL", "_KEY"])
def test_a_former_name_is_refused_with_the_current_one(monkeypatch, suffix):
    monkeypatch.setenv(f"GRAPH_SERVICE_TAXONOMY_MODEL{suffix}", "x")
    with pytest.raises(InvalidRequest, match=f"write GRAPH_SERVICE_CHAT_MODEL{suffix}$"):
        load_settings()


def test_secrets_stay_out_of_tracebacks():
    assert "hidden" not in repr(load_settings(auth_secret="hidden", token="hidden"))


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("GRAPH_SERVICE_TOKEN", ""),
        ("GRAPH_SERVICE_INTENT_POLICY", ""),
        ("GRAPH_SERVICE_TOKN", "a token"),
        ("graph_service_token", "a token"),
    ],
)
def test_a_variable_whose_mistake_would_widen_rights_is_refused(monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    with pytest.raises(InvalidRequest, match=name):
        load_settings()


@pytest.mark.parametrize("flag", ["token", "auth_secret", "persist_dir", "socket", "endpoints"])
def test_an_empty_flag_is_refused(flag):
    with pytest.raises(InvalidRequest, match=f"{flag} is empty"):
        load_settings(**{flag: ""})

import random
import string

import pytest

from epigraph.client.api.modes import run_now
from epigraph.shared.contracts.sessions import RemoveSecrets


@pytest.fixture(scope="module")
def redact(shared_daemon):
    with shared_daemon.connect_sync() as client:
        yield lambda text: run_now(client.router.call(RemoveSecrets("g", [text])))[0]


def made_up(length, letters=string.ascii_letters + string.digits):
    return "".join(random.Random(length).choices(letters, k=length))


SECRETS = [
    ("my key is {} and it works", "AKIA" + made_up(16, string.ascii_uppercase)),
    ("aws_secret_access_key = {}", made_up(40)),
    ("use {}.", "ghp_" + made_up(36)),
    ("ANTHROPIC={}", "sk-ant-api03-" + made_up(93)),
    ("try `{}`", "sk-proj-" + made_up(20, "abc123")),
    ("pay with {}", "sk_live_" + made_up(24)),
    ("slack {}", "xoxb-1234567890-1234567890-" + made_up(24)),
    ("GRAPH_SERVICE_TOKEN={}", "eg1." + made_up(90)),
    ("postgres://shop:{}@db.example/shop", "hunter2"),
    ('password = "{}"', "correct horse"),
    ("DB_PASSWORD={}", "swordfish"),
    ('{{"api_key": "{}", "n": 1}}', "abcdef"),
    ("the password is {} for now", "Tr0ub4dor&3"),
    ("export CI_TOKEN={}", made_up(32, "0123456789abcdef")),
    ("curl -H 'Authorization: Bearer {}'", made_up(20, "0123456789abcdef")),
    ("jwt {} here", "eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0." + made_up(43)),
    ("-----BEGIN RSA PRIVATE KEY-----\r\n{}\r\n-----END RSA PRIVATE KEY-----", "MIIB\r\nabcd=="),
    ("a bare {} too", made_up(44)),
]


@pytest.mark.parametrize(("sentence", "secret"), SECRETS)
def test_no_piece_of_a_secret_is_left(redact, sentence, secret):
    redacted = redact(f"Before\n{sentence.format(secret)}\nAfter")
    assert not any(secret[at : at + 6] in redacted for at in range(len(secret) - 5))
    assert redacted.startswith("Before\n")
    assert redacted.endswith("\nAfter")


@pytest.mark.parametrize(
    "text",
    [
        "Why did we store prices in cents? See src/server/features/search/index/conversations.py",
        "Revert 4fb6db0c1a7e4b8f9d2e3a5b6c7d8e9f0a1b2c3d, and ping 8.8.8.8",
        "The password field needs a label, and the key is unique.",
        "Session 11111111-1111-4111-8111-111111111111 ran test_a_purge_reaches_every_copy_of_it",
        "Rename AbstractSingletonProxyFactoryBean2 in https://example.com/docs/v2/Getting-Started",
    ],
)
def test_ordinary_text_is_kept(redact, text):
    assert redact(text) == text


def test_a_secret_is_found_anywhere_in_a_long_line(redact):
    for words in range(390, 405):
        assert "hunter" not in redact("word " * words + "password = 'hunter2' " + "word " * 500)

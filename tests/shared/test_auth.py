import base64

import pytest

from epigraph import AuthError
from epigraph.shared.wire.auth import Credentials

SECRET = "a long enough secret"
OPERATOR = Credentials.from_secret(SECRET)
CODER = OPERATOR.issue("coder", 1)


def test_a_token_survives_the_white_space_of_a_paste():
    assert Credentials.from_token(f" {CODER.token}\r\n") == CODER


def test_each_secret_agent_and_epoch_has_a_key_of_its_own():
    others = [OPERATOR.issue("coder", 2), OPERATOR.issue("coder1", 1), OPERATOR]
    others.append(Credentials.from_secret(SECRET + "!").issue("coder", 1))
    assert len({credentials.key for credentials in (CODER, *others)}) == 5


def test_a_token_holds_neither_the_secret_nor_the_operators_key():
    held = base64.urlsafe_b64decode(CODER.token.removeprefix("eg1.") + "==")
    assert CODER.key in held
    assert OPERATOR.key not in held
    assert SECRET.encode() not in held


def test_credentials_keep_their_key_out_of_tracebacks():
    assert repr(CODER) == "<Credentials of coder>"


def test_a_token_that_is_cut_short_anywhere_is_refused():
    for length in range(len(CODER.token)):
        with pytest.raises(AuthError, match="copy all of it"):
            Credentials.from_token(CODER.token[:length])


@pytest.mark.parametrize("text", [SECRET, f"Bearer {CODER.token}", CODER.token[4:], "eg1.é"])
def test_other_text_is_refused_and_not_repeated(text):
    with pytest.raises(AuthError, match="malformed") as failure:
        Credentials.from_token(text)
    assert text not in str(failure.value)

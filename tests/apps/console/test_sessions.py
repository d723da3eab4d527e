import pytest

from epigraph.apps.console.sessions import (
    MAX_SESSIONS_PER_AGENT,
    SESSION_SECS,
    TICKET_SECS,
    Sessions,
)
from epigraph.shared.errors import AuthError
from epigraph.shared.wire.auth import Credentials

OPERATOR = Credentials.from_secret("any secret")


def test_tickets_and_sessions_run_out():
    now = 0
    sessions = Sessions(["/path"], clock=lambda: now)
    prompt, late = sessions.ticket(OPERATOR), sessions.ticket(OPERATOR)
    key = sessions.begin(OPERATOR)
    now = TICKET_SECS - 1
    assert sessions.redeem(prompt) == OPERATOR
    now = TICKET_SECS
    with pytest.raises(AuthError, match="seconds old"):
        sessions.redeem(late)
    assert sessions.token_for(key, "/path") == OPERATOR.token
    now = SESSION_SECS
    with pytest.raises(AuthError, match="sign in again"):
        sessions.token_for(key, "/path")


def test_an_agent_that_keeps_signing_in_ends_only_its_own_sessions():
    sessions, agent = Sessions(["/path"]), OPERATOR.issue("busy", 1)
    bystander = sessions.begin(OPERATOR)
    oldest, *rest = [sessions.begin(agent) for _ in range(MAX_SESSIONS_PER_AGENT + 1)]
    assert sessions.token_for(bystander, "/path") == OPERATOR.token
    assert {sessions.token_for(key, "/path") for key in rest} == {agent.token}
    with pytest.raises(AuthError):
        sessions.token_for(oldest, "/path")

import pickle

import pytest

import epigraph
from epigraph.shared.errors import error_from_wire

CODES = {
    "auth": epigraph.AuthError,
    "access_denied": epigraph.AccessDenied,
    "not_found": epigraph.NotFound,
    "conflict": epigraph.Conflict,
    "invalid_request": epigraph.InvalidRequest,
    "limit_exceeded": epigraph.LimitExceeded,
    "storage": epigraph.StorageError,
    "shard_unavailable": epigraph.ShardUnavailable,
    "of_a_later_release": epigraph.EpigraphError,
}


@pytest.mark.parametrize("code", CODES)
def test_an_error_crosses_the_wire_and_a_process_pool(code):
    error = pickle.loads(pickle.dumps(error_from_wire(code, "why")))
    assert (type(error), str(error)) == (CODES[code], "why")

from epigraph.server.process.features import load_features, refuse_missing
from epigraph.server.runtime.call import HANDLERS
from epigraph.shared.contracts.table import OPERATIONS
from tools.manual.pages import stale_pages


def test_the_reference_is_current():
    assert [page.name for page in stale_pages()] == [], "run `python -m tools.manual`"


def test_every_operation_has_a_handler_and_a_description():
    load_features()
    assert set(HANDLERS) == set(OPERATIONS.values())
    assert refuse_missing not in HANDLERS.values()
    assert [name for name, operation in OPERATIONS.items() if not operation.__doc__] == []

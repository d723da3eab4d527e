from pathlib import Path

from epigraph.apps.contracts.reference import Reference
from epigraph.server.process import features as operations  # noqa: F401
from epigraph.server.runtime.call import HANDLERS
from epigraph.shared.contracts.table import OPERATIONS

PAGE = Path(__file__).parents[1] / "docs" / "operations.md"


def test_the_reference_is_current():
    assert PAGE.read_text() == Reference().render(), "run `epigraph contracts regenerate`"


def test_every_operation_has_a_handler_and_a_description():
    assert set(HANDLERS) == set(OPERATIONS.values())
    assert [name for name, operation in OPERATIONS.items() if not operation.__doc__] == []

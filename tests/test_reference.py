from docs.write_reference import PAGE, Reference
from epigraph.server import operations  # noqa: F401
from epigraph.server.call import HANDLERS
from epigraph.shared.contracts.table import OPERATIONS


def test_the_reference_is_current():
    assert PAGE.read_text() == Reference().render(), "run docs/write_reference.py"


def test_every_operation_has_a_handler_and_a_description():
    assert set(HANDLERS) == set(OPERATIONS.values())
    assert [name for name, operation in OPERATIONS.items() if not operation.__doc__] == []

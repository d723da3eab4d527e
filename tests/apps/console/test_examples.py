import msgspec

from epigraph.apps.console import contracts
from epigraph.apps.contracts.package import VALID, Package, own_folder
from epigraph.apps.http.composed import PREFIX
from epigraph.apps.http.operations import operation_endpoints


async def test_each_operation_of_the_gateway_has_an_example_that_it_takes():
    package = Package.load(own_folder())
    for served in operation_endpoints():
        name = served.path.removeprefix(PREFIX)
        example = (
            await contracts.operation.handler(None, contracts.ReadDefinition(name=name))
        ).example
        if example is None:
            example = package.documents[f"{VALID}{package.primitives[name]['request']}.json"]
        assert isinstance(msgspec.convert(example, served.body), served.body)

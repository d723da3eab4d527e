"""Every field that a caller can see says what it means."""

from epigraph.apps.http.app import openapi_document


def test_every_field_and_parameter_of_the_api_has_a_description():
    document = openapi_document()
    fields = {
        f"{name}.{field}": schema
        for name, component in document["components"]["schemas"].items()
        for field, schema in component.get("properties", {}).items()
        if "enum" not in schema or len(schema["enum"]) > 1  # a tag only repeats the type's name
    }
    parameters = {
        f"{path}?{parameter['name']}": parameter
        for path, methods in document["paths"].items()
        for operation in methods.values()
        for parameter in operation["parameters"]
    }
    assert [name for name, it in (fields | parameters).items() if not it.get("description")] == []

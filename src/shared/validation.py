"""Turns msgspec's validation errors into sentences that a person or a model can act on."""

import re

_MAX_CHARS = 200  # an error may quote the caller's own text, which can be of any length

_KINDS = {
    "str": "text",
    "int": "a whole number",
    "float": "a number",
    "bool": "true or false",
    "array": "a list",
    "object": "an object",
    "datetime": "a time",
}
_UNITS = {"str": "characters", "bytes": "bytes"}


def explain(error: Exception) -> str:
    """Returns a sentence that names the field of a JSON value and what is wrong with it."""
    problem, separator, path = str(error).rpartition(" - at `")  # the caller's text may hold one
    if not separator:
        return explain_field("", path)
    return explain_field(re.sub(r"^(key` in `)?\$\.?|`$", "", path), problem)


def explain_field(field: str, problem: str) -> str:
    """Returns a sentence for one of msgspec's complaints about a field."""
    name, inside = (f"`{field}`", f" in `{field}`") if field else ("the value", "")
    if found := re.fullmatch(r"Expected `(\w+)` of length ([<>])= (\d+)", problem):
        kind, direction, bound = found.groups()
        unit = _UNITS.get(kind, "items")
        if direction == "<":
            return f"{name} is too long: the limit is {bound} {unit}"
        return f"{name} must not be empty" if bound == "1" else f"{name} needs {bound} {unit}"
    if found := re.fullmatch(r"Expected `\w+` ([<>]=? \S+)", problem):
        return f"{name} must be {found[1]}"
    if found := re.fullmatch(r"Expected `([\w |]+)`, got `(\w+)`", problem):
        wanted = " or ".join(_KINDS.get(kind, kind) for kind in found[1].split(" | "))
        return f"{name} must be {wanted}, not {_KINDS.get(found[2], found[2])}"
    if found := re.fullmatch(r"Object missing required field (`\w+`)", problem):
        return f"the required field {found[1]} is missing{inside}"
    if problem.startswith("Object contains unknown field"):
        problem = problem.removeprefix("Object contains ")
    return f"{problem[:_MAX_CHARS]}{inside[:_MAX_CHARS]}"

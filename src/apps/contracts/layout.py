"""The fields that every package's manifest and registry must have. Both may have more."""

import re

from .package import Json

HASH = "^sha256:[0-9a-f]{64}$"
CLASSES = list("DSGVPMR")

_VENDORS = (
    "anthropic chatgpt claude codex cohere copilot deepseek gemini gemma gliner gpt grok"
    " huggingface llama minilm mistral mixtral ollama openai qwen sonnet"
)
# It matches a whole word, or a word within a camelCase or snake_case name. It does not match inside
# a longer word, such as "coherent".
VENDOR_NAMES = re.compile(
    rf"(?:(?<![A-Za-z])|(?<=[a-z])(?=[A-Z]))((?i:{'|'.join(_VENDORS.split())}))"
    r"(?![a-z])(?!(?<=[A-Z])[A-Z]{2})"
)


def _having(**members: Json) -> Json:
    return {"type": "object", "properties": members, "required": list(members)}


def _text(pattern: str = r"\S") -> Json:
    return {"type": "string", "pattern": pattern}


def _list(items: Json) -> Json:
    return {"type": "array", "items": items, "minItems": 1}


_VERSION = _text(r"^\d+\.\d+\.\d+(-[0-9A-Za-z.-]+)?(\+[0-9A-Za-z.-]+)?$")

MANIFEST = _having(
    package=_text(),
    package_version=_VERSION,
    status=_text(),
    version_axes=_having(doc={}, abi_package=_VERSION, runtime={}, per_contract={}),
    schema_base=_text(),
    contracts=_list(
        _having(
            file=_text(),
            contract_version={"type": ["string", "integer"]},
            schema_version=_VERSION,
            **{"def": _text(r"V[1-9]\d*$")},
        )
    ),
    ownership={
        "type": "object",
        "patternProperties": {"^[^_]": _having(owner=_text(), fields=_list(_text()))},
    },
    files={"type": "object", "additionalProperties": _text(HASH)},
)

REGISTRY = _having(
    count={"type": "integer"},
    class_legend=_having(**dict.fromkeys(CLASSES, _text())),
    primitives={
        "type": "array",
        "items": _having(
            id=_text(r"^[a-z][a-z0-9_]*(\.[a-z0-9_]+)+$"),
            alias=_text("^[A-Z][A-Z0-9_]*$"),
            **{"class": {"type": ["array", "null"], "items": {"enum": CLASSES}}},
        ),
    },
)

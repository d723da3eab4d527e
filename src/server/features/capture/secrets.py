"""Finds and replaces the secrets in a text.

The patterns are those of detect-secrets. Its scanner is not used, because it would send what it
finds to each provider for verification, and it reports values rather than their positions.
"""

import re
from collections.abc import Iterator, Mapping

from detect_secrets.core.plugins.util import get_mapping_from_secret_type_to_class
from detect_secrets.plugins.base import BasePlugin, RegexBasedDetector
from detect_secrets.plugins.high_entropy_strings import Base64HighEntropyString
from detect_secrets.plugins.ip_public import IPPublicDetector
from detect_secrets.plugins.keyword import CONFIG_DENYLIST_REGEX_TO_GROUP
from detect_secrets.plugins.private_key import PrivateKeyDetector

from ...concurrency.steps import Steps

# Some of the library's patterns take quadratic time, so a line is searched in overlapping windows.
# No word is longer than the overlap.
_STEP_CHARS = 1000
_REMOVED = "[secret removed]"
# The library finds only the first line of a private key.
_PRIVATE_KEY = re.compile(
    r"-{0,5} ?BEGIN [A-Z0-9 ]*PRIVATE KEY.*?(?:END [A-Z0-9 ]*PRIVATE KEY[A-Z ]*-+|\Z)"
    r"|PuTTY-User-Key-File.*?(?:Private-MAC: \w+|\Z)",
    re.DOTALL,
)
_LONG_WORD = re.compile(rf"(?<!\S)\S{{{_STEP_CHARS},}}")
_RANDOM_LOOKING = re.compile(r"[A-Za-z0-9+/_-]{24,}")
_REST_OF_WORD = re.compile(r"[\w+/=-]*(?:\.[\w+/=-]+)*")
_ENTROPY = Base64HighEntropyString()

_DETECTORS: Mapping[str, type[BasePlugin]] = get_mapping_from_secret_type_to_class()
_PATTERNS: dict[re.Pattern[str], int] = {
    **{
        pattern: 0
        for detector in _DETECTORS.values()
        if issubclass(detector, RegexBasedDetector)
        and detector not in (IPPublicDetector, PrivateKeyDetector)
        for pattern in detector().denylist
    },
    **CONFIG_DENYLIST_REGEX_TO_GROUP,
    # The library is made for source code. These are the ways in which secrets appear in a chat.
    re.compile(r"\b(?:eg1\.|sk-|[sr]k_test_|hf_|github_pat_|AIza)(?=[\w-]*\d)[\w-]{20,}"): 0,
    re.compile(r"(?i)(?:token|[_-]key)[\"']?\s*[:=]\s*[\"']?((?=\S*\d)[\w+/.=-]{8,})"): 1,
    re.compile(r"(?i)\b(?:bearer|authorization: basic) ([\w+/.=-]{16,})"): 1,
    re.compile(
        r"(?i)(?:password|passphrase|secret|token|key)(?: is:?| was| to)? [\"'`]?"
        r"((?=\S*\d)(?=\S*[a-z])\S{7,})"
    ): 1,
}
"""Each pattern, with the number of its group that holds the secret."""


def without_secrets(text: str) -> Steps[str]:
    """Return the text with a placeholder for each secret."""
    lines = []
    for line in _LONG_WORD.sub("[data removed]", _PRIVATE_KEY.sub(_REMOVED, text)).split("\n"):
        spans = set[tuple[int, int]]()
        for start in range(0, len(line), _STEP_CHARS):
            spans.update(_secret_spans(line, start, start + 2 * _STEP_CHARS))
            yield
        pieces, position = [], 0
        for start, end in sorted(spans):
            if start >= position:
                pieces += [line[position:start], _REMOVED]
            position = max(position, end)
        lines.append("".join([*pieces, line[position:]]))
    return "\n".join(lines)


def _secret_spans(line: str, *window: int) -> Iterator[tuple[int, int]]:
    for pattern, group in _PATTERNS.items():
        for match in pattern.finditer(line, *window):
            start, end = match.span(group)
            rest = _REST_OF_WORD.match(line, end)  # some patterns match only a token's beginning
            yield start, rest.end() if rest and not match[0].endswith("@") else end
    for match in _RANDOM_LOOKING.finditer(line, *window):
        if _looks_random(match[0]):
            yield match.span()


def _looks_random(word: str) -> bool:
    """Whether a word looks like a random secret.

    Long paths and identifiers have a high entropy too, but seldom have digits and both cases.
    """
    is_mixed = all(any(map(test, word)) for test in (str.isdigit, str.isupper, str.islower))
    return is_mixed and _ENTROPY.calculate_shannon_entropy(word) > _ENTROPY.entropy_limit

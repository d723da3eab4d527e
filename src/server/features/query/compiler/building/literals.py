"""Reads numbers, strings and quoted names."""

import math
import re

from ...engine.values import INTEGERS
from ...errors import quoted, syntax_error
from ...greenlets import tick

_INTEGER = re.compile(r"0x[0-9a-fA-F]+|0o[0-7]+|0|[1-9][0-9]*")
_FLOAT = re.compile(r"[0-9]*\.[0-9]+([eE][+-]?[0-9]+)?|[0-9]+[eE][+-]?[0-9]+")
_LONGEST_INTEGER_CHARS = 64
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|U00(?:0[0-9a-fA-F]|10)[0-9a-fA-F]{4}|.)", re.DOTALL)
_ESCAPED = {"b": "\b", "f": "\f", "n": "\n", "r": "\r", "t": "\t", **{c: c for c in "\\'\"`"}}


def parse_number(text: str, sign: int = 1) -> int | float:
    if _INTEGER.fullmatch(text):
        if len(text) > _LONGEST_INTEGER_CHARS or sign * int(text, 0) not in INTEGERS:
            raise syntax_error("IntegerOverflow", f"{quoted(text)} does not fit in 64 bits")
        return sign * int(text, 0)
    if not _FLOAT.fullmatch(text):
        raise syntax_error("InvalidNumberLiteral", f"{quoted(text)} is not a number")
    if math.isinf(float(text)):
        raise syntax_error("FloatingPointOverflow", f"{quoted(text)} is too large for a float")
    return sign * float(text)


def _unescape(escape: re.Match[str]) -> str:
    tick()
    code = escape[1]
    if len(code) > 1:
        return chr(int(code[1:], 16))
    if code in "uU":
        raise syntax_error("InvalidUnicodeLiteral", "\\u needs four hexadecimal digits")
    return _ESCAPED.get(code, escape[0])  # so that a regular expression keeps its `\d`


def unquote(name: str) -> str:
    return name[1:-1].replace("``", "`") if name.startswith("`") else str(name)


def parse_string(literal: str) -> str:
    text = _ESCAPE.sub(_unescape, literal[1:-1])
    try:  # two escapes may be the halves of one character
        return text.encode("utf-16", "surrogatepass").decode("utf-16")
    except UnicodeError:
        raise syntax_error("InvalidUnicodeLiteral", "it has half a surrogate pair") from None

"""Chooses the reader for a file by the ending of its name."""

import posixpath
import re
from importlib.util import find_spec

from ...shared.limits import MIB
from ...shared.taxonomy import well_formed
from .markdown import read_markdown
from .passages import Document, Passage, split

_MAX_TEXT_BYTES = 16 * MIB  # a file is split whole, and this makes some 20,000 passages
_MAX_BINARY_BYTES = 128 * MIB  # most of a large PDF or Word file is images

_MARKDOWN = (".md", ".markdown", ".mdx")
_PLAIN = (".txt", ".text", ".rst")
_HTML = (".html", ".htm", ".xhtml")
_BINARY = (".pdf", ".docx")
_GRAMMARS = {
    suffix: grammar
    for grammar, suffixes in {
        "bash": ".sh .bash",
        "c": ".c",
        "c_sharp": ".cs",
        "cpp": ".cc .cpp .cxx .h .hh .hpp",
        "go": ".go",
        "java": ".java",
        "javascript": ".js .jsx .mjs .cjs",
        "php:language_php": ".php",
        "python": ".py .pyi",
        "ruby": ".rb",
        "rust": ".rs",
        "typescript:language_tsx": ".tsx",
        "typescript:language_typescript": ".ts .mts .cts",
    }.items()
    for suffix in suffixes.split()
}
SUFFIXES = (*_MARKDOWN, *_PLAIN, *_HTML, *_BINARY, *_GRAMMARS)

_EXTRA_MODULES = ("lxml", "mammoth", "markdownify", "pypdf", "tree_sitter")


def suffix_of(path: str) -> str:
    return posixpath.splitext(path)[1].lower()


def is_code(path: str) -> bool:
    return suffix_of(path) in _GRAMMARS


def may_have_links(path: str) -> bool:
    return suffix_of(path) in (*_MARKDOWN, *_HTML, ".docx")


def max_bytes(path: str) -> int:
    return _MAX_BINARY_BYTES if suffix_of(path) in _BINARY else _MAX_TEXT_BYTES


def missing_extra(path: str) -> str | None:
    """Returns what to install if the file's reader is not installed, and otherwise None."""
    suffix = suffix_of(path)
    if suffix in (*_HTML, *_BINARY, *_GRAMMARS) and not all(map(find_spec, _EXTRA_MODULES)):
        return f"to read {suffix} files, run in the checkout: pip install '.[documents]'"
    return None


def read_document(path: str, content: bytes | str) -> Document:
    """Returns a file's passages. Raises `ValueError`, with the reason, if it cannot be read.

    A file with an unknown ending is read as plain text, and so is text that is named as a PDF or a
    Word file, because the caller has then extracted it.
    """
    suffix = suffix_of(path)
    if suffix in _MARKDOWN:
        return read_markdown(_text_of(content))
    is_binary = suffix in _BINARY and isinstance(content, bytes)
    if not (is_binary or suffix in _HTML or suffix in _GRAMMARS):
        return Document([Passage(it.text, line=it.line) for it in split(_text_of(content))])
    if problem := missing_extra(path):
        raise ValueError(problem)
    from . import code, rich_text  # they import the extra's libraries

    if suffix in _GRAMMARS:
        return code.read_code(_GRAMMARS[suffix], _text_of(content))
    try:
        if isinstance(content, str) or suffix in _HTML:
            return rich_text.read_html(content)
        return rich_text.read_pdf(content) if suffix == ".pdf" else rich_text.read_word(content)
    except Exception as error:  # a damaged file makes these libraries raise errors of any type
        raise ValueError(f"it cannot be read as {suffix}: {error}") from None


def _text_of(content: bytes | str) -> str:
    """Returns the content as text whose lines end with a line feed alone."""
    try:
        text = content.decode() if isinstance(content, bytes) else well_formed(content)
    except UnicodeDecodeError:
        raise ValueError("it is not UTF-8: save it as that") from None
    if "\0" in text:
        raise ValueError("it holds NUL characters: save it as UTF-8 text")
    return re.sub(r"\r?\r\n|\r", "\n", text.removeprefix("\ufeff"))

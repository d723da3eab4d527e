"""Reads HTML, Word and PDF files, with the libraries of the `documents` extra."""

import logging
import re
from io import BytesIO
from zipfile import ZipFile

import mammoth
import pypdf
from bs4 import BeautifulSoup, UnicodeDammit
from markdownify import MarkdownConverter

from ...shared.limits import MIB
from ...shared.taxonomy import well_formed
from .markdown import read_markdown
from .passages import MAX_HEADING_CHARS, Document, Passage, split

_MAX_UNZIPPED_BYTES = 256 * MIB
_XML_DECLARATION = re.compile(r"\A\s*<\?xml[^>]*>")  # XHTML's, about which the parser would warn
_NOT_CONTENT = ["script", "style", "template", "noscript", "nav", "svg", "title"]

# pypdf logs each flaw of a file that it can read anyway, which would clutter a command's output.
logging.getLogger("pypdf").addHandler(logging.NullHandler())


def read_html(content: bytes | str) -> Document:
    """Reads a page's text, headings, tables and links, without its scripts and navigation."""
    if isinstance(content, bytes):  # lxml would not notice that a page is in an old encoding
        content = UnicodeDammit(content, is_html=True).unicode_markup or ""
    # Python's own parser does not know that a `<p>`, `<li>` or `<td>` ends where the next starts.
    page = BeautifulSoup(_XML_DECLARATION.sub("", well_formed(content)), "lxml")
    named = page.select_one("title:not(svg title)")
    title = " ".join(named.get_text().split()) if named else ""
    for element in page.find_all(_NOT_CONTENT):
        element.decompose()
    for image in page.find_all("img"):
        image.replace_with(str(image.get("alt") or ""))
    converter = MarkdownConverter(
        heading_style="atx", escape_underscores=False, escape_asterisks=False
    )
    text = converter.convert_soup(page).replace("\r", "").replace("\0", "")
    document = read_markdown(well_formed(text), may_have_front_matter=False)
    document.title = well_formed(title[:MAX_HEADING_CHARS]) or document.title
    for passage in document.passages:
        passage.line = None  # it counts the lines of the Markdown, which are not the file's
    return document


def read_word(content: bytes) -> Document:
    """Reads a .docx file's text, headings, tables and footnotes."""
    if not content.startswith(b"PK"):
        raise ValueError("it has a password, or is in another format such as .doc")
    with ZipFile(BytesIO(content)) as archive:
        if sum(member.file_size for member in archive.infolist()) > _MAX_UNZIPPED_BYTES:
            raise ValueError(f"it unzips to more than {_MAX_UNZIPPED_BYTES} bytes")
    converted = mammoth.convert_to_html(
        BytesIO(content),
        style_map="p[style-name='Title'] => h1:fresh",
        convert_image=lambda image: [],
    )
    return read_html(converted.value)


def read_pdf(content: bytes) -> Document:
    """Reads the text of a PDF, page by page."""
    if b"%PDF-" not in content:
        raise ValueError("it is not a PDF, whatever its name says")
    reader = pypdf.PdfReader(BytesIO(content))
    if reader.is_encrypted and not reader.decrypt(""):
        raise ValueError("it needs a password")
    passages = [
        Passage(piece.text, page=number)
        for number, page in enumerate(reader.pages, 1)
        for piece in split(well_formed(page.extract_text().replace("\0", "")))
    ]
    if not passages:
        raise ValueError("it has no text: a scan needs OCR first")
    title = reader.metadata.title if reader.metadata else None
    return Document(passages, well_formed(str(title or "")).strip()[:MAX_HEADING_CHARS])

from io import BytesIO
from zipfile import ZipFile

import pytest
from pypdf import PdfWriter
from pypdf.generic import DictionaryObject, NameObject, StreamObject

from epigraph.client.documents import readers
from epigraph.client.documents.readers import read_document
from epigraph.client.documents.rich_text import read_html


def pdf(*pages, password=None):
    def dictionary(**entries):
        named = {k: NameObject(f"/{v}") if isinstance(v, str) else v for k, v in entries.items()}
        return DictionaryObject({NameObject(f"/{key}"): it for key, it in named.items()})

    writer, file = PdfWriter(), BytesIO()
    font = dictionary(Type="Font", Subtype="Type1", BaseFont="Helvetica")
    for text in pages:
        page, stream = writer.add_blank_page(600, 800), StreamObject()
        stream.set_data(f"BT /F 12 Tf 50 700 Td ({text}) Tj ET".encode())
        page[NameObject("/Resources")] = dictionary(Font=dictionary(F=font))
        page.replace_contents(stream)
    if password:
        writer.encrypt(password)
    writer.write(file)
    return file.getvalue()


def word(*paragraphs):
    body = "".join(
        f'<w:p><w:pPr><w:pStyle w:val="{style}"/></w:pPr><w:r><w:t>{text}</w:t></w:r></w:p>'
        for style, text in paragraphs
    )
    namespace = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
    with ZipFile(file := BytesIO(), "w") as archive:
        content = f'<w:document xmlns:w="{namespace}"><w:body>{body}</w:body></w:document>'
        archive.writestr("word/document.xml", content)
    return file.getvalue()


PAGE = """<html><head><meta charset="windows-1252"><title>Menu</title><script>var x</script></head>
<body><nav>Home</nav><h2>Caf\xe9</h2><p>Tea costs 3 &euro;. See <a href="Lease.PDF">the lease</a>.
""".encode("cp1252")


def test_pdf_word_and_html_are_searched_and_cited(notes, write):
    files = {
        "Lease.PDF": pdf("Parties", "The deposit is 900."),
        "rules.docx": word(("Heading1", "Pets"), ("Normal", "Cats are allowed.")),
        "menu.html": PAGE,
        "scan.pdf": pdf(""),
        "locked.pdf": pdf("Secret", password="made-up"),
        "torn.docx": b"PK",
    }
    report = notes.ingest(write(files), name="v")
    assert (report.added, report.failed) == (3, ["v/locked.pdf", "v/scan.pdf", "v/torn.docx"])
    for line, cause in zip(report.skipped, ("password", "OCR", "not a zip"), strict=True):
        assert cause in line

    def first_line(query):
        return notes.context(query, type="Passage", mode="keywords").text.splitlines()[0]

    assert first_line("deposit") == "[v/Lease.PDF p.2] The deposit is 900."
    assert first_line("cats") == "[v/rules.docx] Pets: Cats are allowed."
    assert (
        first_line("tea")
        == "[v/menu.html] Caf\xe9: Tea costs 3 \u20ac. See [the lease](Lease.PDF)."
    )
    assert notes.get_node("doc:v/menu.html")["title"] == "Menu"
    assert notes.successors("doc:v/menu.html", type="LINKS_TO") == ["doc:v/Lease.PDF"]


def test_without_the_extra_the_report_names_it(notes, write, monkeypatch):
    monkeypatch.setattr(readers, "_EXTRA_MODULES", ["not_installed"])
    report = notes.ingest(write({"a.md": "Text.", "b.pdf": pdf("Text.")}), name="v")
    assert report.skipped == [
        "v/b.pdf: to read .pdf files, run in the checkout: pip install '.[documents]'"
    ]


CODE = {
    "a.py": "import os\n\n# Adds.\n@cache\ndef one():\n    pass\n\n\nclass two:\n    x = 1",
    "a.ts": "import x from 'x'\n\n// Adds.\nexport const one = () => 1\ninterface two { x: 1 }",
    "a.js": "'use strict'\n\n// Adds.\nexport default function one() {}\nclass two {}",
    "a.go": "package a\n\n// Adds.\nfunc (t two) one() {}\ntype two struct{ x int }",
    "a.rs": "use a;\n\n/// Adds.\n#[inline]\nfn one() {}\nimpl two { fn x() {} }",
    "a.c": "#include <a.h>\n\n// Adds.\nint *one(void) { return 0; }\nstruct two { int x; };",
    "a.cpp": "#include <a>\n\n// Adds.\ntemplate <class T> T one() {}\nclass two { int x; };",
    "a.java": "package a;\n\n// Adds.\nclass one {}\nenum two { X }",
    "a.cs": "using A;\n\n// Adds.\nclass one {}\nstruct two {}",
    "a.rb": "require 'a'\n\n# Adds.\ndef one\nend\nmodule Two\nend",
    "a.php": "<?php\n\n// Adds.\nfunction one() {}\nclass two {}",
    "a.sh": "set -e\n\n# Adds.\none() { :; }\nfunction two { :; }",
}


@pytest.mark.parametrize("name", CODE)
def test_code_is_split_at_its_definitions(name):
    passages = read_document(name, CODE[name]).passages
    assert [it.heading.lower() for it in passages] == ["", "one", "two"]
    assert passages[1].line == 3
    assert "".join(it.text for it in passages).replace("\n", "") == CODE[name].replace("\n", "")


def test_a_long_class_is_split_at_its_methods():
    methods = "".join(f"    def m{n}(self):\n        return {n}\n\n" for n in range(40))
    passages = read_document("a.py", f'class A:\n    """Doc."""\n\n{methods}X = 1 +\n').passages
    assert [it.heading for it in passages] == ["A", *(f"A > m{n}" for n in range(40)), ""]
    assert (passages[2].line, passages[2].text) == (7, "def m1(self):\n        return 1")


def test_a_page_may_leave_out_the_end_tags_that_html_makes_optional():
    page = "<svg><title>Icon</title></svg><h1>List</h1><ul>" + "<li>caf\xe9" * 600
    document = read_document("a.html", f"{page}</ul><table><tr><td>1<td>2</table>".encode())
    lines = "\n".join(it.text for it in document.passages).splitlines()
    assert (document.title, lines.count("* caf\xe9"), lines[-1]) == ("List", 600, "| 1 | 2 |")


def test_text_between_a_pages_first_two_rules_is_not_front_matter():
    document = read_document("memo.html", b"<hr><p>Owner: Dana</p><hr><p>Body</p>")
    assert "Owner: Dana" in "".join(it.text for it in document.passages)


@pytest.mark.parametrize(
    ("name", "cause"), [("login.pdf", "not a PDF"), ("old.docx", "another format")]
)
def test_a_file_with_the_wrong_ending_is_refused_with_the_cause(name, cause):
    with pytest.raises(ValueError, match=cause):
        read_document(name, b"<html>Please log in</html>")


@pytest.mark.filterwarnings("error")
def test_a_page_is_read_as_a_browser_reads_it():
    page = b'<?xml version="1.0"?>\n<html><body><p>Paid &check;</p></body></html><p>Thanks'
    assert [it.text for it in read_html(page).passages] == ["Paid \u2713\n\nThanks"]

import os
from pathlib import Path

import pytest

from epigraph import InvalidRequest, NotFound
from epigraph.client.memory.passages import split_document

GUIDE = """\
---
title: The guide
---
# Guide

## Ports

The API listens on 8443. See [setup](sub/set%20up.md#top), [[Glossary|words]] and [this][r].

```sh
# not a heading, nor [a link](faq.md)
```

## Backups

They run [at night](https://example.org/faq.md).

[r]: /notes.txt
"""


@pytest.fixture
def notes(operator, request):
    return operator.graph(request.node.name[5:45])


@pytest.fixture
def folder(tmp_path):
    files = {"guide.md": GUIDE, "sub/set up.md": "[Back](../guide)", "notes.txt": "# Plain\n"}
    for name, text in (files | {"faq.md": "Ask.", ".git/x.md": "No", "x.png": "No"}).items():
        (tmp_path / "docs" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "docs" / name).write_text(text)
    return tmp_path / "docs"


def counts(ingested):
    return ingested.added, ingested.changed, ingested.unchanged, ingested.removed


def links(graph):
    edges = (it for it in graph.iter_edges("LINKS_TO") if it.source.startswith("doc:"))
    return sorted((Path(it.source).stem, Path(it.target).stem) for it in edges)


def contents(graph):
    edges = sorted((it.source, it.target, it.properties["type"]) for it in graph.iter_edges())
    return {it.id: it.properties for it in graph.iter_nodes()}, edges


def test_a_folder_becomes_passages_with_their_places_and_links(notes, folder):
    shares = []
    assert counts(notes.ingest(folder, on_progress=shares.append)) == (4, 0, 0, 0)
    assert shares == [0, 0.25, 0.5, 0.75, 1]
    guide = f"doc:{folder}/guide.md"
    assert notes.get_node(guide)["title"] == "The guide"
    places = [(it.properties["heading"], it.properties["line"]) for it in notes.parts(guide)]
    assert places == [("", 1), ("Guide > Ports", 6), ("Guide > Backups", 14)]
    assert links(notes) == [("guide", "notes"), ("guide", "set up"), ("set up", "guide")]
    found = notes.search("8443", mode="keywords", type="Passage", neighbours=False)[0]
    assert (found.properties["source"], found.properties["line"]) == (f"{folder}/guide.md", 6)


def test_a_second_run_changes_only_what_changed(operator, notes, folder):
    version = notes.ingest(folder).version
    again = notes.ingest(str(folder) + "/")
    assert (counts(again), again.version) == ((0, 0, 4, 0), version)
    assert counts(notes.ingest(folder / "faq.md")) == (0, 0, 1, 0)

    (folder / "glossary.md").write_text("Words.")
    (folder / "notes.txt").unlink()
    assert counts(notes.ingest(folder)) == (1, 0, 3, 1)
    assert links(notes) == [("guide", "glossary"), ("guide", "set up"), ("set up", "guide")]

    before = {it.id: it.version for it in notes.iter_nodes()}
    (folder / "guide.md").write_text(GUIDE.replace("night", "dawn"))
    (folder / "sub/set up.md").write_text("No way back.")
    edited = notes.ingest(folder)
    assert (counts(edited), edited.passages) == ((0, 2, 2, 0), 2)
    assert sum(before.get(it.id) != it.version for it in notes.iter_nodes()) == 4
    afresh = operator.graph("afresh")
    afresh.ingest(folder)
    assert contents(notes) == contents(afresh)


def test_links_follow_the_documents_that_come_and_go(operator, notes):
    texts = {"a.md": "See [[page]] and [this](b).", "deep/page.md": "Deep.", "b/index.md": "Index."}
    notes.ingest(texts)
    longer = texts["a.md"] + "\n# More"
    changes = [{"page.md": "Top.", "b.md": "B.", "a.md": longer}, {"page.md": None, "b.md": None}]
    changes += [{"page.md": "Top again."}]
    for step, change in enumerate(changes):
        notes.ingest(texts := texts | change)
        (fresh := operator.graph(f"global:fresh{step}")).ingest(texts)
        assert contents(notes) == contents(fresh)


def test_a_passage_that_moves_keeps_what_users_gave_it(notes):
    notes.ingest({"a.md": "# One\n\nFirst.\n", "b.md": "Other."}, name="wiki")
    (passage,) = notes.parts("doc:wiki/a.md")
    notes.update_node(passage.id, {"checked": True})
    notes.ingest({"a.md": "# New\r\n\r\nText.\r\n\r\n# One\r\n\r\nFirst.\r\n"}, name="wiki")
    assert notes.get_node(passage.id) == passage.properties | {"line": 5, "checked": True}
    assert counts(notes.ingest({"a.md": None}, name="wiki")) == (0, 0, 0, 1)
    assert [it.properties["source"] for it in notes.iter_nodes()] == ["wiki/b.md"] * 2


def test_nothing_is_removed_by_a_mistake(notes, folder, tmp_path):
    notes.ingest(folder)
    (tmp_path / "docs2").mkdir()
    with pytest.raises(InvalidRequest, match="holds no file"):
        notes.ingest(tmp_path / "docs2", name=str(folder))
    with pytest.raises(NotFound):
        notes.ingest(tmp_path / "none")
    (tmp_path / "docs2/guide.md").write_text("Another.")
    assert counts(notes.ingest(tmp_path / "docs2")) == (1, 0, 0, 0)
    before = contents(notes)
    (folder / "faq.md").write_bytes(b"caf\xe9")
    (folder / "glossary.md").symlink_to(tmp_path / "docs2/guide.md")
    os.mkfifo(folder / "pipe.txt")
    reasons = [it.partition(": ")[2][:15] for it in notes.ingest(folder).skipped]
    assert reasons == ["it is not UTF-8", "it is a link th", "it is not a reg"]
    assert contents(notes) == before
    with pytest.raises(InvalidRequest, match=r"faq\.md: it is not UTF-8"):
        notes.ingest(folder / "faq.md")


@pytest.mark.parametrize("name", ["a.md", "a.txt"])
def test_a_long_text_is_split_at_sentences_and_loses_none(name):
    sentences = [f"Caf\xe9 number {n} opens at nine." for n in range(300)]
    paragraphs = (" ".join(sentences[start : start + 60]) for start in range(0, 300, 60))
    text = "# Caf\xe9s\n\n" + "\n\n".join(paragraphs)
    _, passages = split_document(name, text)
    assert " ".join(it.text for it in passages).endswith(" ".join(sentences))
    for passage in passages:
        assert len(passage.text) <= 1000
        assert passage.text.endswith((".", "Caf\xe9s"))
        assert passage.text.split("\n")[0] in text.split("\n")[passage.line - 1]


def test_an_embedded_image_is_left_out_and_another_long_word_is_kept():
    word = "x" * 30_500
    _, passages = split_document("a.md", f"![A plot](data:image/png;base64,{word})\n\n{word} End")
    assert passages[0].text == "![A plot](data:image/png;base64,)"
    assert "".join(it.text for it in passages[1:]) == f"{word} End"
    assert {it.line for it in passages[1:]} == {3}


@pytest.mark.parametrize(("count", "below"), [(90, "After."), (30, "\n### Next\n\nAfter.")])
def test_a_paragraph_straight_above_a_rule_loses_nothing(count, below):
    sentences = [f"Step {n} is to wait." for n in range(count)]
    _, passages = split_document("a.md", f"{' '.join(sentences)}\n---\n{below}")
    assert " ".join(it.text for it in passages).startswith(" ".join(sentences))

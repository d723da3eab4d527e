import json
import os
import signal
import subprocess
from pathlib import Path

import pytest

from epigraph import InvalidRequest, NotFound
from epigraph.client.documents.readers import read_document
from epigraph.shared.contracts.graphs import ListEdges
from tests.support.daemons import COMMAND
from tests.support.requests import sent  # noqa: F401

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
def folder(write):
    files = {"guide.md": GUIDE, "sub/set up.md": "[Back](../guide)", "notes.txt": "# Plain\n"}
    return write(files | {"faq.md": "Ask.", ".git/x.md": "No", "x.png": "No"})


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
    assert places == [("Guide > Ports", 6), ("Guide > Backups", 14)]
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
    assert reasons == [
        "it is not UTF-8",
        "it is not a reg",
        "it is a link to",
        "there is no rea",
        "it is hidden",
    ]
    assert contents(notes) == before
    with pytest.raises(InvalidRequest, match=r"faq\.md: it is not UTF-8"):
        notes.ingest(folder / "faq.md")


@pytest.mark.parametrize("name", ["a.md", "a.txt"])
def test_a_long_text_is_split_at_sentences_and_loses_none(name):
    sentences = [f"Caf\xe9 number {n} opens at nine." for n in range(300)]
    paragraphs = (" ".join(sentences[start : start + 60]) for start in range(0, 300, 60))
    text = "# Caf\xe9s\n\n" + "\n\n".join(paragraphs)
    passages = read_document(name, text).passages
    assert " ".join(it.text for it in passages).endswith(" ".join(sentences))
    for passage in passages:
        assert len(passage.text) <= 1000
        assert passage.text.endswith((".", "Caf\xe9s"))
        assert passage.text.split("\n")[0] in text.split("\n")[passage.line - 1]


def test_an_embedded_image_is_left_out_and_another_long_word_is_kept():
    word = "x" * 30_500
    passages = read_document(
        "a.md", f"![A plot](data:image/png;base64,{word})\n\n{word} End"
    ).passages
    assert passages[0].text == "![A plot](data:image/png;base64,)"
    assert "".join(it.text for it in passages[1:]) == f"{word} End"
    assert {it.line for it in passages[1:]} == {3}


@pytest.mark.parametrize(("count", "below"), [(90, "After."), (30, "\n### Next\n\nAfter.")])
def test_a_paragraph_straight_above_a_rule_loses_nothing(count, below):
    sentences = [f"Step {n} is to wait." for n in range(count)]
    passages = read_document("a.md", f"{' '.join(sentences)}\n---\n{below}").passages
    assert " ".join(it.text for it in passages).startswith(" ".join(sentences))


def sources(graph):
    return sorted(it.properties["source"] for it in graph.find(type="Document"))


def test_what_git_ignores_is_left_out_and_reported(notes, write):
    private = ["logins.txt", "build/a.md", "sub/logins.txt", "sub/mine.md", "sub/x.md", "local.md"]
    rules = {".gitignore": "\ufefflogins.txt\r\nbuild/\r\nx.md\r\n", "sub/.ignore": "/mine.md"}
    rules |= {
        "other/.gitignore": "!x.md",
        "../.gitignore": "*",
    }  # the last is outside it
    folder = write(dict.fromkeys([*private, "a.md", "other/x.md", "sub/b.md"], "Text.") | rules)
    subprocess.run(["git", "init", "-q", folder], check=True)
    (folder / ".git/info/exclude").write_text("local.md")
    (folder / "alias.txt").symlink_to("logins.txt")
    (folder / "linked").symlink_to("sub")
    skipped = notes.ingest(folder, name="r").skipped
    assert sources(notes) == ["r/a.md", "r/other/x.md", "r/sub/b.md"]
    expected = {*private, *rules, "build/", ".git/", "alias.txt", "linked/"}
    assert {it.partition(":")[0][2:] for it in skipped} == expected - {
        "build/a.md",
        "../.gitignore",
    }

    assert notes.ingest(folder / "sub", name="r/sub").added == 0
    assert notes.ingest(folder, name="r", include_ignored=True).added == len(private) + 1
    assert notes.ingest(folder, name="r").removed == len(private) + 1
    assert notes.ingest(folder / "logins.txt").added == 1


@pytest.mark.parametrize("encoding", ["latin-1", "utf-16"])
def test_an_ignore_file_that_cannot_be_read_whole_is_refused(notes, write, encoding):
    folder = write({"sub/.gitignore": "# caf\xe9\nb.md".encode(encoding), "sub/b.md": "Private."})
    with pytest.raises(InvalidRequest, match="gitignore' is not UTF-8"):
        notes.ingest(folder)


def test_a_name_that_is_not_utf8_is_reported(notes, write):
    report = notes.ingest(write({"a.md": "A.", "caf\udce9.md": "B.", "z.md": "C."}), name="v")
    assert (report.added, report.skipped) == (2, ["v/caf\ufffd.md: its name is not UTF-8"])


def test_passages_that_an_earlier_release_stored_keep_their_ids(notes):
    old = "@part/0123456789ab/doc:a.md"
    notes.add_node("doc:a.md", {"type": "Document", "title": "A", "source": "a.md", "digest": "0"})
    notes.add_node(old, {"type": "Passage", "heading": "A", "text": "# A\n\n[[b]]", "line": 1})
    assert counts(notes.ingest({"a.md": "# A\n\n[[b]]", "b.md": "B."})) == (1, 1, 0, 0)
    assert notes.successors(old) == ["doc:b.md"]


def test_a_link_does_not_depend_on_where_passages_are_cut():
    rows = "".join(f"{chr(9) * (n % 14)}- A row that is sown with [[p_{n}_]]\n" for n in range(99))
    sentences = " ".join(f"Then see [the page](s{n}.md) again." for n in range(99))
    fenced = "```\n" + "a line of the template\n" * 99 + "[[sample]]\n```\n"
    document = read_document("a.md", f"{rows}\n{sentences}\n\n{fenced}\n`[[code]]`")
    expected = [f"p_{n}_" for n in range(99)] + [f"s{n}.md" for n in range(99)]
    assert [link.path for link in document.links] == expected
    assert [link.path for it in document.passages for link in it.links] == expected
    assert all(link.path in it.text for it in document.passages for link in it.links)


@pytest.mark.parametrize(
    ("link", "target"),
    [
        ("[[top]]", "top.md"),
        ("[top](top.md)", "a/top.md"),
        ("[[./top]]", "a/top.md"),
        ("[[NEAR#Heading|label]]", "a/deep/er/near.md"),
        ("[it](near.md)", "a/deep/er/near.md"),
        ("| [[b/near\\|label]] |", "b/near.md"),
        ("![[er/near]]", "a/deep/er/near.md"),
        ("[it](Cafe%CC%81%20v1.2)", "b/caf\xe9 v1.2.md"),
        ("[[Coffee]]", "b/caf\xe9 v1.2.md"),
        ('---\nsee: "[[top]]"\n---\n', "top.md"),
        ("[[c/near]]", None),
        ("[it](./near.md)", None),
        ("![[lost.png]]", None),
    ],
)
def test_links_resolve_as_in_obsidian_or_are_reported(operator, write, tmp_path, link, target):
    files = dict.fromkeys(["top.md", "a/top.md", "b/near.md", "a/deep/er/near.md", "b/x.png"], "")
    files["b/caf\xe9 v1.2.md"] = "---\naliases: [Coffee]\n---\n"
    folder = write(files | {"a/from.md": f"{link}\n\n![[x.png]] [[#Own]] [up](../b)"})
    notes = operator.graph(f"global:{tmp_path.name}")
    for _ in range(2):
        assert len(notes.ingest(folder, name="v").broken_links) == (target is None)
        found = notes.successors("doc:v/a/from.md", type="LINKS_TO")
        assert found == ([f"doc:v/{target}"] if target else [])


@pytest.mark.parametrize(
    "fields", ["Aliases: [Tea]", "alias: Tea", "aliases: Chai, Tea", "title: Tea"]
)
def test_a_link_finds_a_note_by_any_name_in_its_front_matter(notes, fields):
    files = {
        "a.md": "---\nup: [[Tea]]\n---\nSo.[^1]\n\n[^1]: Ibid.",
        "b.md": f"---\n{fields}\n---\n",
    }
    report = notes.ingest(files, name=fields[:7])
    assert report.broken_links == []
    assert notes.successors(f"doc:{fields[:7]}/a.md", type="LINKS_TO") == [f"doc:{fields[:7]}/b.md"]


def test_a_logseq_graph_keeps_its_names_and_dates_but_not_its_backups(notes, write):
    linked = {
        "journals/2024_01_22.md": "- Pruned.",
        "pages/Why%3F.md": "- Because.",
        "pages/garden___roses.md": "- Red.",
        "pages/t.md": "title:: Tulips\nalias:: Tulipa, [[Bulbs, spring]]\n\n- Yellow.",
    }
    home = "- [[Jan 22nd, 2024]] [[why?]]\n\t- [[garden/roses]] [[Bulbs, spring]] [[Tulipa]]"
    backup = {"logseq/bak/pages/t/2024-01-01T10_00_00.000Z.Desktop.md": "- Deleted since."}
    report = notes.ingest(write(linked | backup | {"pages/home.md": home}), name="v")
    assert (report.added, report.broken_links) == (5, [])
    found = notes.successors("doc:v/pages/home.md", type="LINKS_TO")
    assert sorted(found) == [f"doc:v/{path}" for path in linked]
    assert notes.get_node("doc:v/pages/t.md")["title"] == "Tulips"
    assert notes.get_node("doc:v/journals/2024_01_22.md")["at"].astimezone().day == 22


def test_no_one_note_stops_a_run(notes):
    files = {
        "emoji.md": '---\nTitle: "\\ud83c\\udf39 Roses"\n---\n',
        "index.md": "\n\n".join(f"[[{number}{'x' * 900}]]" for number in range(1200)),
    }
    assert notes.ingest(files).added == 2
    assert notes.get_node("doc:emoji.md")["title"] == "\U0001f339 Roses"


def test_a_broken_link_is_mended_by_a_later_call(notes):
    assert notes.ingest({"a.md": "See [[b]]."}).broken_links == ["a.md: [[b]]"]
    notes.ingest({"b.md": "Here."})
    assert links(notes) == [("doc:a", "doc:b")]
    assert "broken_links" not in notes.get_node("doc:a.md")


def test_front_matter_becomes_properties(notes):
    fields = "type: log\ntags:\n  - soil\nph: 6.5\nv: 1.10\nland: no\ndone: true\ndate: 2025-04-02"
    notes.ingest({"Beds.md": f"---\n{fields}\n---\n## Tasks\n\nDig."})
    stored = notes.get_node("doc:Beds.md")
    expected = {"type": "Document", "title": "Beds", "tags": ["soil"], "ph": 6.5, "v": "1.10"}
    assert stored.items() >= (expected | {"land": "no", "done": True}).items()
    assert stored["front_matter"]["type"] == "log"
    assert [it.properties["text"] for it in notes.parts("doc:Beds.md")] == ["## Tasks\n\nDig."]
    assert notes.search("soil", mode="keywords")[0].id == "doc:Beds.md"
    assert notes.search("dig", mode="keywords", type="Passage", until="2025-05")

    notes.update_node("doc:Beds.md", {"mine": 1})
    notes.ingest({"Beds.md": "---\ntitle: Part 2: beds\n---\n## Tasks\n\nDig."})
    stored = notes.get_node("doc:Beds.md")
    assert stored.keys() == {"type", "title", "source", "digest", "front_matter", "mine"}
    assert stored["title"] == "Part 2: beds"
    assert "at" not in notes.parts("doc:Beds.md")[0].properties


@pytest.mark.parametrize("edit", ["", "\n# More\n\nNew."])
def test_a_renamed_file_keeps_its_passages_and_what_cites_them(notes, write, edit):
    text = "# Ports\n\nThe API listens on 8443.\n"
    folder = write({"old.md": text, "index.md": "[[old]] [[new]]", "gone.md": "Something else."})
    notes.ingest(folder, name="v")
    (passage,) = notes.parts("doc:v/old.md")
    notes.update_node(passage.id, {"checked": True})
    fact = notes.remember("The port is 8443", source=passage.id)
    (folder / "old.md").unlink()
    (folder / "gone.md").unlink()
    report = notes.ingest(write({"sub/new.md": text + edit, "other.md": "Unrelated."}), name="v")
    assert (report.renamed, counts(report)) == (1, (1, 0, 1, 1))
    assert report.broken_links == ["v/index.md: [[old]]"]
    (kept,) = notes.find(where={"checked": True})
    assert kept.properties["source"] == "v/sub/new.md"
    assert notes.successors(fact.id, type="SOURCE") == [kept.id]
    assert [it.source for it in notes.facts()] == [kept.id]
    assert links(notes) == [("index", "new")]


def test_watch_keeps_a_folder_in_step(shared_daemon, notes, write):
    folder = write({"a.md": "First."})
    command = [*COMMAND, "ingest", notes.name, folder, "--name", "v", "--watch", "--json"]
    target = {"GRAPH_SERVICE_ENDPOINTS": shared_daemon.endpoint}
    environment = os.environ | shared_daemon.environment | target
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE) as watcher:
        try:
            assert json.loads(watcher.stdout.readline())["added"] == 1
            (folder / "a.md").rename(folder / "b.md")
            assert json.loads(watcher.stdout.readline())["renamed"] == 1
            write({"new/c.md": "Second."})
            assert json.loads(watcher.stdout.readline())["added"] == 1
            watcher.send_signal(signal.SIGINT)
            assert watcher.wait(30) == 130
        finally:
            watcher.kill()
    assert sources(notes) == ["v/b.md", "v/new/c.md"]


def test_a_changed_document_reads_only_its_own_links(notes, folder, write, sent):  # noqa: F811
    notes.ingest(folder)
    sent.clear()
    notes.ingest(write({"sub/set up.md": "See the [answers](../faq.md)."}))
    sources = [it.source for it in sent if isinstance(it, ListEdges)]
    assert len(sources) == 2  # the document and its passage
    assert all(source and "set up.md" in source for source in sources)
    assert [link for link in links(notes) if link[0] == "set up"] == [("set up", "faq")]

"""The console reads a note as the index does, in each app's dialect."""

import pytest

from brain.web.rendering.blocks import render
from brain.web.rendering.nodes import elements, text_of
from brain.web.rendering.prose import value_nodes
from indexer.apps.dendron import Dendron
from indexer.apps.logseq import Logseq
from indexer.apps.obsidian import Obsidian
from indexer.notes.parse import parse
from indexer.notes.plain import plain_line

BLOCK = "((63bc6201-53b1-47a4-834f-83934b69ad49))"
MIXED = f"""# Plans
\t- TODO call @ada about [[the label|proj.plan]] #a.b
\t\t- DONE read {BLOCK} #[[two words]]
\t\t- [ ] see ![[dendron://notes/a.b#top,1:#end]]

- | a | b |
  |---|---|
  | [[one\\|two]] | #c/d |
"""


def links(nodes):
    return [(each[1]["target"], text_of(each[2:])) for each in elements(nodes) if "target" in each[1]]


@pytest.mark.parametrize("dialect", [Obsidian(), Logseq(), Dendron()])
@pytest.mark.parametrize("text", [MIXED, MIXED.replace("\n\t", "\n")])
def test_the_console_and_the_index_find_the_same_links_tags_and_tasks(text, dialect):
    note = parse("a.md", text, dialect)
    shown = [element[1] for element in elements(render(text, dialect))]
    tags = [each["tag"] for each in shown if "tag" in each]
    assert tags == note.tags
    assert [each["status"] for each in shown if "status" in each] == [task.status for task in note.tasks]
    indexed = {link.target for link in (*note.links, *note.implied_links)}
    pages_of_tags = {dialect.page_of_tag(f"#{tag}") for tag in tags} - {""}
    assert {each["target"] for each in shown if "target" in each} | pages_of_tags == indexed


def test_a_dendron_link_shows_its_label_in_a_note_a_property_and_a_snippet():
    text = "[[the label|proj.plan]] and [[dendron://notes/a.b]]"
    assert links(render(text, Dendron())) == [("proj.plan", "the label"), ("a.b", "a.b")]
    assert links(value_nodes("see", "[[the label|proj.plan]]", Dendron())) == [("proj.plan", "the label")]
    assert plain_line(text, Dendron(), bool) == "the label and a.b"


def test_a_snippet_from_deep_in_an_outline_is_prose():
    assert plain_line("- a\n\t\t\t\t- see **[[b]]**", Logseq(), bool) == "a · see b"


@pytest.mark.slow
def test_the_consoles_routes_use_the_vaults_dialect(box, serve):
    page = "- tags:: big cats\n- a quokka [label]([[Other]])\n- ```base\n  views: [{type: table}]\n  ```\n"
    box.write({"logseq/config.edn": "{}", "pages/Page.md": page, "pages/Other.md": "- x"})
    served = serve("serve")
    served.write({})
    owner = served.owner()
    shown = served.http.get("/api/note", params={"path": "pages/Page.md"}, headers=owner).json()
    found = served.http.get("/api/search", params={"q": "quokka"}, headers=owner).json()
    assert "tags::" not in text_of(shown["tree"])
    assert [each[1]["tag"] for each in elements(shown["properties"][0][1]) if "tag" in each[1]] == ["big cats"]
    assert [each[1]["path"] for each in elements(shown["tree"]) if each[0] == "a"] == ["pages/Other.md"]
    assert [each[1]["name"] for each in elements(shown["tree"]) if each[0] == "base"] == ["block 1"]
    assert "quokka label" in found["hits"][0]["snippet"]

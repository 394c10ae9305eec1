"""Links and anchors as MkDocs, Hugo, Docusaurus and GitHub read them."""

import pytest

from brain.edits.relink import Relinker
from indexer.links.resolver import Resolver
from indexer.notes.anchors import Anchors, parts_named
from indexer.notes.parse import parse


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize(
    "block",
    [
        '!!! tip "More"\n\n    [a](hens.md)\n\n        [code](no.md)\n',
        "!!! note\n\n    See [a].\n\n    [a]: hens.md\n\n        [code]: no.md\n",
        "> [!note]\n> See [a].\n>\n> [a]: hens.md\n\n    [code]: no.md\n",
        "???+ note\n\n\t[a](hens.md)\n",
        '=== "Tab"\n\n    !!! warning\n\n        ```\n        [code](no.md)\n        ```\n\n        [[hens.md]]\n',
        "- Item\n\n    !!! note\n\n        [a](hens.md)\n",
        "Term\n:   Meaning.\n\n    [a](hens.md)\n",
        '<figure markdown="span">\n  ![a](hens.md)\n</figure>\n',
        "```\n!!! note\n\n    [code](no.md)\n```\n\n    [code](no.md)\n\n[a](hens.md?plain=1) [b](?q=x)\n",
    ],
)
def test_a_link_in_a_sites_block_is_a_link_and_one_in_its_code_is_none(block, ending):
    assert [link.target for link in parse("a.md", block.replace("\n", ending)).links] == ["hens.md"]


@pytest.mark.parametrize(
    "written",
    ["{#oats}", "{: #oats .wide }", "{ id=oats }", '{.wide id="oats"}', "\\{#oats}", "{/* #oats */}", "## {#oats}"],
)
def test_a_headings_id_names_it_and_is_no_part_of_its_text(written):
    note = parse("a.md", f"# Winter feed {written}\n\nText.\n")

    assert note.title == "Winter feed"
    for name in ("Winter feed", "oats", "winter-feed", "Winter feed { oats}"):
        assert parts_named(note, name) == [(0, len(note.text))]
        assert not Anchors.of(note).lacks(name)


def test_other_braces_in_a_heading_are_text():
    assert [heading.text for heading in parse("a.md", "# Sets {a=1}\n# Map {x}\n").headings] == [
        "Sets {a=1}",
        "Map {x}",
    ]


def test_the_anchors_that_a_site_makes_are_not_broken():
    anchors = Anchors.of(parse("a.md", "(label)=\n# Feed\n\nText.[^1]\n{: #para }\n"))

    sound = ["label", "para", "L3-L4", ":~:text=Text", "feed:~:text=Text", "user-content-feed", "fn:1"]
    assert [part for part in [*sound, "fn:2", "gone"] if anchors.lacks(part)] == ["fn:2", "gone"]


def test_a_renamed_heading_keeps_its_id_and_so_do_the_links_to_it(box):
    box.write({"a.md": "## Feed {: #oats }\n", "b.md": "[x](a.md?v=1#oats) [[a#Feed]]\n"})

    box.agent("write").data("edit_note", path="a.md", heading="Feed", new_heading="Fodder")

    assert (box.vault / "a.md").read_text() == "## Fodder {: #oats }\n"
    assert (box.vault / "b.md").read_text() == "[x](a.md?v=1#oats) [[a#Fodder]]\n"


def test_a_link_to_a_folder_is_a_link_to_its_index(box):
    links = {"a.md": "[x](hens/)", "b.md": "[[hens]]", "hens/c.md": "[x](./#gone)", "hens/d/e.md": "[x](..)"}
    box.write(links | {"hens/README.md": "# Hens\n", "other/f.md": "[x](./)"})
    agent = box.agent("write")

    assert [row["path"] for row in agent.data("get_backlinks", path="hens/README.md")["backlinks"]] == list(links)
    assert [row["path"] for row in agent.data("find_broken_links")["links"]] == ["hens/c.md"]
    assert agent.data("move_note", path="hens/README.md", to="birds.md")["updated"] == list(links)


@pytest.mark.parametrize(
    ("moves", "right"),
    [
        ({"d/hens/index.md": "d/birds/index.md"}, "[x](birds/) [y](/d/birds) [[d/birds]]"),
        ({"d/hens/index.md": "d/hens/README.md"}, "[x](hens/) [y](/d/hens) [[d/hens]]"),
        ({"d/hens/index.md": "d/birds.md"}, "[x](birds.md) [y](/d/birds.md) [[d/birds]]"),
        ({"d/a.md": "d/hens/a.md"}, "[x](./) [y](/d/hens) [[d/hens]]"),
    ],
)
def test_a_link_to_a_folder_follows_its_index(moves, right):
    relinker = Relinker(Resolver(["d/a.md", "d/hens/index.md"]), moves)

    assert relinker.rewrite("d/a.md", "[x](hens/) [y](/d/hens) [[d/hens]]") == right


def test_only_the_names_that_lead_to_no_readable_file_are_broken_however_they_are_spelled(box):
    links = "[[Rye]] [[rye.md]] [[Ähre]] [[Twin]] [[Hidden]] [[Rye#Crust]] [[Spelt]] "
    links += "[x](Rye.md) [x](Sp%65lt.md) [x](Oat.md)"
    others = dict.fromkeys(("Food/Rye.md", "ähre.md", "A/Twin.md", "B/Twin.md", "Private/Hidden.md"), "Text.")
    box.write({"Index.md": links, **others})
    box.rules({"Private": {"read": False}})

    rows = box.agent().data("find_broken_links")["links"]

    assert [row["target"] for row in rows] == ["Hidden", "Rye#Crust", "Spelt", "Sp%65lt.md", "Oat.md"]

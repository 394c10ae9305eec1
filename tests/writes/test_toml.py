"""Frontmatter in TOML, as Hugo and Zola write it."""

from datetime import date

import pytest

from brain.base.errors import BrainError
from brain.edits.locked import is_locked
from brain.edits.properties import with_properties
from brain.edits.retag import Retagger
from indexer.notes.parse import parse

POST = """+++
title = "Keeping hens"
date = 2024-03-07T12:15:00Z
version = 1.10
related = ["[[Coop]]"]  # [[Not a link]]
grid = [[1, 2]]

[taxonomies]
tags = ["poultry", "back garden"]

[[extra.photos]]
cover = 'img/hen.png'
+++

Oats in winter.
"""


def fenced(block, ending="\n"):
    return f"+++\n{block}+++\nBody\n".replace("\n", ending)


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_a_post_has_its_title_date_tags_and_links(ending):
    note = parse("hens.md", POST.replace("\n", ending))

    assert (note.title, note.date, note.tags) == ("Keeping hens", date(2024, 3, 7), ["poultry", "back garden"])
    assert [link.target for link in note.links] == ["Coop"]
    assert note.frontmatter.properties["version"] == "1.10"
    assert note.prose.replace("\0", "").strip() == "Oats in winter."


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        (fenced('a = 1\nb = "open\n'), "TOML is broken near line 3"),
        (fenced("title: Hens\n"), "write name = value"),
        (fenced("a = " + "[" * 5000 + "]" * 5000 + "\n"), "nest deeper"),
        (fenced("a" + ".a" * 50_000 + " = 1\n"), "nest deeper"),
        (fenced("a = 0x" + "f" * 9000 + "\n"), "64 bits"),
        ("+++\na = 1\nBody\n", "a line of +++"),
    ],
    ids=["quote", "colon", "arrays", "dots", "number", "unclosed"],
)
def test_broken_toml_is_a_problem_and_is_not_edited(text, problem):
    assert problem in parse("a.md", text).problem
    with pytest.raises(BrainError, match="edit_note"):
        with_properties(text, {"a": 2})


def test_prose_between_two_lines_of_plus_signs_stays_prose():
    note = parse("a.md", "+++\nBreaking news #live\n+++\n")

    assert (note.problem, note.tags) == ("", ["live"])


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("block", "values", "unset", "right"),
    [
        ("Draft   = true  # why\nb = 'x'\n", {"draft": False}, [], "Draft   = false  # why\nb = 'x'\n"),
        ("a = 'x'\nb = 'y'\n", {"a": "z", "b": "it's"}, [], "a = 'z'\nb = \"it's\"\n"),
        (
            'a = 2024-01-01\nb = "2024-01-01"\n',
            dict.fromkeys("ab", "2025-02-03"),
            [],
            'a = 2025-02-03\nb = "2025-02-03"\n',
        ),
        ("a = 1\n", {"on": "2025-02-03T10:00:00Z"}, [], "a = 1\non = 2025-02-03T10:00:00Z\n"),
        ("a = 1.10\n", {"a": "1.20", "b": "1.20"}, [], 'a = 1.20\nb = "1.20"\n'),
        ("a = 1\n\n[extra]\nb = 2\n", {"c": ["x"]}, [], 'a = 1\nc = ["x"]\n\n[extra]\nb = 2\n'),
        ("[extra]\nb = 2 # kept\nc = 3\n", {"extra": {"b": 2, "c": 4}}, [], "[extra]\nb = 2 # kept\nc = 4\n"),
        ("t = [\n  'a',\n  'b', # two\n]\n", {"t": ["b", "c"]}, [], "t = [\n  'b', # two\n  'c',\n]\n"),
        ("a = 1\n", {"two words": {"k": "+++\n"}}, [], 'a = 1\n"two words" = {k = "+++\\n"}\n'),
        ("a = 1\nb = 2\n", {}, ["A", "absent"], "b = 2\n"),
        ("a = 1\n", {}, ["a"], ""),
        ("[extra]\nb = 2 # kept\nc = 3\n", {"Extra.b": 5}, ["extra.c"], "[extra]\nb = 5 # kept\n"),
        ("", {"a": 1}, [], "a = 1\n"),
    ],
)
def test_a_property_changes_alone_and_the_block_stays_toml(block, values, unset, right, ending):
    assert with_properties(fenced(block, ending), values, unset) == fenced(right, ending)


def test_blank_lines_may_stand_above_the_block_as_hugo_allows():
    assert with_properties("\n" + fenced("a = 1\n"), {"a": 2}) == "\n" + fenced("a = 2\n")


def test_null_is_refused_with_the_way_to_remove_a_property():
    with pytest.raises(BrainError, match="`unset`"):
        with_properties(fenced("a = 1\n"), {"a": None})


@pytest.mark.parametrize("text", [fenced("locked = true\n"), fenced('a = "\nlocked = true\n'), "+++\nlocked = true\n"])
def test_a_note_is_locked_even_if_its_toml_is_broken(text):
    assert is_locked(text)


def test_a_tag_is_renamed_among_the_taxonomies():
    assert Retagger("poultry", "birds").rewrite("hens.md", POST) == POST.replace("poultry", "birds")


def test_an_append_at_the_start_and_a_move_keep_the_block_whole(box):
    box.write({"hens.md": POST, "Coop.md": "Straw.\n", "img/hen.png": b"\x89PNG"})
    agent = box.agent("write")

    agent.data("append_note", path="hens.md", content="First.", position="start")
    agent.data("move_note", path="Coop.md", to="Shed.md")
    agent.data("move_note", path="img/hen.png", to="img/bird.png")

    right = POST.replace("Oats", "First.\n\nOats").replace("Coop", "Shed").replace("hen.png", "bird.png")
    assert (box.vault / "hens.md").read_text() == right

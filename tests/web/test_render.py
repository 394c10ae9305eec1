import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from brain.web.render import DEPTH, render, summary
from indexer.notes.parse import parse
from indexer.text.tokens import highlights


def elements(nodes):
    for node in nodes:
        if isinstance(node, list):
            yield node
            yield from elements(node[2:])


def text_of(nodes):
    return "".join(node if isinstance(node, str) else text_of(node[2:]) for node in nodes)


def attributes(source, tag):
    return [element[1] for element in elements(render(source)) if element[0] == tag]


def test_html_in_a_note_stays_text():
    source = '<script>alert(1)</script>\n\nA <img src=x onerror="alert(2)"> b'
    assert {element[0] for element in elements(render(source))} == {"pre", "p", "code"}
    assert text_of(render(source)) == source.replace("\n\n", "\n")


@pytest.mark.parametrize("address", ["javascript:alert(1)", "JaVaScRiPt:x", "data:text/html,x", "file:///etc", "//a.b"])
def test_only_web_and_mail_addresses_become_links(address):
    assert render(f"[label]({address})")[0][2] == ["span", {}, "label"]


def test_a_remote_picture_becomes_a_link_and_a_local_one_a_picture():
    source = "![far](https://example.org/a.png) ![[near.png]] ![near](my%20files/b.JPG)"
    assert attributes(source, "a") == [{"class": "remote", "href": "https://example.org/a.png"}]
    assert attributes(source, "img") == [{"target": "near.png"}, {"target": "my files/b.JPG"}]


@pytest.mark.parametrize(
    ("source", "target", "heading"),
    [
        ("[[Bread]]", "Bread", ""),
        ("[[Bread#Rye|dark]]", "Bread", "Rye"),
        ("![[Bread]]", "Bread", ""),
        ("[[#Rye]]", "", "Rye"),
        ("[[Q: why]]", "Q: why", ""),
        ("[x](Caf%C3%A9%20list.md#Top%20ten)", "Café list.md", "Top ten"),
        ("|a|\n|-|\n|[[Bread\\|loaf]]|", "Bread", ""),
    ],
)
def test_links_to_notes_keep_their_target_and_heading(source, target, heading):
    assert attributes(source, "a") == [{"target": target, "heading": heading}]


def test_code_holds_no_links_tags_or_highlights():
    source = "`[[A]] #b ==c==`\n\n```\n[[A]] #b ==c== https://example.org\n```"
    assert [element[0] for element in elements(render(source))] == ["p", "code", "pre"]


def test_the_tags_that_are_marked_are_those_that_are_indexed():
    source = "#🍞 #12 #2026-03 a#b #rye/dark, #हिन्दी"

    marked = [element[2] for element in elements(render(source)) if element[1].get("class") == "tag"]

    assert marked == [f"#{tag}" for tag in parse("a.md", source).tags] == ["#🍞", "#2026-03", "#rye/dark", "#हिन्दी"]


def test_tasks_callouts_tags_and_highlights_are_marked():
    source = "- [ ] open\n- [x] done\n- [/] begun\n\n> [!tip] Rest it\n> An hour.\n\n#baking/rye #12 ==warm=="
    marked = [(e[1]["class"], text_of(e[2:])) for e in elements(render(source)) if "class" in e[1]]
    assert marked == [
        ("task", "open"),
        ("task done", "done"),
        ("task", "begun"),
        ("callout", "Rest itAn hour."),
        ("title", "Rest it"),
        ("tag", "#baking/rye"),
        ("highlight", "warm"),
    ]


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_blocks_carry_their_lines_in_the_whole_file(end):
    source = end.join(["---", "a: 1", "---", "東京 東京 東京", "café", "", "last", ""])
    assert attributes(source, "p") == [{"lines": [4, 5]}, {"lines": [7, 7]}]


def test_endless_nesting_is_flattened_and_keeps_its_text():
    tree = render(">" * 5000 + " deep")
    assert text_of(json.loads(json.dumps(tree))) == "deep"
    assert len(list(elements(tree))) == DEPTH


PIECES = ["[", "]", "(", ")", "[[", "]]", "!", "<", ">", "\n", "\n\n", "- ", "> ", "[!a]", "[x] ", "`", "|", "#", "=="]


@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(st.lists(st.sampled_from([*PIECES, "javascript:", "https://a.b", "a", "é", "\udcff", "\x00"]), max_size=30))
def test_any_text_renders_and_no_link_runs_code(pieces):
    for element in elements(render("".join(pieces))):
        assert set(element[1]) <= {"lines", "class", "start", "href", "target", "heading"}
        assert element[1].get("href", "https://").lower().startswith(("http://", "https://", "mailto:"))


def test_a_wrapped_line_flows_on_and_a_short_one_keeps_its_break():
    wrapped = "word " * 15 + "end\nof it"
    assert text_of(render(wrapped)).endswith("end of it") and not attributes(wrapped, "br")
    assert attributes("Roses are red\nViolets are blue", "br")


@pytest.mark.parametrize(
    ("passage", "line"),
    [
        ("# Title\nSee **[[Note|this]]**.\n## More\n- [ ] task", "See this. More › task"),
        ("## Only a heading", "Only a heading"),
        ("| [[Starter\\|Levain]] | 100 g |\n|---|--:|", "Levain · 100 g"),
    ],
)
def test_a_passage_is_summed_up_as_one_plain_line(passage, line):
    assert summary(passage) == line


@pytest.mark.parametrize(
    ("query", "text", "marked"),
    [
        ("what eats the starter", "eat, eating, start, the starters", ["eat", "eating", "starters"]),
        ("running berries class", "run berry rung classes", ["run", "berry", "classes"]),
        ("CAFÉ 图书馆 (", "cafes, 在图书馆里", ["cafes", "图书馆"]),
        ("strasse c++ python", "Straße, C++, C, 用Python写", ["Straße", "C++", "Python"]),
        ("zeitungen", "Die Zeitung ist nicht auf dem Tisch", ["Zeitung"]),
        ("библиотека", "Книги в библиотеке", ["библиотеке"]),
        ("", "anything", []),
    ],
)
def test_the_forms_of_a_querys_words_are_highlighted(query, text, marked):
    assert [text[start:end] for start, end in highlights(query, text)] == marked

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from brain.web.rendering.blocks import render
from brain.web.rendering.documents import as_converted
from brain.web.rendering.nodes import DEPTH, elements, text_of
from brain.web.rendering.prose import value_nodes
from indexer.notes.dialect import PLAIN
from indexer.notes.parse import parse
from indexer.text.tokens import highlights


def shown(source):
    note = parse("a.md", source)
    return render(source, PLAIN, [(0, note.frontmatter.body_start), *note.comments])


def attributes(source, tag):
    return [element[1] for element in elements(shown(source)) if element[0] == tag]


def test_a_document_keeps_the_struck_text_and_footnotes_that_its_reader_marks():
    tree = as_converted("It costs ~~nine~~ ten[^1], [^2].\n\n[^1]: With tax.\n")
    assert [text_of([each]) for each in elements(tree) if each[0] in ("del", "sup")][:2] == ["nine", "1"]
    assert "[^2]" in text_of(tree) and "[^1]" not in text_of(tree)


def test_html_in_a_note_stays_text():
    source = '<script>alert(1)</script>\n\nA <img src=x onerror="alert(2)"> b'
    assert {element[0] for element in elements(render(source, PLAIN))} == {"pre", "p", "code"}
    assert text_of(render(source, PLAIN)) == source.replace("\n\n", "\n")


@pytest.mark.parametrize("address", ["javascript:alert(1)", "JaVaScRiPt:x", "data:text/html,x", "file:///etc", "//a.b"])
def test_only_web_and_mail_addresses_become_links(address):
    assert render(f"[label]({address})", PLAIN)[0][2] == ["span", {}, "label"]


def test_a_remote_picture_becomes_a_link_and_a_local_one_a_picture():
    source = "![far](https://example.org/a.png) ![[near.png]] ![near](my%20files/b.JPG)"
    assert attributes(source, "a") == [{"class": "remote", "href": "https://example.org/a.png"}]
    assert [each["target"] for each in attributes(source, "img")] == ["near.png", "my files/b.JPG"]


@pytest.mark.parametrize(
    ("source", "target", "heading"),
    [
        ("[[Bread]]", "Bread", ""),
        ("[[Bread#Rye|dark]]", "Bread", "Rye"),
        ("[[#Rye]]", "", "Rye"),
        ("[[Q: why]]", "Q: why", ""),
        ("[x](Caf%C3%A9%20list.md#Top%20ten)", "Café list.md", "Top ten"),
        ("|a|\n|-|\n|[[Bread\\|loaf]]|", "Bread", ""),
    ],
)
def test_links_to_notes_keep_their_target_and_heading(source, target, heading):
    assert [(each["target"], each["heading"]) for each in attributes(source, "a")] == [(target, heading)]


def test_code_holds_no_links_tags_or_highlights():
    source = "`[[A]] #b ==c==`\n\n```\n[[A]] #b ==c== https://example.org\n```"
    assert [element[0] for element in elements(render(source, PLAIN))] == ["p", "code", "pre"]


def test_the_tags_that_are_marked_are_those_that_are_indexed():
    source = "#🍞 #12 #2026-03 a#b #rye/dark, #हिन्दी"

    marked = [element[2] for element in elements(render(source, PLAIN)) if "tag" in element[1]]

    assert marked == [f"#{tag}" for tag in parse("a.md", source).tags] == ["#🍞", "#2026-03", "#rye/dark", "#हिन्दी"]


def test_tasks_callouts_and_highlights_are_marked():
    source = (
        "- [ ] open\n- [x] done\n- [/] begun\n- [-] off\n\n> [!tip] Rest it\n> An hour.\n\n==warm== ==and **bold**=="
    )
    marked = [(e[1]["class"], text_of(e[2:])) for e in elements(render(source, PLAIN)) if "class" in e[1]]
    assert marked == [
        ("task", "open"),
        ("task done", "done"),
        ("task", "begun"),
        ("task cancelled", "off"),
        ("callout", "Rest itAn hour."),
        ("title", "Rest it"),
        ("highlight", "warm"),
        ("highlight", "and bold"),
    ]


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_blocks_carry_their_lines_in_the_whole_file(end):
    source = end.join(["---", "a: 1", "---", "東京 東京 東京", "café", "", "last", ""])
    assert attributes(source, "p") == [{"lines": [4, 5]}, {"lines": [7, 7]}]


def test_endless_nesting_is_flattened_and_keeps_its_text():
    tree = render(">" * 5000 + " deep", PLAIN)
    assert text_of(json.loads(json.dumps(tree))) == "deep"
    assert len(list(elements(tree))) == DEPTH


PIECES = ["[", "]", "(", ")", "[[", "]]", "!", "<", ">", "\n", "\n\n", "- ", "> ", "[!a]", "[x] ", "`", "|", "#", "=="]
MORE_PIECES = ["$", "%%", "[^a]", ": ", "^a", "<b>", "</b>", "<a href=", "<img src=", " onclick=x", "|-|", "<div>"]
ATTRIBUTES = "lines class start href target heading style tag kind open status line title display width"


@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(
    st.lists(
        st.sampled_from([*PIECES, *MORE_PIECES, "javascript:", "https://a.b", "a", "é", "\udcff", "\x00"]), max_size=30
    )
)
def test_any_text_renders_and_no_link_runs_code(pieces):
    for element in elements(shown("".join(pieces))):
        assert set(element[1]) <= set(ATTRIBUTES.split())
        assert element[1].get("href", "https://").lower().startswith(("http://", "https://", "mailto:"))


def test_every_line_keeps_its_break_unless_the_vault_lets_lines_flow():
    source = "> [!note] Title\n> short\n> " + "word " * 15 + "end\n> of it"
    assert len(attributes(source, "br")) == 2
    assert [text_of([part]) for part in render(source, PLAIN, flowing=True)[0][2:]] == [
        "Title",
        f"short {'word ' * 15}end of it",
    ]


@pytest.mark.parametrize(
    ("source", "text"),
    [
        ("Price $20/$30 and US$5", None),
        ("$\\sin x<\\text{\\&lt;}$", "\\sin x<\\text{\\&lt;}"),
        ("a ^[b *c* [d] ==e==] f] ^[g", "a b c [d] e f] ^[g"),
        ("a == b and c == d, x^2, 50%% of", None),
        ("a <b>open and a </i>stray, List<T>", None),
        ("`%%code%% ^id`", "%%code%% ^id"),
        ("a %%one\ntwo%%b <!-- c -->d ^id", "a b d"),
        ("- item ^id\n  - child", "itemchild"),
        ("H<sub>2</sub>O <span style='x'><b>b</b></span>", "H2O b"),
        ("<div align=center>\n<b>a &amp; b</b>\n</div>", "\na & b\n"),
    ],
)
def test_text_is_shown_as_written_less_its_markup(source, text):
    assert text_of(shown(source)) == (text or source)


def test_blocks_keep_their_lines_after_a_comment():
    assert attributes("%%\né\n\n%%\n\nfirst %%a\nb%% on\n\nlast", "p") == [{"lines": [6, 7]}, {"lines": [9, 9]}]


def test_sizes_alignments_and_footnotes():
    source = "|a|b|c|\n|:-:|-:|-|\n|![[a.png\\|120]]|![64x48](b.svg)|<img src=c.png width=9>|\n\n"
    source += "B[^b] A[^a]\n\n[^a]: One\n\n[^b]: Two"
    assert [each.get("class") for each in attributes(source, "td")] == ["center", "right", None]
    assert [each["width"] for each in attributes(source, "img")] == [120, 64, 9]
    links = [(each[2], each[1]["line"]) for each in elements(shown(source)) if each[0] == "a"]
    assert links == [("1", 9), ("2", 7), ("2.", 5), ("1.", 5)]


def test_an_inline_footnote_holds_its_emphasis_and_links():
    asides = [each for each in elements(shown("Yes^[see *[[Bread]]*, p. 3] and no")) if each[0] == "small"]
    assert [text_of(each[2:]) for each in asides] == ["see Bread, p. 3"]
    assert [each[0] for each in elements(asides)] == ["small", "em", "a"]


def test_the_markdown_between_the_tags_of_a_fold_lies_within_it():
    inner = "<details open><summary>Two</summary>\n\n- b\n\n</details>"
    tree = shown(f"<details>\n<summary>One</summary>\n\n*a*\n\n{inner}\n\nc\n\n</details>\n\nd\n\n</details>")
    folds = [(each[1]["open"], "".join(text_of(each[2:]).split())) for each in elements(tree) if each[0] == "details"]
    assert folds == [(False, "OneaTwobc"), (True, "Twob")]


def test_a_property_is_shown_whole_with_its_links():
    nodes = value_nodes(
        "see", ["[[A#b|c]] and https://example.org/x.", "[x](javascript:y)", 0, False, {"k": "é"}], PLAIN
    )
    assert text_of(nodes) == "c and https://example.org/x. x 0 false k é"
    links = [each[1].get("target") or each[1]["href"] for each in elements(nodes) if each[0] == "a"]
    assert links == ["A", "https://example.org/x"]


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


def test_a_formula_of_several_lines_is_whole_and_code_that_shows_one_is_unchanged():
    formula = "$$\nA x\n=\nb\n$$\n"
    tags = [element[0] for element in elements(shown(formula))]
    assert "math" in tags and "h1" not in tags
    assert text_of(shown(f"```\n{formula}```\n")).strip() == formula.strip()

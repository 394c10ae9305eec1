import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from brain.base.errors import BrainError
from brain.edits.append import appended
from brain.edits.sections import find_heading, with_body, with_title
from indexer.apps.logseq import Logseq
from indexer.notes.blocks import read_body
from indexer.notes.dialect import PLAIN
from indexer.notes.parse import parse

ENDINGS = pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
KANBAN = '%% kanban:settings\n```\n{"kanban-plugin":"board"}\n```\n%%'
DRAWING = "---\nexcalidraw-plugin: parsed\n---\nAbout.\n\n{}%%\n# Excalidraw Data\n## Text Elements\nx ^abcdefgh\n%%"


def add(text, content, heading="", position="end"):
    return appended(parse("a.md", text), content, heading, position)


def refusal(function, *arguments):
    with pytest.raises(BrainError) as caught:
        function(*arguments)
    return caught.value


@ENDINGS
@pytest.mark.parametrize(
    ("text", "content", "heading", "right"),
    [
        ("a\n", "b", "", "a\n\nb\n"),
        ("a\nb #tag", "c\nd\n", "", "a\nb #tag\n\nc\nd\n"),
        ("a\n\n\n", "\n    code", "", "a\n\n\n    code\n"),
        ("---\na: 1\n---", "b", "", "---\na: 1\n---\n\nb\n"),
        ("# A\n# B\n", "z", "## A", "# A\n\nz\n\n# B\n"),
        ("# A\n\nB\n=\n", "z", "A", "# A\n\nz\n\nB\n=\n"),
        ("# A\n```\n# B\n```\n# C\n", "z", "A", "# A\n```\n# B\n```\n\nz\n\n# C\n"),
        ("# A\n## N\n\n# B\n## N\n", "z", "B#N", "# A\n## N\n\n# B\n## N\n\nz\n"),
        ("# T\nx\n## T\ny\n", "z", "## T", "# T\nx\n## T\ny\n\nz\n"),
        ("# T\nx\n## T\ny\n", "z", "# T", "# T\nx\n\nz\n\n## T\ny\n"),
        # Subsections
        ("## A\n- [ ] a\n### Done\n- [x] b\n", "- [ ] c", "A", "## A\n- [ ] a\n- [ ] c\n### Done\n- [x] b\n"),
        ("# A\nx\n## B\ny\n\n# C\n", "z", "a", "# A\nx\n\nz\n\n## B\ny\n\n# C\n"),
        ("# A\n## B\ny\n\n---\n# C\n", "## D", "a", "# A\n## B\ny\n\n## D\n\n---\n# C\n"),
        # Lists and tables
        ("- a\n\n", "- [ ] b", "", "- a\n- [ ] b\n\n"),
        ("- a\n  more\n\t- b\n", "- c", "", "- a\n  more\n\t- b\n- c\n"),
        ("- a\n", "\t- b", "", "- a\n\t- b\n"),
        ("* a\n\n* b\n", "- c\n  - d", "", "* a\n\n* b\n\n* c\n  - d\n"),
        ("8) a\n9) b\n", "1. c\n   d\n2. e", "", "8) a\n9) b\n10) c\n    d\n11) e\n"),
        ("1. [ ] a\n2. [ ] b\n", "- [ ] c\n  - d", "", "1. [ ] a\n2. [ ] b\n3. [ ] c\n   - d\n"),
        ("1. a\n1. b\n", "3. c", "", "1. a\n1. b\n1. c\n"),
        ("# A\n- a\n\nThat is all.\n", "- b", "A", "# A\n- a\n- b\n\nThat is all.\n"),
        ("- a\n\nLater.\n", "- b", "", "- a\n\nLater.\n\n- b\n"),
        ("- a\n%% more? %%\n", "- b", "", "- a\n- b\n%% more? %%\n"),
        ("# A\n- ```\n  a\n  ```\nx\n", "- b", "A", "# A\n- ```\n  a\n  ```\n- b\n\nx\n"),
        ("- a\n", "* * *", "", "- a\n\n* * *\n"),
        ("| a |\n|---|", "| b |", "", "| a |\n|---|\n| b |\n"),
        ("| a |\n|---|\n", "| b |\n|---|", "", "| a |\n|---|\n\n| b |\n|---|\n"),
        # Callouts and comments
        ("# A\n> [!tip]\n> # B\n> x\n# C\n", "z", "A", "# A\n> [!tip]\n> # B\n> x\n\nz\n\n# C\n"),
        ("> [!tip]\n> # B\n> x\n\ny\n", "z\n\nw", "B", "> [!tip]\n> # B\n> x\n>\n> z\n>\n> w\n\ny\n"),
        ("> # B\n> - x\n>\n> # C\n", "- z", "B", "> # B\n> - x\n> - z\n>\n> # C\n"),
        ("> [!todo]\n> - a\n", "> - b", "", "> [!todo]\n> - a\n> - b\n"),
        ("- ## A\n\t- x\n- ## B\n", "- z", "A", "- ## A\n\t- x\n\t- z\n- ## B\n"),
        ("# A\n%%\nx\n\n# B\n%%\n# C\n", "z", "A", "# A\n%%\nx\n\n# B\n%%\n\nz\n\n# C\n"),
        ("# A\n<!--\n\n# B\n- x\n-->\n", "- z", "A", "# A\n<!--\n\n# B\n- x\n-->\n\n- z\n"),
        ("<details>\n\n# A\nx\n\n</details>\n", "z", "A", "<details>\n\n# A\nx\n\nz\n\n</details>\n"),
        ("# A\n<div>\n\nx\n\n</div>\n", "z", "A", "# A\n<div>\n\nx\n\n</div>\n\nz\n"),
        # What closes a section
        ("## A\n- a\n\n---\n\n## B\n", "- b", "A", "## A\n- a\n- b\n\n---\n\n## B\n"),
        ("## A\n***\n## B\n", "z", "A", "## A\n\nz\n\n***\n## B\n"),
        ("x[^1]\n\n---\n[^1]: f\n    g\n", "## B", "", "x[^1]\n\n## B\n\n---\n[^1]: f\n    g\n"),
        ("x[^1]\n\n[^1]: f\n", "[^2]: g", "", "x[^1]\n\n[^1]: f\n\n[^2]: g\n"),
        ("[x]\n\n[x]: b.md\n", "z", "", "[x]\n\nz\n\n[x]: b.md\n"),
        ("one\n\n---\n", "two\n\n---", "", "one\n\n---\n\ntwo\n\n---\n"),
        ("## One\n\n---\n", "## Two", "", "## One\n\n---\n\n## Two\n"),
        ("- a\n\n^id\n", "- b", "", "- a\n- b\n\n^id\n"),
        ("| a |\n|---|\n^id\n", "| b |", "", "| a |\n|---|\n| b |\n^id\n"),
        ("- a\n\n^id\n\n---\n", "z", "", "- a\n\n^id\n\nz\n\n---\n"),
        (f"## A\n\n- [ ] a\n\n\n{KANBAN}", "- [ ] b", "A", f"## A\n\n- [ ] a\n- [ ] b\n\n\n{KANBAN}"),
        (f"## A\n\n{KANBAN}", "- [ ] b", "", f"## A\n\n- [ ] b\n\n{KANBAN}"),
        (DRAWING.format(""), "z", "", DRAWING.format("z\n\n")),
    ],
)
def test_an_append_lands_where_a_person_would_put_it(text, content, heading, right, ending):
    assert add(text.replace("\n", ending), content, heading) == right.replace("\n", ending)


@ENDINGS
@pytest.mark.parametrize(
    ("text", "content", "heading", "right"),
    [
        ("---\na: 1\n---\nx\n", "z", "", "---\na: 1\n---\nz\n\nx\n"),
        ("# A\n\n* a\n", "- b", "A", "# A\n\n* b\n* a\n"),
        ("# A\nx\n- a\n", "- b", "A", "# A\n- b\n\nx\n- a\n"),
        ("# A\n| h |\n|---|\n| a |\n", "| b |", "A", "# A\n| h |\n|---|\n| b |\n| a |\n"),
        ("# A\n## Monday\n", "## Tuesday\nz", "A", "# A\n## Tuesday\nz\n\n## Monday\n"),
        ("# A\n# B\n", "z", "A", "# A\n\nz\n\n# B\n"),
    ],
)
def test_a_prepend_lands_under_the_frontmatter_or_the_heading(text, content, heading, right, ending):
    assert add(text.replace("\n", ending), content, heading, "start") == right.replace("\n", ending)


def test_a_logseq_pages_properties_stay_first():
    page = parse("a.md", "tags:: x\n\n- a\n", Logseq())
    assert appended(page, "- b", position="start") == "tags:: x\n\n- b\n- a\n"


@pytest.mark.parametrize("opening", ["```py\nx", "~~~\n", "%%\nx\n", "<!-- x\n", "<pre>\n"])
def test_what_is_never_closed_is_not_appended_into(opening):
    assert refusal(add, f"# A\n{opening}", "z").details == {"line": 2}
    assert "swallow" in refusal(add, "# A\n# B\n", opening, "A").message


def test_a_missing_or_repeated_heading_is_refused_with_the_choices():
    missing = refusal(add, "# Plans\n# Tasks\n", "x", "Task")
    assert (missing.code, missing.details["candidates"]) == ("not_found", ["Tasks", "Plans"])
    repeated = refusal(add, "# A\nx\n# A\n", "x", "A")
    assert (repeated.code, repeated.details["candidates"]) == ("ambiguous_target", [{"line": 1}, {"line": 3}])
    assert find_heading(parse("a.md", "# A\nx\n# A\ny\n"), "A", line=4)[1] == (6, 12)


BLOCKS = [
    *("Words [[Link]] #tag.", "- [ ] task\n\t- sub", "1. one\n2. two", "| a |\n|---|\n| b |", "---", "^id", KANBAN),
    *("> [!note]\n> ## Inner\n> - quoted", "```\n# code\n```", "%%\n\n# hidden\n\n%%", "<!--\n\n# old\n-->"),
    *("[^1]: footnote", "[r]: Other.md", "### Sub", "# Top", "Under\n===", "    indented", "$$\nx\n$$"),
]
NOTES = st.lists(st.builds("{}{}".format, st.sampled_from(BLOCKS), st.sampled_from(["\n", "\n\n"])), max_size=5)


def leaves(text):
    """Each block that holds no other, with the kinds of all that hold it. An id stays last in its list."""

    def below(block, kinds):
        own = [(kinds, text[block.start : block.end].replace("\n^id", "").split())]
        return [leaf for child in block.children for leaf in below(child, (*kinds, child.kind))] or own

    return below(read_body(text, parse("a.md", text).frontmatter.body_start, PLAIN).root, ())


@settings(derandomize=True, database=None, deadline=None, max_examples=250)
@given(
    NOTES,
    NOTES,
    st.sampled_from(["NEW", "- NEW", "3. NEW", "#### NEW", "> NEW", "```\nNEW\n```"]),
    st.sampled_from(["", "Target"]),
    st.sampled_from(["end", "start"]),
    st.sampled_from(["\n", "\r\n"]),
)
def test_an_append_changes_nothing_in_the_parse_but_the_added_block(above, below, content, heading, position, ending):
    text = "".join(["Opening.\n\n", *above, "\n## Target\n", *below]).replace("\n", ending)
    assume(not (position == "start" and "".join(below).startswith("    ")))  # a list would take that in, and is refused
    result = add(text, content, heading, position)
    assert [leaf for leaf in leaves(result) if "NEW" not in leaf[1]] == leaves(text)
    new = [words for kinds, words in leaves(result) if "NEW" in words and "HtmlBlock" not in kinds]
    assert len(new) == 1 and set(new[0]) <= set(content.split())
    before, after = parse("a.md", text), parse("a.md", result)
    assert [link.target for link in after.links] == [link.target for link in before.links]
    assert (after.tags, [task.text for task in after.tasks]) == (before.tags, [task.text for task in before.tasks])
    if heading and not content.startswith("#"):
        assert [one.text for one in after.headings if one.start < result.index("NEW") and one.level < 3].count(heading)


@ENDINGS
@pytest.mark.parametrize(
    ("text", "body", "right"),
    [
        ("## A\nOld.\n\nOlder.\n\n## B\nOld.\n", "New.", "## A\nNew.\n\n## B\nOld.\n"),
        ("## A\n\nx\n### Sub\ny\n\n---\n## B\n", "New.\n", "## A\n\nNew.\n\n---\n## B\n"),
        ("## A\nx\n\n---\n## B\n", "## A\nNew.\n\n---\n", "## A\nNew.\n\n---\n## B\n"),
        ("## A\nx[^1]\n\n[^1]: f\n", "y[^1]", "## A\ny[^1]\n\n[^1]: f\n"),
        ("## A\n## B\n", "New.", "## A\n\nNew.\n\n## B\n"),
        ("## A\n\nx\n\n## B\n", "", "## A\n\n## B\n"),
        ("> ## A\n> x\n\ny\n", "p\nq", "> ## A\n> p\n> q\n\ny\n"),
    ],
)
def test_replacing_a_section_keeps_its_heading_and_what_closes_it(text, body, right, ending):
    note = parse("a.md", text.replace("\n", ending))
    assert with_body(note, note.headings[0], body) == right.replace("\n", ending)


@pytest.mark.parametrize(
    ("text", "title", "right"),
    [
        ("##  A ##\r\nx", "B", "##  B ##\r\nx"),
        ("A\r\n---\r\n", "B", "B\r\n---\r\n"),
        ("> ## C#\n", "B", "> ## B\n"),
        ('## <a name="a"></a> A ^id\n', "B", '## <a name="a"></a> B ^id\n'),
        ("##\n", "B", "## B\n"),
        ("A\n=\nx", "### B", "### B\nx"),
    ],
)
def test_a_renamed_heading_keeps_its_form(text, title, right):
    note = parse("a.md", text)
    assert with_title(note, note.headings[0], title) == right

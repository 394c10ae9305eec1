import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from brain.base.errors import BrainError
from brain.edits import diff as diffs
from brain.edits.names import check_name, safe_name
from brain.edits.text import encoded, overwritten, replaced, with_lf
from brain.history.patch import Patch
from indexer.notes.decode import decode
from indexer.notes.parse import parse

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=100)


def refusal(function, *arguments):
    with pytest.raises(BrainError) as caught:
        function(*arguments)
    return caught.value


@pytest.mark.parametrize(
    ("text", "old", "new", "right"),
    [
        ("a\r\nb\r\nc", "a\nb", "x\ny\nz", "x\r\ny\r\nz\r\nc"),
        ("a\nb\n", "a\r\nb", "x\r\ny", "x\ny\n"),
        ("a\r\nb\r\n", "\nb", "", "a\r\n"),
        ("a\r\nb\nc\r\nd\n", "a\nb\nc\nd", "a\nb\nX\nd", "a\r\nb\nX\r\nd\n"),
        ("price", "price", r"\1 $&", r"\1 $&"),
    ],
)
def test_an_edit_matches_across_line_end_styles_and_keeps_them(text, old, new, right):
    assert replaced("a.md", text, old, new) == (right, 1)


def test_an_edit_that_matches_nowhere_or_twice_says_where_to_look():
    missed = refusal(replaced, "a.md", "Intro\nThe  Gate is red.\n", "The gate is red", "x")
    assert (missed.code, missed.details["candidates"]) == ("not_found", [{"line": 2}])
    twice = refusal(replaced, "a.md", "red\r\nblue\r\nred", "red", "x")
    assert (twice.code, twice.details["candidates"]) == ("ambiguous_target", [{"line": 1}, {"line": 3}])
    assert refusal(replaced, "a.md", "aaa", "aa", "b").code == "ambiguous_target"


@pytest.mark.parametrize("text", ["a a\nb\na\nb\na\n", "a a\r\nb\na\r\nb\r\na\n"])
def test_a_line_or_a_span_picks_among_equal_matches(text):
    def lines(old, **choice):
        return replaced("a.md", text, old, old.upper(), **choice)[0].splitlines()

    assert lines("a", line=3) == ["a a", "b", "A", "b", "a"]
    assert lines("a", line=1, every=True) == ["A A", "b", "a", "b", "a"]
    assert lines("a\nb", line=4) == lines("a\nb", line=3) == ["a a", "b", "A", "B", "a"]
    assert lines("a", within=(text.rindex("b"), len(text))) == ["a a", "b", "a", "b", "A"]
    for choice, code in [({"line": 1}, "ambiguous_target"), ({"line": 2}, "not_found"), ({"line": 9}, "not_found")]:
        with pytest.raises(BrainError) as caught:
            lines("a", **choice)
        assert caught.value.code == code and {"line": 1} in caught.value.details["candidates"]


def test_a_replacement_that_would_explode_is_refused_before_it_is_built():
    with pytest.raises(BrainError, match="at most 16 MB"):
        replaced("a.md", "a" * 1_000_000, "a", "b" * 1_000_000, every=True)


@seeded
@given(st.lists(st.sampled_from(["a", "b", "\n", "\r\n"])).map("".join), st.text("ab\n", min_size=1), st.text("bc\n"))
def test_replacing_all_reads_the_same_as_on_plain_line_ends(text, old, new):
    text += old
    assert with_lf(replaced("a.md", text, old, new, every=True)[0]) == with_lf(text).replace(old, new)


def test_overwriting_keeps_the_line_ends():
    assert overwritten("a\r\nb\r\n", "x\ny\n") == "x\r\ny\r\n"
    assert overwritten("a\r\nb\n", "a\nb\n") == "a\r\nb\n"


@pytest.mark.parametrize(("data", "text"), [(b"caf\xe9", "café ✓"), (b"\xe9", "Ã©"), (b"\xff\xfea\x00b", "x")])
def test_text_that_would_not_read_back_is_refused(data, text):
    assert "write_note" in refusal(encoded, text, decode(data)[1]).message


def test_a_note_that_cannot_hold_a_character_is_not_edited_and_is_rewritten_as_utf8(box):
    legacy = "Café in Zürich.\n".encode("cp1252")
    box.write({"a.md": legacy})
    agent = box.agent("write")

    assert "UTF-8" in agent.refused("invalid_request", "append_note", path="a.md", content="图书馆")["message"]
    assert (box.vault / "a.md").read_bytes() == legacy

    agent.data("read_note", path="a.md")
    assert "saved as UTF-8" in agent.call("write_note", path="a.md", content="Café, 图书馆.\n")["warnings"][0]
    assert (box.vault / "a.md").read_bytes() == "Café, 图书馆.\n".encode()


@pytest.mark.parametrize("name", ["a:b.md", "why?.md", "CON.md", "nul", "com1.x.md", "a.", "a ", "a\nb", "é" * 128])
def test_a_name_that_another_platform_forbids_is_refused(name):
    assert refusal(check_name, name).code == "invalid_request"


@seeded
@given(st.text() | st.sampled_from(["CON", "aux.txt", "..", "a.md", "x" * 300, "Q: a/b #1?"]))
def test_any_title_gives_a_portable_name_that_can_be_linked(title):
    name = safe_name(title)
    check_name(f"{name}.md")
    check_name(name)
    assert not name.startswith(".")
    assert [link.target for link in parse("a.md", f"[[{name}]]").links] == [name]


@seeded
@given(*[st.lists(st.sampled_from([b"a\n", b"b\r\n", b"c", b"\r", b"\xff\xfe", b"\x00"])).map(b"".join)] * 2)
def test_a_patch_makes_either_version_from_the_other(before, after):
    patch = Patch.unpack(Patch.between(before, after).pack())
    assert (patch.forward(before), patch.backward(after)) == (after, before)
    assert patch.diff("a.md", "a.md").startswith("--- a/a.md\n+++ b/a.md\n")


def test_a_diff_counts_lines_in_the_whole_file():
    before = "".join(f"{n}\n" for n in range(1, 100)).encode()
    diff = Patch.between(before, before.replace(b"\n50\n", b"\nL\n")).diff("a.md", "b.md")
    assert diff == "--- a/a.md\n+++ b/b.md\n@@ -47,7 +47,7 @@\n 47\n 48\n 49\n-50\n+L\n 51\n 52\n 53\n"


@seeded
@given(*[st.lists(st.sampled_from(["a\n", "b\n", "c\r\n", "@@\n"]), max_size=40)] * 2)
def test_applying_a_diff_gives_the_new_text(old, new):
    made, done = [], 0
    for line in diffs.unified("".join(old), "".join(new), "a", "b").splitlines(keepends=True)[2:]:
        if line.startswith("@@"):
            first, _, length = line.split()[1][1:].partition(",")
            start = int(first) if length == "0" else int(first) - 1
            made, done = made + old[done:start], start
            continue
        if line[0] in " -":
            assert old[done] == line[1:]
            done += 1
        if line[0] in " +":
            made.append(line[1:])
    assert made + old[done:] == new


def test_texts_too_long_to_compare_have_no_diff_or_are_replaced_whole(monkeypatch):
    monkeypatch.setattr(diffs, "DIFF_LINES", 1)
    assert diffs.unified("a\nb\n", "a\nc", "a", "b") is None
    assert "".join(diffs.hunks("a\nb\n", "a\nc")) == "@@ -1,2 +1,2 @@\n-a\n-b\n+a\n+c\n\\ No newline at end of file\n"

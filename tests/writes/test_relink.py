import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from brain.base.errors import BrainError
from brain.edits.relink import Relinker
from indexer.links.resolver import Resolver
from indexer.notes.parse import parse

FILES = ["A/Gate.md", "A/Near.md", "A/pic.png", "B/Far.md", "B/Deep/Twin.md", "Root.md"]


@pytest.mark.parametrize(
    ("text", "right"),
    [
        ("[[gate]] ![[Gate#Top]] [[ Gate#^b1|it ]]", "[[New é]] ![[New é#Top]] [[ New é#^b1|it ]]"),
        ("| a |\r\n|---|\r\n| [[Gate\\|it]] |", "| a |\r\n|---|\r\n| [[New é\\|it]] |"),
        ("[[A/Gate]] [[Gate.md]] [[./Gate]] [[/A/Gate]]", "[[C/New é]] [[New é.md]] [[../C/New é]] [[/C/New é]]"),
        ('[x](Gate.md#a "t") [y](<./Gate.md>)', '[x](../C/New%20é.md#a "t") [y](<../C/New é.md>)'),
        ("[x](A/Gate.md) [y](Gate)\n\n[r]: Gate.md", "[x](C/New%20é.md) [y](../C/New%20é)\n\n[r]: ../C/New%20é.md"),
        ('---\nup: "[[Gate]]"\nall: [[Gate]]\n---\n', '---\nup: "[[New é]]"\nall: [[New é]]\n---\n'),
        ("[[gate]] [[Gate]]\n\n[Gate]: Gate.md", "[[New é]] [[New é]]\n\n[New é]: ../C/New%20é.md"),
        ("[[Gate]] [x][Gate]\n\n[Gate]: Gate.md", "[[New é]] [x][Gate]\n\n[Gate]: ../C/New%20é.md"),
        ("[as in Logseq]([[Gate]])", "[as in Logseq]([[New é]])"),
        ('<a href="Gate.md#a">x</a>', '<a href="../C/New%20é.md#a">x</a>'),
        ("`[[Gate]]`\n```\n[x](Gate.md)\n```\n[x](https://a.example/Gate.md) [[Gates]] Gate", None),
    ],
)
def test_every_form_of_link_follows_a_move_in_its_own_style(text, right):
    assert Relinker(Resolver(FILES), {"A/Gate.md": "C/New é.md"}).rewrite("A/Near.md", text) == (right or text)


def test_a_moved_note_keeps_its_own_links():
    text = '![](pic.png) <img src="pic.png"> [n](Near.md) [[near]] [f](../B/Far.md) [u](../Unwritten.md) [[#Top]]'
    assert Relinker(Resolver(FILES), {"A/Gate.md": "B/Deep/Gate.md"}).rewrite("A/Gate.md", text) == (
        '![](../../A/pic.png) <img src="../../A/pic.png"> [n](../../A/Near.md) [[near]] [f](../Far.md) '
        "[u](../../Unwritten.md) [[#Top]]"
    )


def test_a_name_that_still_leads_there_is_left_as_it_was_spelled():
    assert Relinker(Resolver(FILES), {"A/Gate.md": "C/Gate.md"}).rewrite("Root.md", "[[gate]]") == "[[gate]]"


def test_a_link_that_the_new_name_would_capture_is_made_exact():
    relinker = Relinker(Resolver(FILES), {"A/Gate.md": "Twin.md"})
    assert relinker.rewrite("Root.md", "[[Twin]] [[Gate]]") == "[[Deep/Twin]] [[Twin]]"


def test_an_apostrophe_is_doubled_only_within_single_quotes():
    text = "---\na: '[[Gate]]'\nb: \"it's [[Gate]]\"\n---\n'[[Gate]]'"
    assert Relinker(Resolver(FILES), {"A/Gate.md": "Al's.md"}).rewrite("Root.md", text) == (
        "---\na: '[[Al''s]]'\nb: \"it's [[Al's]]\"\n---\n'[[Al's]]'"
    )


def test_a_name_that_a_link_cannot_hold_is_refused():
    relinker = Relinker(Resolver(FILES), {"A/Gate.md": "C# (2).md"})
    assert relinker.rewrite("Root.md", "[x](A/Gate.md)") == "[x](C%23%20%282%29.md)"
    with pytest.raises(BrainError, match="cannot be written"):
        relinker.rewrite("Root.md", "[[Gate]]")


FOLDERS = st.sampled_from(["", "a/", "b/", "a/b/", "b/a/", "c d/"])
PATHS = st.builds("{}{}.md".format, FOLDERS, st.sampled_from(["x", "y", "Y z", "é (1)", "100%"]))
NAMES = st.builds("{}{}".format, st.sampled_from(["", "", "./", "../", "/"]), PATHS)
FORMS = st.sampled_from(["[[{bare}]]", "[[{upper}#h|l]]", "![[{name}]]", "[l](<{escaped}>)", "[l](<{escaped}#h>)"])


@settings(derandomize=True, database=None, deadline=None, max_examples=60)
@given(st.sets(PATHS, min_size=4, max_size=14), PATHS, st.lists(st.tuples(FORMS, NAMES), min_size=8), st.data())
def test_any_move_leaves_the_link_graph_the_same(files, to, links, data):
    files = sorted(files - {to})
    moves = {data.draw(st.sampled_from(files)): to}
    text = " ".join(
        form.format(name=name, bare=name[:-3], upper=name[:-3].upper(), escaped=name.replace("%", "%25"))
        for form, name in links
    )
    relinker, before, after = (
        Relinker(Resolver(files), moves),
        Resolver(files),
        Resolver(moves.get(f, f) for f in files),
    )
    for source in files:
        home = moves.get(source, source)
        for old, new in zip(parse(source, text).links, parse(home, relinker.rewrite(source, text)).links, strict=True):
            if led := before.resolve(old.target, source, old.style):
                assert after.resolve(new.target, home, new.style) == moves.get(led, led)

"""Replacements by a pattern and in prose alone, and properties that are renamed in their place."""

import pytest

from brain.edits import patterns

LOGSEQ = {"logseq/config.edn": "{}"}


def edited(box, text, tool="edit_note", **arguments):
    box.write({"N.md": text})
    box.agent("write").data(tool, path="N.md", **arguments)
    return (box.vault / "N.md").read_bytes().decode()


SPARED = [
    "[[tea]] ![[tea]] [[A#tea]] [[#tea]] ![[a.png|tea]] [x](tea.md) [x](https://x.org/tea 'tea') <img src='tea.png'>",
    "https://x.org/tea www.tea.org tea@x.org <https://tea.org> `tea` $tea$ $$tea$$ #tea {{tea}} <% tea %> [^tea]",
    "tea.com docs.tea.io example.org/green/tea?tea=1",
    "```tea\ntea\n```",
    "    tea",
    "> [!tea] Note\n\nA line. ^tea",
    "[x][tea] [tea]\n\n[tea]: https://tea.org",
    "tea:: x\n\n- Some [tea:: y] <code>tea</code> <!-- [[tea]] -->",
    "* tags:: tea\n+ cover.file:: tea.png",
]
REPLACED = [
    "{0}, *{0}*. {0}pot",
    "[[A|{0}]] [{0}](A.md) ![{0}](a.png)",
    "| {0} |\n|-|\n| x |",
    "kind:: {0}",
    "$5 {0} $6",
]


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_prose_only_spares_what_is_known_by_its_spelling(box, ending):
    front = "---\ntea: {0}\ntags: [tea]\ncover: tea.png\nup: '[[tea]]'\nlist:\n  - tea: green {0} # tea\n---\n"

    def note(word):
        return "\n\n".join([front.format(word), *SPARED, *(line.format(word) for line in REPLACED)]).replace(
            "\n", ending
        )

    assert edited(box, note("tea"), old_text="tea", new_text="chai", replace_all=True, prose_only=True) == note("chai")


def test_a_property_is_quoted_as_its_new_text_needs(box):
    text = "---\na: tea\nb: [tea, x]\nc: 'tea'\nd: 2020\n---\n"
    result = edited(
        box, text, old_text="tea|2020", new_text="it's: a, b", regex=True, replace_all=True, prose_only=True, line=2
    )
    assert result.startswith('---\na: "it\'s: a, b"\n')
    result = edited(box, text, old_text="tea", new_text="it's, so", replace_all=True, prose_only=True)
    assert result == "---\na: it's, so\nb: [\"it's, so\", x]\nc: 'it''s, so'\nd: 2020\n---\n"
    assert edited(box, text, old_text="2020", new_text="2021", prose_only=True) == text.replace("2020", "2021")


def test_the_names_by_which_logseq_knows_a_page_are_no_prose(box):
    box.write(LOGSEQ)
    text = "title:: tea\nalias:: green tea\nkind:: {0}\n\n- {0} #tea #[[tea]]\n"
    assert edited(
        box, text.format("tea"), old_text="tea", new_text="x", replace_all=True, prose_only=True
    ) == text.format("x")


def test_a_match_outside_prose_is_told_of_and_links_to_a_changed_heading_follow(box):
    box.write({"N.md": "## Tea time\n\n`Tea` `pot`\n", "M.md": "[[N#Tea time]]\n"})
    agent = box.agent("write")
    refusal = agent.refused("not_found", "edit_note", path="N.md", old_text="pot", new_text="x", prose_only=True)
    saved = agent.data("edit_note", path="N.md", old_text="Tea", new_text="Chai", prose_only=True)
    assert "prose_only: false" in refusal["message"]
    assert (saved["spared"], saved["updated"]) == (1, ["M.md"])
    assert (box.vault / "M.md").read_text() == "[[N#Chai time]]\n"


@pytest.mark.parametrize(
    ("text", "old", "new", "expected"),
    [
        ("on 3/2026 and 4/2025", r"(\d)/(?<year>\d+)", r"\g<year>-0\1", "on 2026-03 and 2025-04"),
        ("caf café", r"\bcaf\b", "bar", "bar café"),
        ("caf café", r"\<caf\>", "$5", "$5 café"),
        ("a\r\nb\r\n", "^", "> ", "> a\r\n> b\r\n"),
        ("a \r\nb\r\nTEA", r" $|b\n|(?i:tea)", r"-\n", "a-\r\n\r\n-\r\n-\r\n"),
    ],
)
def test_a_pattern_has_groups_and_knows_unicode_and_any_line_end(box, text, old, new, expected):
    assert edited(box, text, old_text=old, new_text=new, regex=True, replace_all=True) == expected


def test_a_bad_or_slow_pattern_is_refused(box, monkeypatch):
    box.write({"N.md": "a" * 5000 + "!\nb b\n"})
    agent = box.agent("write")
    monkeypatch.setattr(patterns, "SECONDS", 0.05)
    refused = [
        ("invalid_request", "(", ""),
        ("invalid_request", r"(a)\1", ""),
        ("invalid_request", "((a{1000}){1000}){1000}", ""),
        ("invalid_request", "(b)", "$1"),
        ("invalid_request", "b", "\\"),
        ("too_large", "(a|aa)+(a|aa)+$", ""),
        ("too_large", "a", "x" * 10_000),
        ("ambiguous_target", "b", ""),
        ("not_found", "c", ""),
    ]
    for code, old, new in refused:
        agent.refused(code, "edit_note", path="N.md", old_text=old, new_text=new, regex=True)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "---\r\nState: done # old\r\nyear: 2020\r\n---\r\nState: x",
            "---\r\nstatus: done # old\r\nyear: 2020\r\n---\r\nState: x",
        ),
        ('---\n{"state": [1], "a": {"state": 2}}\n---\n', '---\n{"status": [1], "a": {"state": 2}}\n---\n'),
        ('+++\nstate = "a" # old\n[x]\nstate = 1\n+++\n', '+++\nstatus = "a" # old\n[x]\nstate = 1\n+++\n'),
    ],
)
def test_a_property_is_renamed_in_its_place(box, text, expected):
    assert edited(box, text, "update_properties", rename={"state": "status"}) == expected


def test_logseqs_properties_are_renamed_and_names_can_swap(box):
    box.write(LOGSEQ)
    assert (
        edited(box, "a:: 1\nb:: 2\n\n- c\n", "update_properties", rename={"a": "b", "b": "a"})
        == "b:: 1\na:: 2\n\n- c\n"
    )


def test_a_rename_never_overwrites_a_property_and_tells_of_one_that_is_missing(box):
    box.write({"N.md": "---\nstate: a\nStatus: b\n---\n"})
    agent = box.agent("write")
    agent.refused("conflict", "update_properties", path="N.md", rename={"state": "status"})
    for mistaken in ({"state": ""}, {"state": None}, {"state": "x", "Status": "x"}):
        agent.refused("invalid_request", "update_properties", path="N.md", rename=mistaken)
    assert agent.call("update_properties", path="N.md", rename={"stat": "x"})["warnings"]

import difflib
import hashlib
import random
import re
import unicodedata

import pytest

from brain.base.cursors import next_page
from brain.base.errors import BrainError
from brain.edits import diff as diffs
from brain.features.reading import tools as comparison
from brain.framework.paging import Page

NOTE = "---\naliases: [Nick]\nrank: 3\n---\n# Title\n\n## One\na\n### Deep\nb\n## Two\nc\n### Deep\nd\n"


def test_a_note_is_read_by_path_name_alias_title_or_link_in_any_case_or_form(box):
    path = unicodedata.normalize("NFD", "Café/Crème & [co].md")
    box.write({path: NOTE})
    agent = box.agent()
    for reference in (
        path,
        "Café/Crème & [co].md",
        "CAFÉ/crème & [co]",
        "crème & [co]",
        "nick",
        "title",
        "[[Nick#One|x]]",
    ):
        note = agent.data("read_note", path=reference)
        assert (note["path"], note["content"], note["total_lines"]) == (path, NOTE, 14), reference
    assert note["revision"] == hashlib.sha256(NOTE.encode()).hexdigest()
    assert note["properties"] == {"aliases": ["Nick"], "rank": 3}


def test_an_outline_has_the_headings_of_a_note_or_a_part_and_is_no_reading_of_its_text(box):
    box.write({"A.md": f"{NOTE}```\n# Code\n```\n".replace("\n", "\r\n"), "Plain.md": "Text.\n"})
    agent = box.agent("write")

    def headings(note):
        return [(heading["line"], heading["level"], heading["text"]) for heading in note["headings"]]

    note = agent.data("read_note", path="A", outline=True)
    assert headings(note) == [(5, 1, "Title"), (7, 2, "One"), (9, 3, "Deep"), (11, 2, "Two"), (13, 3, "Deep")]
    assert "content" not in note and note["total_lines"] == 17
    assert headings(agent.data("read_note", path="A", outline=True, heading="Two")) == headings(note)[3:]
    assert headings(agent.data("read_note", path="A", outline=True, line_end=8)) == headings(note)[:2]
    several = agent.data("read_note", paths=["A", "Plain"], outline=True)["notes"]
    assert [len(each["headings"]) for each in several] == [5, 0]
    assert "no heading" in agent.call("read_note", path="Plain", outline=True)["warnings"][0]
    assert not agent.call("write_note", path="A.md", content="New.", base_revision=note["revision"])["ok"]


def test_a_long_outline_pages_and_among_several_notes_says_that_it_was_cut(box, every_page):
    box.write({"Log.md": "".join(f"## Day {number}\n" for number in range(1500))})
    pages = every_page(box.agent().call, "read_note", path="Log", outline=True)
    assert len(pages) > 1 and [row["line"] for page in pages for row in page["headings"]] == list(range(1, 1501))
    assert box.agent().data("read_note", paths=["Log"], outline=True)["notes"][0]["headings_total"] == 1500


def test_a_shared_name_is_ambiguous_and_a_near_one_is_suggested(box):
    box.write({"A/Plan.md": "a", "B/Plan.md": "b"})
    agent = box.agent()
    both = ["A/Plan.md", "B/Plan.md"]
    assert agent.refused("ambiguous_target", "read_note", path="Plan")["details"]["candidates"] == both
    assert agent.refused("not_found", "read_note", path="Plann")["details"]["candidates"] == both
    assert agent.data("read_note", path="b/plan")["content"] == "b"


def test_a_part_is_read_by_heading_or_lines_and_its_revision_says_so(box):
    box.write({"N.md": NOTE})
    agent = box.agent()
    section = agent.data("read_note", path="N", heading="one")
    assert (section["content"], section["line_start"], section["line_end"]) == ("## One\na\n### Deep\nb\n", 7, 10)
    assert section["revision"].endswith("-part")
    assert agent.data("read_note", path="N", heading="Two#Deep")["content"] == "### Deep\nd\n"
    assert agent.data("read_note", path="N", line_start="14", line_end=99)["content"] == "d\n"
    agent.refused("ambiguous_target", "read_note", path="N", heading="Deep")
    assert "Two" in agent.refused("not_found", "read_note", path="N", heading="Three")["details"]["candidates"]
    agent.refused("invalid_request", "read_note", path="N", line_start=15)


def test_any_encoding_reads_the_same_and_bad_yaml_costs_only_the_properties(box):
    text = "---\ntags: [thé]\ndate: 2026-03-07\n---\nCafé “noir”\n"
    files = {f"{codec}.md": text.encode(codec) for codec in ("utf-8", "utf-8-sig", "utf-16", "cp1252")}
    box.write(files | {"Bad.md": "---\ntags: [\n---\nCafé\n"})
    agent = box.agent()
    for path in files:
        note = agent.data("read_note", path=path)
        assert (note["content"], note["properties"]) == (text, {"tags": ["thé"], "date": "2026-03-07"}), path
    assert agent.data("list_tags")["tags"] == {"thé": 4}
    assert sorted(agent.found("cafe")) == sorted([*files, "Bad.md"])
    assert "Bad.md" in [problem["path"] for problem in agent.data("vault_status")["problems"]]


def test_a_long_note_pages_back_to_its_text_and_an_edit_is_seen_before_any_sync(box, every_page):
    text = '"长"\\\n' * 20_000 + "x" * 70_000
    box.write({"Long.md": text})
    agent = box.agent()
    assert "".join(page["content"] for page in every_page(agent.call, "read_note", path="Long")) == text
    cursor = agent.call("read_note", path="Long.md")["page"]["next_cursor"]
    (box.vault / "Long.md").write_text("Short now.", encoding="utf-8")
    agent.refused("cursor_stale", "read_note", path="Long.md", cursor=cursor)
    assert agent.data("read_note", path="Long.md")["content"] == "Short now."


def test_a_comparison_gives_the_usual_diff_and_the_shared_headings(box):
    old = ["# Plan\n", "## Risks\n", *(f"line {n}\n" for n in range(30))]
    new = ["# plan\n", "## Costs\n", *old[2:12], "added\n", *old[12:28], *old[29:]]
    box.write({"a.md": "".join(old), "b.md": "".join(new), "Empty.md": "", "End.md": "x"})
    agent = box.agent()
    data = agent.data("compare_notes", a="a", b="b")
    assert (data["diff"], data["shared_headings"]) == (
        "".join(difflib.unified_diff(old, new, "a.md", "b.md")),
        ["Plan"],
    )
    assert agent.data("compare_notes", a="a", b="a")["diff"] == ""
    expected = "--- Empty.md\n+++ End.md\n@@ -0,0 +1 @@\n+x\n\\ No newline at end of file\n"
    assert agent.data("compare_notes", a="Empty", b="End")["diff"] == expected


def patched(old, diff):
    new, done = [], 0
    for line in diff.splitlines(keepends=True)[2:]:
        if hunk := re.match(r"@@ -(\d+)(,0)?", line):
            start = int(hunk[1]) - (not hunk[2])
            new, done = new + old[done:start], start
            continue
        if line[0] != "+":
            assert old[done] == line[1:]
            done += 1
        new += [line[1:]] * (line[0] != "-")
    return new + old[done:]


def test_any_diff_turns_the_one_note_into_the_other_even_across_pages(box, every_page, monkeypatch):
    chance, pairs = random.Random(1), []
    for length in [*range(1, 40, 2), 4000]:
        old = [chance.choice(["| a | b | c | d |\n", "\n", "+\n", "-- x\n"]) for _ in range(length)]
        pairs.append((old, [new for line in old for new in chance.choice([[line]] * 6 + [[], ["new\n", line]])]))
    box.write(
        {f"{n}{side}.md": "".join(text) for n, pair in enumerate(pairs) for side, text in zip("ab", pair, strict=True)}
    )
    agent = box.agent()
    for number, (old, new) in enumerate(pairs):
        pages = every_page(agent.call, "compare_notes", a=f"{number}a", b=f"{number}b")
        assert patched(old, "".join(page["diff"] for page in pages)) == new
    assert len(pages) > 1

    for module in (comparison, diffs):
        monkeypatch.setattr(module, "DIFF_LINES", 1000)
    refused = agent.call("compare_notes", a=f"{number}a", b=f"{number}b")
    assert (refused["data"]["diff"], "1,000 lines" in refused["warnings"][0]) == (None, True)


def test_names_that_differ_only_in_case_stay_apart(box):
    box.write({"March.md": "month", "march.md": "tune", "From.md": "[[march]]"})
    if len(list(box.vault.glob("*.md"))) < 3:
        pytest.skip("This file system ignores case.")
    agent = box.agent()
    assert [agent.data("read_note", path=name)["content"] for name in ("March", "march.md")] == ["month", "tune"]
    assert [len(agent.data("get_backlinks", path=name)["backlinks"]) for name in ("March", "march")] == [0, 1]
    agent.refused("ambiguous_target", "read_note", path="MARCH")


def test_the_end_of_a_long_note_gives_no_revision_to_overwrite_it_with_if_its_start_was_left_out(box):
    box.write({"Long.md": "A line of words.\n" * 4000})
    agent = box.agent("write")
    page = agent.call("read_note", path="Long.md", line_start=2)
    while cursor := page["page"].get("next_cursor"):
        page = agent.call("read_note", path="Long.md", line_start=2, cursor=cursor)
    call = {"path": "Long.md", "content": "x", "base_revision": page["data"]["revision"]}
    assert "last page" in agent.refused("invalid_request", "write_note", **call)["message"]


def test_half_a_character_in_a_list_sent_as_text_is_no_internal_error(box):
    (row,) = box.agent().data("read_note", paths='["\\ud83d"]')["notes"]
    assert row["error"]["code"] == "not_found"


def test_a_cursor_of_another_list_is_refused_and_does_not_start_again():
    cursor = next_page("question", {"content": [500, "revision"]})["next_cursor"]
    page = Page("question", 1, cursor)
    page.text_span("Some text.", "revision", beside={})
    with pytest.raises(BrainError, match="leave out `cursor`"):
        page.to_json()

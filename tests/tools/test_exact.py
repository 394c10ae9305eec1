import re
from contextlib import suppress

import psutil
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from indexer.base.patterns import BadPattern
from indexer.queries import matcher
from indexer.queries.exact import Pattern

NOTES = {
    "a.md": "---\ncssclasses: wide\ndate: 2024-01-01\n---\n# Bills\nPaid £40, see INV-2026-0412.\r\n"
    "At the Cafe\u0301 (twice)\r\n",
    "b.md": "---\ndate: 2025-01-01\n---\nPaid 40 for inv 2026 at the café. #money\nrunning late\n",
    "Old/c.md": "`obsidian://open` <!-- £ -->\nPaid nothing. #money/old\n",
    "scan.txt": "£",
    ".obsidian/app.json": {"userIgnoreFilters": ["Old/"]},
}


@pytest.fixture
def agent(box):
    box.write(NOTES)
    return box.agent()


def test_exact_and_regex_find_every_line_of_the_raw_text(agent):
    def lines(query, mode="exact", **arguments):
        hits = agent.data("search_notes", query=query, mode=mode, **arguments)["results"]
        return [(hit["path"], line["line"]) for hit in hits for line in hit["lines"]]

    assert lines("£") == [("a.md", 6), ("Old/c.md", 1)]
    assert lines("cssclasses") == [("a.md", 2)]
    assert lines("CAFÉ") == [("a.md", 7), ("b.md", 4)]
    assert lines("inv", case_sensitive=True) == [("b.md", 4)]
    assert lines("0412.\nAt the") == [("a.md", 6)]
    assert lines(r"\bcafé\b|\(twice\)$", "regex", sort="newest") == [("b.md", 4), ("a.md", 7)]
    assert lines(r"money\s+running", "regex") == []
    assert lines("paid", without="runs", exclude="Old") == [("a.md", 6)]
    data = agent.data("search_notes", query="£", mode="exact", limit=1)
    assert (data["total"], data["attachments"], data["results"][0]["heading"]) == (2, ["scan.txt"], "Bills")


def test_a_long_line_shows_its_match_and_many_lines_are_counted(agent, box, every_page):
    box.write({f"{n}.md": ("x" * 5000 + " needle " + "y" * 5000 + "\n") * 30 for n in range(12)})
    hits = [
        hit for page in every_page(agent.call, "search_notes", query="needle", mode="exact") for hit in page["results"]
    ]
    assert len(hits) == 12
    assert all(hit["lines_total"] == 30 and "x needle y" in hit["lines"][-1]["text"] for hit in hits)


@pytest.mark.parametrize("pattern", [r"\bcat\b", r"cat$", r"^\s+- cat"])
def test_a_long_line_shows_the_match_of_a_pattern_that_looks_at_what_is_beside_it(pattern):
    found = Pattern(pattern, regex=True, case_sensitive=False)
    for count in range(100, 150):
        filler = "category " * count
        lines = [f"{filler}- cat {filler}", f"{filler}- cat", f"    - cat {filler}"]
        matching = [line for line in map(str.encode, lines) if found.occurs_in(line)]
        assert matching
        assert all("- cat" in found.around_first(line, 400) and "- cat" in found.shown(line, 240) for line in matching)


def test_a_long_line_gives_whole_words_around_each_of_its_first_matches(agent, box):
    filler = "Nothing happened for a while. " * 40
    answer = "We then drove on for most of the afternoon, " * 5 + "and slept in Leek."
    box.write({"One.md": f"{filler}The van broke down. {answer} {filler}\n"})
    box.write({"Two.md": f"{filler}The van is red. {filler}The van cost 900. {filler}\n"})
    one, two = agent.data("search_notes", query="the van", mode="exact")["results"]
    shown = one["lines"][0]["text"]
    assert answer in shown and shown[0] == shown[-1] == "…" and len(shown) <= 602
    assert f" {shown.strip('…')} " in (box.vault / "One.md").read_text()
    first, second = two["lines"][0]["text"].split(" … ")
    assert "The van is red." in first and "The van cost 900." in second
    assert "The van is red." in two["snippet"] and len(two["snippet"]) <= 400
    assert two["snippet"] in (box.vault / "Two.md").read_text()


def test_the_detail_paths_gives_the_same_notes_with_no_text_and_counts_exact_lines(agent, box, every_page):
    box.write({"Many.md": "paid\n" * 25})
    for arguments in ({"query": "paid"}, {"query": "tag:money"}, {"query": "pa.d", "mode": "regex"}):
        pages = every_page(agent.call, "search_notes", **arguments, detail="paths", limit=1)
        rows = [row for page in pages for row in page["results"]]
        assert [row["path"] for row in rows] == agent.found(**arguments)
        assert all(row.keys() == ({"path", "count"} if "mode" in arguments else {"path"}) for row in rows)
    assert [row["count"] for row in rows] == [1, 1, 25, 1]
    dated = agent.data("search_notes", query="40", mode="exact", detail="paths", sort="newest")["results"]
    assert dated[0] == {"path": "b.md", "date": "2025-01-01", "count": 1}


@pytest.mark.parametrize(
    "pattern", ["(a", "a)(b", "(?=a)", r"(a)\1", "(a{100}){100}", "a" * 1001, r"a\nb", ""], ids=len
)
def test_a_bad_pattern_is_refused(agent, pattern):
    agent.refused("invalid_request", "search_notes", query=pattern, mode="regex")


def test_a_note_that_is_too_large_to_index_is_not_passed_over_in_silence(agent, box, monkeypatch):
    monkeypatch.setattr("indexer.base.limits.NOTE_BYTES", 1000)
    box.write({"big.md": "£" * 1000, "empty.md": ""})
    assert "a note is too large. " in agent.call("search_notes", query="£", mode="exact")["coverage"]["reason"]


def test_a_pattern_that_would_backtrack_for_ever_is_answered(agent, box):
    box.write({"many.md": "a" * 50_000 + "!"})
    assert agent.found("^(a+)+$", mode="regex") == []


def test_a_query_that_its_mode_cannot_answer_names_the_mode_that_can(agent):
    for query, mode, named in (
        (r"INV-\d+", "keyword", "regex"),
        ("£", "hybrid", "exact"),
        ("IN.*12", "exact", "regex"),
    ):
        assert f"mode {named}" in agent.call("search_notes", query=query, mode=mode)["warnings"][0]
    assert "warnings" not in agent.call("search_notes", query="what was **paid** for rm -rf?")
    agent.refused("invalid_request", "search_notes", query="paid", case_sensitive=True)
    agent.refused("invalid_request", "search_notes", query="paid", without="£")


def test_operators_are_filters_only_when_a_note_fits_them(agent):
    data = agent.data("search_notes", query="tag:#money paid file:b")
    assert ([hit["path"] for hit in data["results"]], data["understood"]) == (
        ["b.md"],
        {"tags": ["#money"], "file": ["b"]},
    )
    assert agent.found("tag:money") == ["b.md", "Old/c.md"]
    assert agent.found('path:"old/" paid') == ["Old/c.md"]
    assert "understood" not in agent.data("search_notes", query='file:///tmp tag:bills "a tag:money b"')
    assert agent.found("paid -running")[0] == "b.md"
    assert agent.found("paid", without=["run", "paid nothing"]) == ["a.md"]


ATOMS = ["a", "b", "é", ".", r"\s", r"\w", r"\W", r"\b", "[^a]", "^", "$", "(", ")", "|", "*", "+", "{2}", r"\A"]


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(
    st.lists(st.sampled_from(ATOMS), min_size=1, max_size=5).map("".join), st.text("abÉ \n\r", min_size=1, max_size=10)
)
def test_any_pattern_matches_the_lines_that_pythons_engine_does(source, text):
    with suppress(BadPattern, re.error):
        pattern, reference = Pattern(source, regex=True, case_sensitive=False), re.compile(source, re.IGNORECASE)
        if not re.search(r"[*+}]\+", source):  # Python reads that as possessive.
            expected = [number for number, line in enumerate(text.splitlines(), 1) if reference.search(line)]
            assert [number for number, _ in pattern.lines_in(text.encode())] == expected
            assert pattern.occurs_in(text.encode()) == bool(expected)


@pytest.mark.parametrize(("mode", "query"), [("regex", "é.{200}!"), ("exact", "a" * 200 + "!\nEnd")])
def test_a_match_that_could_hold_the_interpreter_for_long_is_made_in_a_child_process(box, monkeypatch, mode, query):
    box.write({"long.md": f"Top\n{'b' * 60_000}é{'a' * 200}!\nEnd", "other.md": "b" * 60_000})
    agent, matched_here, compile_pattern = box.agent(), [], matcher.compile_pattern

    def watched(pattern):
        matches = compile_pattern(pattern)
        return lambda text: matched_here.append(len(text)) or matches(text)

    monkeypatch.setattr(matcher, "compile_pattern", watched)
    children = psutil.Process().children()
    [row] = agent.data("search_notes", query=query, mode=mode)["results"]

    assert (row["path"], row["line_start"]) == ("long.md", 2)
    assert max(matched_here) < 60_000
    assert psutil.Process().children() == children


def test_a_child_process_is_stopped_when_the_time_is_up():
    slow = matcher.YieldingMatcher("[a-m].{900}[!?]{2}", 10**7, seconds=0.05)

    with pytest.raises(matcher.TooSlow):
        slow.matches(b"anbo" * 1_000_000)


def test_a_pattern_that_is_written_for_another_program_gets_a_warning(agent):
    def warning(pattern):
        return " ".join(agent.call("search_notes", query=pattern, mode="regex").get("warnings", ()))

    assert "slashes" in warning("/paid/i")
    assert "grep" in warning(r"paid\|late")
    assert "any one of those characters" in warning("[[Bills]]")
    assert not any(map(warning, [r"\(twice\)", r"\[\[Gone\]\]", "[[:upper:]]aid", "absent|gone"]))

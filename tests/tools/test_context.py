import re

import pytest

from brain.base.envelope import REPLY_BYTES, size_of

FILLER = "The weather was mild and nothing much happened on the way there. " * 14


def passages(data):
    return re.split(r"(?:^|\n\n)\[\d+\] .*lines \d+-\d+.*\n|\n\[lines .*\]\n", data["text"])[1:]


def test_the_answer_comes_first_and_each_passage_lies_in_the_lines_that_cite_it(example):
    data = example("context_for_query", query="how do I keep my culture alive on holiday?")["data"]
    assert data["text"].startswith("[1] Kitchen/Going away.md, 2025-07-28, lines ")
    assert "fridge" in passages(data)[0] and data["sources"][0]["date"] == "2025-07-28"
    cited = [
        {"path": source["path"], "line_start": first, "line_end": last}
        for source in data["sources"]
        for first, last in source.get("parts", [(source["line_start"], source["line_end"])])
    ]
    for passage, lines in zip(passages(data), cited, strict=True):
        assert passage in example("read_note", **lines)["data"]["content"]


@pytest.mark.parametrize("word", ["quince ", "图书馆很好", '"quince"\\\x01 '])
def test_the_text_stays_within_any_budget_and_says_when_there_was_more(box, word):
    topic = word.strip()
    box.write(
        {f"{n}.md": "\n\n".join(" ".join(f"{word}{n}{p}{w}" for w in range(90)) for p in range(4)) for n in range(20)}
    )
    agent = box.agent()
    for budget in (1, 20, 60, 333, 2000, 10**9):
        envelope = agent.call("context_for_query", query=topic, budget_tokens=budget)
        data = envelope["data"]
        assert len(data["text"].encode()) <= 4 * budget
        assert size_of(envelope) <= REPLY_BYTES
        assert data["truncated"]
        assert bool(data["sources"]) == (budget > 1), budget
        assert ("warnings" in envelope) == (budget in (1, 10**9))


def test_a_long_note_gives_each_passage_that_bears_on_it_and_a_copy_gives_none(box):
    text = f"Prune the quince in winter.\n\n{FILLER}\n\n{FILLER}\n\n{FILLER}\n\nNever prune a quince in frost.\n"
    box.write({"Trees.md": text, "Trees copy.md": text, "Other.md": FILLER})
    data = box.agent().data("context_for_query", query="prune quince")
    assert [data["text"].count(words) for words in ("in winter", "in frost")] == [1, 1]
    assert ([source["also_in"] for source in data["sources"]], data["truncated"]) == ([["Trees.md"]], False)


def test_an_answer_in_the_properties_is_given_beside_the_prose(box):
    box.write({"Ada.md": "---\nbirthday: 10 December\n---\nAda counts.\n"})
    box.write({"Bo.md": f"---\nbirthday: 3 May\n---\n{FILLER}\n\n{FILLER}\n\nBo sings.\n"})
    agent = box.agent()
    assert passages(agent.data("context_for_query", query="Ada's birthday"))[0].endswith("December\n---\nAda counts.")
    assert "3 May" in passages(agent.data("context_for_query", query="Bo's birthday"))[0]


def test_a_title_or_an_alias_is_quoted_only_for_a_word_that_the_prose_lacks(box):
    box.write({"a.md": "---\ntitle: Robert Smith\naliases:\n  - Bob\n---\nRobert sings.\n"})
    agent = box.agent()

    assert passages(agent.data("context_for_query", query="does Robert sing")) == ["Robert sings."]
    assert "- Bob" in agent.data("context_for_query", query="does Bob sing")["text"]


def test_filters_hold_and_nothing_found_is_said(box):
    box.write({"A/x.md": "quince jam\n", "B/x.md": "quince paste\n"})
    agent = box.agent()
    assert agent.data("context_for_query", query="quince", exclude="A")["text"] == "[1] B/x.md, lines 1-1\nquince paste"
    nothing = agent.call("context_for_query", query="xylophone")
    assert nothing["data"] == {"text": "", "sources": [], "truncated": False, "absent": ["xylophone"]}
    assert nothing["coverage"]["state"] == "no_results"


def test_a_long_note_that_holds_the_answer_takes_the_budget_in_its_own_order(box):
    said = [f"Point {number}: the roof needs slate number {number}, said the builder." for number in range(60)]
    box.write(
        {"Meeting.md": "\n\n".join(f"{line}\n\n{FILLER[:500]}{n}" for n, line in enumerate(said)), "b.md": "A roof."}
    )

    data = box.agent().data("context_for_query", query="roof slate", budget_tokens=6000)

    assert re.findall(r"Point .*", data["text"]) == said and data["text"].count("Meeting.md") == 1


def test_only_the_new_line_of_a_repeated_day_is_given_again_and_both_statements_are_dated(box):
    routine = "- Standup, then code review most of the morning.\n- Ran 5k along the canal before breakfast.\n"
    for name, day, launch in (("a", "2026-10-01", "15 November"), ("b", "2026-12-08", "20 January")):
        box.write({f"{name}.md": f"---\ndate: {day}\n---\n{routine}- Atlas launch is {launch}.\n"})

    text = box.agent().data("context_for_query", query="When is the Atlas launch?")["text"]

    assert text.count("Standup") == 1
    assert re.search(r"a.md, 2026-10-01, [^[]*15 November", text)
    assert re.search(r"b.md, 2026-12-08, [^[]*20 January", text)


def test_many_short_notes_fill_the_budget_and_those_left_out_are_owned_up_to(box):
    box.write({f"{number}.md": f"Swam {number} lengths at the lido." for number in range(120)})
    agent = box.agent()

    whole, part = (agent.data("context_for_query", query="lido", budget_tokens=budget) for budget in (6000, 500))

    assert (len(whole["sources"]), whole["truncated"]) == (120, False)
    assert 25 < len(part["sources"]) < 120 and part["truncated"]


def test_it_stops_where_the_rest_is_noise(box):
    rest = "\n\n".join(f"{FILLER[:300]} That was day {number}." for number in range(60))
    box.write({"Log.md": f"{rest}\n\nThe stopcock is under the stairs.\n\n{rest.replace('day', 'night')}"})

    data = box.agent().data("context_for_query", query="where is the stopcock")

    assert "under the stairs" in data["text"] and len(data["text"]) < 2000 and not data["truncated"]


def test_a_row_keeps_its_header_code_its_fences_and_a_part_its_heading(box):
    rows = "".join(f"| tree {number} | {number} metres, in the north field |\n" for number in range(200))
    code = "".join(f"value_{number} = compute({number})\n" for number in range(300))
    table = f"| Kind | Height |\n|---|---|\n{rows}| medlar | 4 metres |\n{rows.replace('tree', 'bush')}"
    box.write(
        {"a.md": f"# A\n\n## Orchard\n\n{table}", "b.md": f"```python\n{code}quince = 1\n{code.upper()}```\n\nEnd."}
    )
    agent = box.agent()

    cite, *lines = agent.data("context_for_query", query="medlar", budget_tokens=200)["text"].split("\n")
    assert cite.endswith("under Orchard") and lines[:2] == ["| Kind | Height |", "|---|---|"]
    assert "| medlar | 4 metres |" in lines and all(line[0] == line[-1] == "|" for line in lines)

    _, *lines = agent.data("context_for_query", query="quince", budget_tokens=200)["text"].split("\n")
    assert (lines[0], lines[-1], "quince = 1" in lines) == ("```python", "```", True)


def test_a_word_is_absent_only_if_no_readable_note_holds_it_in_any_place(box):
    box.write(
        {"Health/Ada.md": "---\nallergy: nuts\n---\nA type of person.", "Fonts.md": "Slab serif.", "P/x.md": "blood"}
    )
    box.rules({"P": {"read": False}})

    data = box.agent().data(
        "context_for_query", query="tell me my blood type, allergy, health and serif", scope="Health"
    )

    assert data["absent"] == ["blood"]


def test_a_period_is_read_whole_oldest_first_across_pages(box, every_page):
    notes = {
        f"2025-06-{day:02}.md": f"Day {day}.\n" + f"Line of day {day} é.\n" * (day % 3 * 150) for day in range(1, 8)
    }
    box.write(notes | {"2025-07-01.md": "Later.", "2025-06-09.md": ""})
    agent = box.agent()

    pages = every_page(agent.call, "context_for_query", since="2025-06", until="2025-06", budget_tokens=1000)

    assert all(len(page["text"].encode()) <= 4000 for page in pages)
    assert [page["truncated"] for page in pages] == [True] * (len(pages) - 1) + [False]
    assert list(dict.fromkeys(source["path"] for page in pages for source in page["sources"])) == [
        *notes,
        "2025-06-09.md",
    ]
    given = [line for page in pages for line in page["text"].split("\n") if line and line[0] != "["]
    assert given == "".join(notes.values()).splitlines()
    agent.refused("invalid_request", "context_for_query", since="2025-06", budget_tokens=1)


def test_templates_rank_last_and_give_no_context_unless_they_are_asked_for(box):
    box.write(
        {".obsidian/templates.json": {"folder": "Forms"}, "Forms/Book.md": "book book", "a.md": f"A book. {FILLER}"}
    )
    agent = box.agent()

    assert agent.found("book") == ["a.md", "Forms/Book.md"]
    for scope, expected in (([], "a.md"), ("Forms", "Forms/Book.md")):
        assert [s["path"] for s in agent.data("context_for_query", query="book", scope=scope)["sources"]] == [expected]


def test_a_name_that_was_taken_for_another_is_said_to_be(box):
    box.write({"Debts.md": "Karin owes me 50 euros."})

    data = box.agent().data("context_for_query", query="what does Karen owe")

    assert "Karin" in data["text"] and data["corrected"] == {"karen": "karin"}

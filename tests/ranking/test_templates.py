"""Only what was written gives a note its meaning."""

import pytest

from indexer import Index

DAY = """---
tags: [daily]
type: journal
created: {day}T09:30
---
# {day}

<< [[2026-02-28]] | [[2026-04-01]] >>
Written on {day} at 09:{number:02}

## Habits
- [{tick}] Drink two litres of water
- [ ] Meditate for ten minutes

Mood: {number}/10

## What am I grateful for?

**Today I learned:** {thought}

## Captured
```dataview
LIST FROM "Inbox"
```
"""
THOUGHTS = {
    1: "A sourdough loaf is dense when its starter has not peaked.",
    2: "Worn brake pads make a bicycle squeal on hills.",
}
OTHERS = {
    "Bread.md": "Feed the starter flour and water, and bake when it has doubled.\n",
    "Cycling.md": "Oil the chain, adjust the gears and change the brakes.\n",
    "Wellness.md": "Drink water, meditate and be grateful: small habits lift the mood.\n",
    "Tax.md": "File the return by January, with the receipts.\n",
}


def day(number, folder="Daily"):
    name = f"2026-03-{number:02}"
    text = DAY.format(day=name, number=number, tick=" x"[number % 2], thought=THOUGHTS.get(number, ""))
    return {f"{folder}/{name}.md": text}


def days(count, folder="Daily"):
    return {path: text for number in range(1, count + 1) for path, text in day(number, folder).items()}


def boilerplate(index, path):
    with index.view() as view:
        document = view.document(view.get(path))
    return "\n".join(document.text[start:end] for start, end in document.boilerplate.spans)


def keys(index):
    with index.view() as view:
        return {entry.path: (entry.chunk_keys, entry.is_unfilled) for entry in view.entries}


def test_a_day_is_like_what_was_written_in_it_and_an_empty_one_is_like_no_other(box):
    box.write(days(7) | OTHERS)
    agent = box.agent(model="mini")
    filled = {"Daily/2026-03-01.md", "Daily/2026-03-02.md"}

    def like(path):
        return agent.data("similar_notes", path=path, limit=20)["results"]

    assert like("2026-03-01")[0]["path"] == "Bread.md"
    back = like("Cycling")[0]
    assert back["path"] == "Daily/2026-03-02.md"
    assert back["snippet"] == f"## What am I grateful for?\n\n**Today I learned:** {THOUGHTS[2]}"
    assert like("2026-03-05") == []
    for hit in like("Wellness"):
        assert not hit["path"].startswith("Daily") or (hit["path"] in filled and hit["matched"] == "meaning")
    assert set(agent.found("staying hydrated", mode="semantic")) <= filled | OTHERS.keys()
    assert agent.data("compare_notes", a="2026-03-05", b="2026-03-06")["similarity"] == 0

    orphans = {row["path"]: row for row in agent.data("find_orphans", limit=20)["notes"]}
    assert (orphans["Daily/2026-03-05.md"]["isolation"], orphans["Daily/2026-03-05.md"]["nearest"]) == (1, None)
    assert orphans["Daily/2026-03-01.md"]["nearest"] == "Bread.md"
    topics = {frozenset(topic["paths"]) for topic in agent.data("weekly_digest")["topics"]}
    assert frozenset({"Daily/2026-03-05.md"}) in topics

    context = agent.data("context_for_query", query="why is my loaf dense")["text"]
    assert THOUGHTS[1] in context
    assert not any(line in context for line in ("litres", "dataview", "Mood"))


def test_boilerplate_is_still_found_and_quoted_by_its_words(box):
    box.write(days(6) | OTHERS)
    agent = box.agent()

    hits = agent.data("search_notes", query="two litres")["results"]

    assert {hit["path"] for hit in hits} == days(6).keys()
    assert all("two litres" in hit["snippet"] for hit in hits)
    assert "two litres" in agent.data("context_for_query", query="two litres")["text"]


@pytest.mark.parametrize("question", ["my mood on 3 March 2026", "how was my mood before the sourdough loaf?"])
def test_what_was_logged_in_a_templates_line_is_evidence(box, question):
    box.write(days(6))

    assert "Mood: " in box.agent().data("context_for_query", query=question)["text"]


def test_lines_are_a_templates_from_the_fifth_note_of_one_folder_on(box):
    box.write(days(4) | days(4, "Daily/Old"))
    index = box.engine().index
    first = "Daily/2026-03-01.md"
    assert "litres" not in boilerplate(index, first)
    assert all(text in boilerplate(index, first) for text in ("[[2026-02-28]]", "## Captured", "Inbox"))

    box.write(day(5))
    hidden = boilerplate(index, first)
    assert all(text in hidden for text in ("litres", "Written on", "Mood: 1/10", "Today I learned"))
    assert "sourdough" not in hidden
    assert "litres" not in boilerplate(index, "Daily/Old/2026-03-01.md")

    box.write(dict.fromkeys(day(5)))
    assert "litres" not in boilerplate(index, first)


def test_a_save_changes_no_other_note_of_a_large_folder_and_the_order_of_saves_leaves_no_trace(box, tmp_path):
    for count in (3, 5, 19, 25):
        box.write(days(count))
        index = box.engine().index
    before = keys(index)

    box.write(day(26) | {"Daily/2026-03-07.md": "All was replaced.\n", "Daily/2026-03-08.md": None})

    after = keys(index)
    assert {path for path in before if before[path] != after.get(path)} == {f"Daily/2026-03-0{n}.md" for n in (7, 8)}
    with Index(box.vault, tmp_path / "afresh", "none") as afresh:
        afresh.sync()
        assert keys(afresh) == after


ESSAY = "".join(
    f"Paragraph {n} tells at some length why the bees of the valley dance before they swarm in June.\n\n"
    for n in range(9)
)


@pytest.mark.parametrize(
    "text",
    [
        pytest.param(ESSAY + "Draft {n}", id="versions of one text"),
        pytest.param("Ann: Yes.\nBob: No.\nAnn: Why?\nBob: Because of {n} things.\nAnn: I see.\n", id="a dialogue"),
        pytest.param("Walked the dog.\n", id="one line"),
        pytest.param("[[Machine learning]] #ai\n\nOn the number {n} alone.\n", id="a subject"),
        pytest.param("## Kept {n}\n### Below {n}\n![](plot{n}.png)\n", id="a picture below two headings"),
    ],
)
def test_text_that_recurs_for_another_reason_keeps_its_meaning(box, text):
    box.write({f"Note {n}.md": text.format(n=n) for n in range(6)})

    assert boilerplate(box.engine().index, "Note 1.md") == ""


@pytest.mark.parametrize(
    "query",
    [
        "![[Books.base#All]]\n",
        "```tasks\nnot done\n```\n",
        "- {{query (todo now)}}\n",
        "#+BEGIN_QUERY\n{:q 1}\n#+END_QUERY\n",
    ],
)
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_a_query_block_and_its_heading_are_boilerplate_in_any_note(box, query, line_end):
    unwritten = f"## List\n{query}".replace("\n", line_end)
    box.write({"Shelf.md": f"My books.{line_end}{unwritten}## End{line_end}Fin"})

    assert boilerplate(box.engine().index, "Shelf.md") == unwritten


@pytest.mark.parametrize(
    "template",
    [
        "".join(
            f"## Part {k}\n_Take a moment to think about area {k} of your life, and how it has been going._\n"
            for k in range(9)
        ),
        "Meeting {n} of the year\nAgenda\n1. Round of updates\n2. Any other business\n",
        "Stimmung: {n}/10\r\nWofür bin ich heute dankbar?\r\n> [!tip] Trinke genug Wasser\r\n",
        "## 今日计划\n- [ ] 喝两升水\n- [ ] 冥想十分钟\n心情：{n}\n",
    ],
    ids=["long prompts", "a counter", "German with CRLF", "Chinese"],
)
def test_all_of_a_template_is_boilerplate_and_nothing_else(box, template):
    box.write({f"Note {n}.md": f"{template.format(n=n)}Own words on {'abcde'[n]}." for n in range(5)})

    assert boilerplate(box.engine().index, "Note 1.md").split() == template.format(n=1).split()


@pytest.mark.parametrize(
    ("opening", "weekdays"),
    [
        ("*{weekday}*", "Monday Tuesday Wednesday Thursday Friday"),
        ("Day of the week:: {weekday}", "Monday Tuesday Wednesday Thursday Friday"),
        ("---\nwochentag: {weekday}\n---", "Montag Dienstag Mittwoch Donnerstag Freitag"),
        ("День: {weekday}", "Понедельник Вторник Среда Четверг Пятница"),
        ("写于 {name} {weekday}", "星期一 星期二 星期三 星期四 星期五"),
        ("## Plan\n- [ ] 08:00\n- [ ] 09:00 - 10:00\n- [ ] 12:00 Lunch\n- [ ] 13:00", "- - - - -"),
    ],
    ids=["a weekday", "a field", "a property", "Russian", "Chinese", "the hours of a plan"],
)
def test_a_day_with_only_its_weekday_or_empty_hours_is_nothing_but_its_template(box, opening, weekdays):
    for number, weekday in enumerate(weekdays.split(), 2):
        name = f"2026-03-0{number}"
        written = "Sunday" if number == 2 else ""
        text = f"{opening}\n## Habits\n- [ ] Drink water\n- [ ] Meditate\n## Notes\n{written}"
        box.write({f"{name}.md": text.format(name=name, weekday=weekday)})

    filled = [path for path, (_, is_unfilled) in keys(box.engine().index).items() if not is_unfilled]

    assert filled == ["2026-03-02.md"]


def test_a_query_below_a_prompt_is_no_answer_to_it(box):
    filters = "".join(f"path does not include Archive/{year}\n" for year in range(2018, 2026))
    for number in range(1, 6):
        query = f"```tasks\ndue before 2026-04-0{number}\n{filters}```\n"
        prompts = "What went well?\n\nWhat did I learn?\n\n**Due within a month:**\n"
        box.write({f"2026-03-0{number}.md": prompts + query})

    assert [is_unfilled for _, is_unfilled in keys(box.engine().index).values()] == [True] * 5


def test_a_line_that_only_links_to_a_day_is_no_prompt(box):
    links = "[[2026-01-01|Before]]:\n" * 3
    box.write({f"{name}.md": f"{links}Own words on {name}." for name in "abcde"})

    with box.engine().index.view() as view:
        assert view.document(view.get("a.md")).boilerplate.runs == [(0, len(links))]


def test_an_hour_with_something_written_below_it_is_no_boilerplate(box):
    box.write({f"{n}.md": f"- [ ] Drink water\n- [ ] Meditate\n- 09:00\n  - Met {'abcde'[n]}" for n in range(5)})

    assert boilerplate(box.engine().index, "1.md") == "- [ ] Drink water\n- [ ] Meditate\n"


def test_a_note_with_properties_of_its_own_is_more_than_its_template(box):
    book = "---\ntype: book\nauthor: {}\n---\n## Summary\n\n## Quotes\n"
    authors = ["Frank Herbert", "Jane Austen", "Italo Calvino", "Toni Morrison", ""]
    box.write({f"Books/{n}.md": book.format(author) for n, author in enumerate(authors)})
    agent = box.agent()

    assert [path for path, (_, is_unfilled) in keys(agent.engine.index).items() if is_unfilled] == ["Books/4.md"]
    assert "Frank Herbert" in agent.data("search_notes", query="Herbert")["results"][0]["snippet"]

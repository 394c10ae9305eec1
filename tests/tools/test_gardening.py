"""Broken links and unlinked mentions come with edits that work as given, one by one or all in one batch."""

import pytest


def apply(agent, rows):
    steps = [{"tool": "edit_note", "arguments": row["fix"]} for row in rows if "fix" in row]
    for step in steps:
        assert agent.data("edit_note", **step["arguments"], dry_run=True)["files"]
    return agent.data("apply_changes", steps=steps)


def text_of(box, path):
    return (box.vault / path).read_bytes().decode()


def test_every_fix_of_a_broken_link_mends_it(box):
    text = (
        "---\r\nup: '[[{0}]]'\r\n---\r\n[[{0}]] [[{0}|it]] `[[Gardne plan]]`\r\n[[{0}]], [[{0}]], [[{0}]]\r\n"
        "[a\r\nb]({1}) [c](Garden%20plan.md#{2}) [[Gardne plan#Gone]] [[Nowhere]]\r\n"
    )
    box.write(
        {"Garden plan.md": "## Spring sowing\n", "A.md": text.format("Gardne plan", "Gardne%20plan.md", "spring-sowng")}
    )
    box.write({"Shelf/B.md": "[[Gardne plan]]", "Locked.md": "---\nlocked: true\n---\n[[Gardne plan]]"})
    box.rules({"Shelf": {"write": False}})
    agent = box.agent("write")

    apply(agent, agent.data("find_broken_links")["links"])

    assert text_of(box, "A.md") == text.format("Garden plan", "Garden%20plan.md", "spring-sowing")
    left = agent.data("find_broken_links")["links"]
    assert [row["path"] for row in left] == ["A.md", "A.md", "Locked.md", "Shelf/B.md"]
    assert not any("fix" in row for row in left)


def test_a_name_that_may_be_another_gets_a_suggestion_but_no_fix(box):
    box.write({f"{name}.md": "" for name in ("Mario Rossi", "Julian", "Harry", "Recipes", "Sourdough")})
    box.write({"A.md": "[[Maria Rossi]] [[Julia]] [[Larry]] [[Recipe]] [[Sourdoug]]"})
    rows = box.agent("write").data("find_broken_links")["links"]
    assert all("suggestion" in row for row in rows)
    assert [row["target"] for row in rows if "fix" in row] == ["Recipe", "Sourdoug"]


def test_the_fix_of_a_link_to_an_alias_keeps_its_words(box):
    text = "See {0} and [[{1}|this]].\n\n| {2} |\n|-|\n"
    box.write({"Atlas.md": "---\naliases: [The map]\n---\n## Key\n", ".obsidian/app.json": {}})
    box.write({"A.md": text.format("[[the map]]", "The map", "[[The map#Key]]")})
    agent = box.agent("write")

    apply(agent, agent.data("find_broken_links")["links"])

    assert text_of(box, "A.md") == text.format("[[Atlas|the map]]", "Atlas", "[[Atlas#Key\\|The map]]")
    assert agent.data("find_broken_links")["links"] == []


def test_broken_links_are_counted_by_what_they_lack(box):
    box.write({"A.md": "[[Zed]] [[zed#Top]] [[B#Gone]] [[Alone]] [[#Here]]", "In/B.md": "[z](../Zed.md) [[B#gone]]"})
    grouped = box.agent().data("find_broken_links", group=True)
    counts = [(row["target"], row["count"]) for row in grouped["targets"]]
    assert (counts, grouped["total"]) == ([("Zed", 3), ("B#Gone", 2), ("A#Here", 1), ("Alone", 1)], 7)


def test_only_a_name_in_prose_is_an_unlinked_mention(box):
    no_mentions = (
        "---\nkind: compost\n---\n`compost` [[Compost]] [[A|compost]] [compost bin](https://x.org/compost) #compost\n"
        "composting compost.png <!-- compost -->\n\n```\ncompost\n```\n"
    )
    text = "`compost` or {0}, compost\r\n\r\n| {1} |\r\n|-|\r\n"
    box.write({"Yard/Compost.md": "---\naliases: [Compost heap]\n---\nCompost", "No.md": no_mentions})
    box.write({"A.md": text.format("compost", "Compost Heap"), ".obsidian/app.json": {}})
    agent = box.agent("write")

    rows = agent.data("get_backlinks", path="Compost", unlinked=True)["unlinked"]
    apply(agent, rows)

    assert [(row["path"], row["line"]) for row in rows] == [("A.md", 1), ("A.md", 3)]
    assert text_of(box, "A.md") == text.format("[[Compost|compost]]", "[[Compost\\|Compost Heap]]")


@pytest.mark.parametrize(
    ("settings", "link"),
    [
        ({".obsidian/app.json": {"useMarkdownLinks": True}}, "[rye bread](Rye%20bread.md)"),
        ({"logseq/config.edn": "{}"}, "[[rye bread]]"),
        ({"dendron.yml": "version: 5"}, "[[rye bread|Rye bread]]"),
    ],
)
def test_a_mention_is_linked_as_the_app_writes_links(box, settings, link):
    box.write(settings | {"pages/Rye bread.md": "Flour.", "pages/A.md": "- Bake rye bread."})
    agent = box.agent("write")
    apply(agent, agent.data("get_backlinks", path="Rye bread", unlinked=True)["unlinked"])
    assert text_of(box, "pages/A.md") == f"- Bake {link}."


def test_unlinked_mentions_page(box):
    box.write({"Rye.md": "", **{f"N{number}.md": "rye\nrye\n" for number in range(3)}})
    agent = box.agent()
    first = agent.call("get_backlinks", path="Rye", unlinked=True, limit=3)
    second = agent.call("get_backlinks", path="Rye", unlinked=True, limit=3, cursor=first["page"]["next_cursor"])
    assert [(row["path"], row["line"]) for row in second["data"]["unlinked"]] == [
        ("N1.md", 2),
        ("N2.md", 1),
        ("N2.md", 2),
    ]


def test_done_since_goes_by_the_day_done_and_tells_of_tasks_without_one(box):
    box.write({"2020-01-01.md": "- [x] Old ✅ 2026-01-31\n- [x] New ✅ 2026-02-01\n- [x] Some day\n- [ ] Open\n"})
    reply = box.agent().call("get_tasks", done_since="2026-02")
    assert [task["line"] for task in reply["data"]["tasks"]] == [2]
    assert "left out: 1" in reply["warnings"][0]


def test_a_task_tells_how_it_recurs(box):
    text = "- [ ] A 🔁 every week on Friday 📅 2026-03-06\n- [ ] B\n- TODO C\n  SCHEDULED: <2026-03-06 Fri .+1w>\n"
    box.write({"logseq/config.edn": "{}", "pages/T.md": text})
    tasks = box.agent().data("get_tasks")["tasks"]
    assert [task.get("recurs") for task in tasks] == ["every week on Friday", None, ".+1w"]

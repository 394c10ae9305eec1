"""The read tools on a vault with its app's settings, canvases and plugins."""

from datetime import date

from brain.base.envelope import size_of

SETTINGS = {
    ".obsidian/daily-notes.json": {"folder": "Log", "format": "YYYY/MM/DD"},
    ".obsidian/templates.json": {"folder": "Forms"},
    "Forms/Day.md": "- [ ] Stretch [[{{date}}]]\n",
}


def test_tasks_go_by_their_own_tags_and_dates_and_not_by_templates(box):
    day = "#page\n- [ ] Water #home/garden ⏳ 2026-03-02 ⏫\n- [ ] Draft #work ⏳ 2026-03-01\n- [ ] Rest\n"
    box.write(SETTINGS | {"Day.md": day, "House.md": "---\ntags: [Home]\n---\n- [ ] Paint\n"})
    agent = box.agent()

    def words(**arguments):
        return [task["text"].split()[0] for task in agent.data("get_tasks", **arguments)["tasks"]]

    assert words() == ["Water", "Draft", "Rest", "Paint"]
    assert (words(tags="home"), words(tags="page"), words(scope="Forms")) == (["Water", "Paint"], [], ["Stretch"])
    assert words(scheduled_before="2026-03-03") == ["Draft", "Water"]
    water, _, rest, _ = agent.data("get_tasks")["tasks"]
    assert (water["scheduled"], water["priority"], water["tags"]) == ("2026-03-02", "high", ["home/garden"])
    assert rest.keys() == {"path", "line", "text", "status", "done", "due"}


def test_status_names_today_its_note_and_the_templates(box):
    box.write(SETTINGS)
    status = box.agent().data("vault_status")
    today = date.fromisoformat(status["today"])
    assert (status["daily_note"], status["templates"]) == (f"Log/{today:%Y/%m/%d}.md", ["Forms/Day.md"])
    box.rules({"Log": {"read": False}, "Forms": {"read": False}})
    status = box.agent().data("vault_status")
    assert (status["daily_note"], status["templates"]) == (None, [])
    for folder in ("../Elsewhere", ".hidden"):
        box.write({".obsidian/daily-notes.json": {"folder": folder}})
        assert box.agent().data("vault_status")["daily_note"] is None


def test_broken_links_come_with_their_reason_and_a_suggestion(box):
    plan = "[[Atlas#Risks]] [[Atlas#^late]] [x](Atlas.md#open-costs) [f](Forms/) [[doc.pdf#page=2]]\n"
    plan += (
        "[[Atlas#Open cost]]\n[[Atlas#^gone]]\n[[Atlass]]\n[[The map]]\n[[#Nowhere]] [[#Own]]\n<!-- [[Old]] -->\n# Own"
    )
    atlas = "---\naliases: [The map]\n---\n## Risks\nLate parts. ^late\n## Open costs\n"
    box.write(SETTINGS | {"Atlas.md": atlas, "Plan.md": plan, "doc.pdf": b"", "Work/Far.md": "[[Zeppelin]]"})
    agent = box.agent()

    rows = agent.data("find_broken_links", exclude="Work")["links"]
    fixes = [row.pop("fix")["new_text"] for row in rows if "fix" in row]
    assert fixes == ["[[Atlas#Open costs]]", "[[Atlas]]", "[[Atlas|The map]]"]
    assert [tuple(row.values())[1:] for row in rows] == [
        (2, "Atlas#Open cost", "heading", "Atlas#Open costs"),
        (3, "Atlas#^gone", "block"),
        (4, "Atlass", "note", "Atlas.md"),
        (5, "The map", "note", "Atlas.md"),
        (6, "#Nowhere", "heading"),
    ]
    box.write({"Trip/Budget.md": "[[Budgets]]", "Trip/Gadgets.md": "", "Trip/2026-03-01.md": "", "Trip/Day 07.md": ""})
    box.write({"Trip/Log.md": "[[2026-03-02]] [[Day 7]]", "Trip/Budgetes.md": ""})
    suggestions = [row.get("suggestion") for row in agent.data("find_broken_links", scope="Trip")["links"]]
    assert suggestions == ["Trip/Budgetes.md", None, "Trip/Day 07.md"]  # neither the note itself nor another day
    box.write({"Zeppelin.md": ""})
    assert agent.call("find_broken_links", scope="Work")["coverage"]["state"] == "no_results"


def test_links_are_followed_in_both_directions_and_through_canvases(box):
    board = {"nodes": [{"type": "file", "file": "C.md"}, {"text": "See [[D]]"}, {"file": "Private/Secret.md"}]}
    box.write({"A.md": "![[pic.png]]", "B.md": "[[A]] [[C]]", "C.md": "", "D.md": "", "E.md": "![[pic.png]]"})
    box.write({"Board.canvas": board, "pic.png": b"png", "Private/Secret.md": ""})
    box.rules({"Private": {"read": False}})
    agent = box.agent()

    nearby = agent.data("get_backlinks", path="A", depth=3)["nearby"]
    assert [tuple(row.values()) for row in nearby] == [("B.md", 1), ("C.md", 2), ("Board.canvas", 3)]
    assert [row["path"] for row in agent.data("get_backlinks", path="D")["backlinks"]] == ["Board.canvas"]
    assert [row["target"] for row in agent.data("get_backlinks", path="Board.canvas")["outgoing"]] == ["C.md", "D"]
    assert agent.data("find_broken_links")["links"] == []
    assert [row["path"] for row in agent.data("find_orphans")["notes"]] == ["B.md", "E.md"]


def test_logseq_links_by_namespace_alias_and_day(box):
    box.write({"logseq/config.edn": "{}", "pages/Tools___Saw.md": "alias:: Blade\n", "journals/2026_03_05.md": "- x"})
    box.write({"pages/Shed.md": "- [[tools/saw]]\n- [[Blade]]\n- [[Mar 5th, 2026]]\n"})
    agent = box.agent()

    assert [row["line"] for row in agent.data("get_backlinks", path="Tools/Saw")["backlinks"]] == [1, 2]
    assert agent.data("get_backlinks", path="Blade", depth=2)["nearby"][-1]["path"] == "journals/2026_03_05.md"
    assert agent.data("find_broken_links")["links"] == []


def test_several_notes_are_read_whole_across_pages(box, every_page):
    long = "".join(f"Zeile {n} über “alles”.\n" for n in range(3000))
    box.write({"a.md": "One. ^first\n\nTwo.\n", "long.md": long, "empty.md": ""})
    agent = box.agent()

    rows = [
        row
        for page in every_page(agent.call, "read_note", paths=["a", "gone", "long", "empty"])
        for row in page["notes"]
    ]
    assert rows[0] == agent.data("read_note", path="a") and rows[1]["error"]["code"] == "not_found"
    assert "".join(row["content"] for row in rows[2:-1]) == long and size_of(long) > 60_000
    assert [row["revision"].endswith("-part") for row in (rows[2], rows[-1])] == [True, False]
    assert agent.data("read_note", path="a", heading="^first")["content"] == "One. ^first\n"
    assert agent.refused("not_found", "read_note", path="a", heading="^x")["details"]["candidates"] == ["^first"]
    (box.vault / "a.md").write_text("Changed behind the index.")
    assert agent.data("read_note", paths="a.md")["notes"][0]["content"] == "Changed behind the index."


def test_other_markdown_files_are_read_but_not_written_and_packages_are_ignored(box):
    box.write(
        {
            "Guide.mdx": "otter",
            "Old.MARKDOWN": "otter [g](Guide.mdx) [[Guide]]",
            "Guide.md": "",
            "app/node_modules/x/README.md": "otter",
        }
    )
    agent = box.agent("write")

    assert sorted(agent.found("otter")) == ["Guide.mdx", "Old.MARKDOWN"]
    assert [row["path"] for row in agent.data("get_backlinks", path="Old")["outgoing"]] == ["Guide.mdx", "Guide.md"]
    agent.refused("invalid_request", "append_note", path="Guide.mdx", content="more")
    assert agent.data("move_note", path="Guide.md", to="Manual.md")["skipped"] == ["Old.MARKDOWN"]
    box.write({".brainignore": "!node_modules\n"})
    assert "app/node_modules/x/README.md" in agent.found("otter")


def test_a_cards_date_and_tags_may_stand_on_its_second_line(box):
    cards = "- [ ] Renew cert\n\t@{2026-12-13} #waiting\n- [ ] Plan\n\t- sub @{2026-12-14} #other\n- [ ] Last\n#own\n"
    box.write({"Board.md": cards})
    rows = box.agent().data("get_tasks")["tasks"]
    assert [(row["due"], row.get("tags")) for row in rows] == [("2026-12-13", ["waiting"]), (None, None), (None, None)]


def test_a_profile_has_the_tasks_that_are_listed_under_the_person(box):
    listed = "- [[Ann Lee]]\n\t- [ ] roadmap\n- [ ] other\n\n### [[Ann Lee]]\n- [ ] icons\n### Later\n- [ ] rest\n"
    box.write({"Ann Lee.md": "", "Call.md": listed, "Talk.md": "## With [[Ann Lee]]\n- [ ] mine\n"})
    tasks = box.agent().data("get_profile", target="Ann Lee")["open_tasks"]
    assert [task["text"] for task in tasks] == ["roadmap", "icons"]

import unicodedata


def sources(agent, path):
    return [link["path"] for link in agent.data("get_backlinks", path=path)["backlinks"]]


def targets(agent, path):
    return [link["path"] for link in agent.data("get_backlinks", path=path)["outgoing"]]


def test_a_link_counts_in_every_form_but_not_in_code(box):
    linking = {
        "alias.md": "[[Crème & co|dessert]]",
        "block.md": "[[Crème & co#^id]]",
        "case.md": "[[CRÈME & CO]]",
        "decomposed.md": unicodedata.normalize("NFD", "[[Crème & co]]"),
        "embed.md": "![[Crème & co#Top]]",
        "encoded.md": "[x](Food/Cr%C3%A8me%20%26%20co.md)",
        "property.md": '---\nsee:\n  - "[[Crème & co]]"\n---\n',
        "table.md": "| a |\n|---|\n| [[Crème & co\\|it]] |\n",
        "utf16.md": "[[Crème & co]]".encode("utf-16"),
        "windows.md": "[[Crème & co]]".encode("cp1252"),
    }
    others = {"code.md": "`[[Crème & co]]`\n\n```\n[[Crème & co]]\n```\n", ".trash/old.md": "[[Crème & co]]"}
    box.write(linking | others | {"Food/Crème & co.md": "---\ntitle: Other\n---\n[[Crème & co]] is this note.\n"})
    links = box.agent().data("get_backlinks", path="crème & co")["backlinks"]
    assert [link["path"] for link in links] == list(linking)
    assert [link["path"] for link in links if link["embed"]] == ["embed.md"]


def test_a_backlink_shows_its_line_and_of_a_long_one_the_words_around_it(box):
    box.write({"A.md": "", "B.md": "one\r\n  see [[A]] here\r\n" + "before " * 99 + "[[A]]" + " after" * 99})
    short, long = box.agent().data("get_backlinks", path="A")["backlinks"]
    assert short == {"path": "B.md", "line": 2, "context": "see [[A]] here", "embed": False}
    assert (long["line"], long["context"][:8], long["context"][-6:]) == (3, "…before ", "after…")
    assert "[[A]]" in long["context"]
    assert len(long["context"]) <= 202


def test_links_resolve_anew_as_notes_appear_move_go_and_are_denied(box):
    box.write({"Work/From.md": "[[Target]]\n"})
    agent = box.agent()

    def orphans():
        return {note["path"] for note in agent.data("find_orphans")["notes"]} - {"Work/From.md"}

    assert agent.data("get_backlinks", path="From")["outgoing"] == [{"target": "Target", "path": None, "line": 1}]
    box.write({"Far/Away/Target.md": ""})
    assert (targets(agent, "From"), sources(agent, "Target"), orphans()) == (
        ["Far/Away/Target.md"],
        ["Work/From.md"],
        set(),
    )
    box.write({"Work/Sub/Target.md": ""})
    assert (targets(agent, "From"), sources(agent, "Far/Away/Target.md")) == (["Work/Sub/Target.md"], [])
    assert orphans() == {"Far/Away/Target.md"}
    box.rules({"Work/Sub": {"read": False}})
    assert (targets(agent, "From"), orphans()) == (["Far/Away/Target.md"], set())
    (box.vault / "Far").rename(box.vault / "Near")
    box.sync()
    assert targets(agent, "From") == ["Near/Away/Target.md"]
    box.write({"Near/Away/Target.md": None})
    assert targets(agent, "From") == [None]


def test_a_profile_gathers_links_and_plain_mentions_newest_first_with_the_open_tasks(box):
    box.write(
        {
            "People/Ada King.md": "---\naliases: [Lovelace]\nrole: analyst\n---\n# Ada King\n\nShe counts\n- [ ] own\n",
            "2026-01-05.md": "Tea.\nMet [[Ada King|her]].\n- [ ] thank [[Ada King|her]]\n- [ ] buy tea\n",
            "2026-02-01.md": "Asked ADA  KING about it.\n- [x] ring Lovelace\n- [ ] write to Lovelace\n",
            "2026-03-01.md": "---\nguest: Lovelace\n---\nA party.\n",
            "2026-04-01.md": "A king in Canada, and Lovelaces.\n",
        }
    )
    agent = box.agent()
    profile = agent.data("get_profile", target="lovelace")
    assert (profile["note"], profile["aliases"]) == ("People/Ada King.md", ["Lovelace"])
    assert (profile["properties"]["role"], profile["summary"][:10]) == ("analyst", "She counts")
    assert [(m["date"], m["linked"], m["line"], m["context"]) for m in profile["mentions"]] == [
        ("2026-03-01", False, 2, "guest: Lovelace"),
        ("2026-02-01", False, 1, "Asked ADA  KING about it."),
        ("2026-01-05", True, 2, "Met [[Ada King|her]]."),
    ]
    assert [task["text"] for task in profile["open_tasks"]] == ["thank [[Ada King|her]]", "write to Lovelace", "own"]
    assert agent.data("get_profile", target="[[Ada King]]") == profile


def test_a_profile_needs_no_note_but_a_name_that_several_have_is_ambiguous(box):
    text = "Saw [[Bo|him]], plan C.\n\nRead up on C++, .NET and TCP/IP at the 图书馆门口.\n"
    box.write({"Work/Log.md": text, "Work/Al.md": "", "Work/Old/Al.md": ""})
    box.access(allowedContexts=["Work"])
    agent = box.agent()
    for target, line, linked in [("bo", 1, True), *((name, 3, False) for name in ("C++", ".NET", "TCP/IP", "图书馆"))]:
        profile = agent.data("get_profile", target=target)
        assert (profile["note"], [(m["line"], m["linked"]) for m in profile["mentions"]]) == (None, [(line, linked)])
    nobody = agent.call("get_profile", target="Logg")
    assert (nobody["coverage"]["state"], nobody["data"]["candidates"]) == ("no_results", ["Work/Log.md"])
    agent.refused("ambiguous_target", "get_profile", target="Al")
    agent.refused("permission_denied", "get_profile", target="Life/Bo.md")
    agent.refused("invalid_request", "get_profile", target=" ")


def test_a_profile_takes_a_first_name_where_the_person_is_linked_and_shows_what_was_said(box):
    linked = '---\npeople:\n  - "[[Marek Weiss]]"\n---\n'
    tasks = "- [ ] Marek to size the cluster\n- [ ] Marek Novak to book the room\n"
    box.write({"Marek Weiss.md": "", "Other.md": "- [ ] Marek to call"})
    box.write({"Sync.md": f"{linked}With [[Marek Weiss]]\n\nMarek takes over as lead.\n\n{tasks}"})
    agent = box.agent()

    profile = agent.data("get_profile", target="Marek Weiss")

    assert [(one["path"], one["context"]) for one in profile["mentions"]] == [("Sync.md", "Marek takes over as lead.")]
    assert [task["text"] for task in profile["open_tasks"]] == ["Marek to size the cluster"]
    assert agent.data("get_profile", target="marek")["candidates"][0] == "Marek Weiss.md"

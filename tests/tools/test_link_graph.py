"""What the one link graph answers in each app, before a change and after it."""

import pytest

BLOCK = "6500a1b2-0000-4000-8000-000000000001"
LOGSEQ = {
    "logseq/config.edn": "{}",
    "pages/a___b.md": f"alias:: Bee\n\n- A claim\n  id:: {BLOCK}\n",
    "pages/alias.md": "- [[bee]]",
    "pages/block.md": f"- {{{{embed (({BLOCK}))}}}}",
    "pages/labelled.md": f"- [see]((({BLOCK})))",
    "pages/stated.md": "tags:: other, Bee\n",
    "pages/tag.md": "- #a/b #nowhere",
    "pages/title.md": "- [[a/b]]",
    "pages/quoted.md": f"- `(({BLOCK}))` `#Bee` x#Bee",
}
LINKING = [f"pages/{name}.md" for name in ("alias", "block", "labelled", "stated", "tag", "title")]
DENDRON = {
    "dendron.yml": "version: 5\n",
    "tags.role.cook.md": "",
    "user.ada.md": "",
    "a.md": "#role.cook and @ada, not ada@ada or `@ada`",
    "b.md": "---\nsite:\n  tags: role.cook\ntags:\n  - role.cook\n---\n@nobody",
}


def sources(agent, path):
    return [link["path"] for link in agent.data("get_backlinks", path=path)["backlinks"]]


def orphans(agent, **arguments):
    return {note["path"] for note in agent.data("find_orphans", limit=100, **arguments)["notes"]}


def text_of(box, path):
    return (box.vault / path).read_text("utf-8")


def test_in_logseq_a_title_an_alias_a_tag_and_a_block_reference_are_links(box):
    box.write(LOGSEQ)
    agent = box.agent()

    links = agent.data("get_backlinks", path="pages/a___b.md")["backlinks"]

    assert [link["path"] for link in links] == LINKING
    assert [link["path"] for link in links if link["embed"]] == ["pages/block.md"]
    assert orphans(agent) == {*LINKING, "pages/quoted.md"}
    assert agent.data("get_backlinks", path="pages/tag.md")["outgoing"] == [
        {"target": "a/b", "path": "pages/a___b.md", "line": 1}
    ]


def test_a_reference_to_a_missing_or_denied_block_is_broken_and_a_tag_without_a_page_is_not(box):
    box.write({"logseq/config.edn": "{}", "journals/day.md": f"- x\n  id:: {BLOCK}\n", "a.md": f"- (({BLOCK})) #idea"})
    assert box.agent().data("find_broken_links")["links"] == []
    box.rules({"journals": {"read": False}})
    assert box.agent().data("find_broken_links")["links"] == [
        {"path": "a.md", "line": 1, "target": f"(({BLOCK}))", "reason": "block"}
    ]


def test_in_dendron_a_tag_and_a_mention_link_to_their_notes_and_follow_a_move(box):
    box.write(DENDRON)
    agent = box.agent("write")
    assert sources(agent, "tags.role.cook.md") == ["a.md", "b.md"]
    assert sources(agent, "user.ada.md") == ["a.md"]

    agent.data("move_note", path="tags.role.cook.md", to="tags.role.chef.md")
    agent.data("move_note", path="user.ada.md", to="people.ada.md")

    assert text_of(box, "a.md") == "#role.chef and [[people.ada]], not ada@ada or `@ada`"
    assert text_of(box, "b.md") == "---\nsite:\n  tags: role.cook\ntags:\n  - role.chef\n---\n@nobody"


def test_a_dendron_tag_whose_new_name_can_be_no_tag_becomes_a_wikilink(box):
    box.write(DENDRON)
    done = box.agent("write").data("move_note", path="tags.role.cook.md", to="tags.2024.md")
    assert text_of(box, "a.md").startswith("[[tags.2024]] and @ada")
    assert done["broken"] == ["b.md"]  # Its `tags` property cannot hold a wikilink.


def test_a_move_breaks_no_link_that_was_broken_already(box):
    box.write({"dendron.yml": "", "A/a.md": "[[b]] [x](../Unwritten.md)", "b.md": "[[a#Gone]] [[a]]"})
    done = box.agent("write").data("move_note", path="A/a.md", to="A/Deep/c.md")
    assert (done["updated"], done.get("broken")) == (["b.md"], None)


def test_renaming_a_tag_away_from_its_page_warns(box):
    box.write(DENDRON | {"c.md": "#pageless"})
    agent = box.agent("write")
    assert "move_note" in agent.call("rename_tag", tag="role.cook", to="chef")["warnings"][0]
    assert "warnings" not in agent.call("rename_tag", tag="pageless", to="free")


def test_in_obsidian_neither_a_tag_nor_an_alias_is_a_link(box):
    box.write({"Topic.md": "---\naliases: [Bee]\n---\n", "a.md": "---\ntags: [Topic]\n---\n#Topic @Topic [[Bee]]"})
    assert sources(box.agent(), "Topic.md") == []


def test_a_logseq_page_takes_its_tags_along(box):
    box.write(
        {"logseq/config.edn": "{}", "pages/Topic.md": "- x", "pages/a.md": "tags:: one, topic\n\n- #Topic #Topics"}
    )

    box.agent("write").data("move_note", path="pages/Topic.md", to="pages/Big idea.md")

    assert text_of(box, "pages/a.md") == "tags:: one, Big idea\n\n- #[[Big idea]] #Topics"


def test_deleting_a_logseq_page_lists_every_kind_of_link_to_it(box):
    box.write(LOGSEQ)
    assert box.agent("write").data("delete_note", path="pages/a___b.md", dry_run=True)["broken"] == LINKING


def test_a_redirect_rewrites_titles_aliases_and_tags_and_lists_the_block_references(box):
    box.write(LOGSEQ | {"pages/heir.md": "title:: The heir\n"})
    box.places.config.mkdir(parents=True, exist_ok=True)
    box.places.settings_file.write_text('unguarded_tools = ["delete_note"]\n', encoding="utf-8")
    agent = box.agent("write")

    done = agent.data("delete_note", path="pages/a___b.md", redirect_to="pages/heir.md")

    assert done["broken"] == ["pages/block.md", "pages/labelled.md"]
    assert sources(agent, "pages/heir.md") == done["updated"] == sorted(set(LINKING) - set(done["broken"]))
    assert text_of(box, "pages/alias.md") == "- [[The heir]]"


@pytest.mark.parametrize(
    ("tool", "arguments", "broken"),
    [
        ("edit_note", {"old_text": f"  id:: {BLOCK}\n", "new_text": ""}, ["block", "labelled"]),
        ("edit_note", {"old_text": "Bee", "new_text": "Wasp"}, ["alias", "stated"]),
        ("update_properties", {"unset": ["alias"]}, ["alias", "stated"]),
        ("update_properties", {"set": {"title": "Other"}}, ["tag", "title"]),
        ("edit_note", {"old_text": "A claim", "new_text": "A doubt"}, []),
    ],
)
def test_an_edit_that_takes_a_name_from_a_logseq_page_lists_the_links_that_used_it(box, tool, arguments, broken):
    box.write(LOGSEQ)
    done = box.agent("write").data(tool, path="pages/a___b.md", **arguments)
    assert done.get("broken", []) == [f"pages/{name}.md" for name in broken]


@pytest.mark.parametrize(
    ("old", "new", "breaks"),
    [
        ("Palette", "Menu", True),
        ("Keys", "Shortcuts", True),
        ("[[Palette]]", "[[Wanted]]", True),
        ("pic.png", "picture.png", True),
        ("[[Palette]]", "[[Other]]", False),
        ("#Keys", "#Mouse", False),
        ("[[Palette]]", "the palette", False),
        ("Wanted", "Wished", True),
    ],
)
def test_an_edit_that_breaks_the_notes_own_links_says_so(box, old, new, breaks):
    box.write({"Palette.md": "## Keys\n## Mouse\n", "Other.md": "", "pic.png": b"png"})
    box.write({"a.md": "Open the [[Palette]], see [[Palette#Keys]], ![](pic.png) and [[Wanted]].\n"})

    reply = box.agent("write").call("edit_note", path="a.md", old_text=old, new_text=new, replace_all=True)

    assert reply["data"].get("broken") == (["a.md"] if breaks else None)


def test_a_copy_of_the_graph_answers_as_it_did_after_the_files_have_changed(box):
    box.write({"a.md": "[[index]]", "A/index.md": "", "B/Deep/index.md": ""})
    index = box.engine().index
    with index.view() as view:
        graph = view.graph.copy()
        note = view.get("a.md")

    box.write({"index.md": "", "A/index.md": None})

    assert [end.path for _, end in graph.outgoing(note)] == ["A/index.md"]
    with index.view() as view:
        assert [end.path for _, end in view.graph.outgoing(view.get("a.md"))] == ["index.md"]


@pytest.mark.parametrize(
    ("app", "written", "mended"),
    [
        ({}, "[x](#open%20risk)", "[x](#Open%20risks)"),
        ({}, "[x](#open-rsiks)", "[x](#open-risks)"),
        ({}, "[x](<#Open risk>)", "[x](<#Open risks>)"),
        ({}, "[[Big plans#Cost|it]]", "[[Work/Big plan.md#Cost|it]]"),
        ({}, "[[Big plan#Costs in]]", "[[Big plan#Costs in euro]]"),
        ({}, "[x](Old/Big%20plan.md#cost)", "[x](../Work/Big%20plan.md#cost)"),
        ({}, "[x]: Big%20plann.md", "[x]: ../Work/Big%20plan.md"),
        ({}, "![](diagram.jpg)", None),
        ({}, "![](img/diagram.png)", "![](../Work/diagram.png)"),
        ({"logseq/config.edn": "{}"}, "[[garden/sheds]]", "[[garden/shed]]"),
        ({"logseq/config.edn": "{}"}, "[[garden/Big plan]]", None),
        ({"logseq/config.edn": "{}"}, "[[Big plans]]", "[[Big plan]]"),
        ({"dendron.yml": ""}, "[[it|Big plans#cost]]", "[[it|Big plan#cost]]"),
    ],
)
def test_a_suggestion_works_in_the_place_of_its_target(box, app, written, mended):
    box.write(app | {"Work/Big plan.md": "## Cost\n## Costs in [euro]\n", "Work/diagram.png": b"png"})
    box.write({"Home/a.md": f"{written}\n\n## Open risks\n", "garden___shed.md": ""})
    agent = box.agent("write")

    [row] = agent.data("find_broken_links")["links"]

    assert row["target"] in written
    assert ("suggestion" in row) == bool(mended)
    if mended:
        agent.data("edit_note", path=row["path"], line=row["line"], old_text=row["target"], new_text=row["suggestion"])
        assert text_of(box, "Home/a.md").startswith(f"{mended}\n")
        assert agent.data("find_broken_links")["links"] == []


@pytest.mark.parametrize(
    "link", ["[[Futurism]]", "[[Notes on Bo]]", "[[tag1]]", "[[C#]]", "![[Futurama.png]]", "[x](Gone/index.md)"]
)
def test_nothing_is_suggested_that_only_looks_alike(box, link):
    names = ("Futurama", "Notes on Al", "tags", "C++", "A/index", "B/index")
    box.write({f"{name}.md": "" for name in names} | {"a.md": link})
    [row] = box.agent().data("find_broken_links")["links"]
    assert "suggestion" not in row


def test_a_placeholder_is_no_broken_link_in_any_folder(box):
    box.write({"Forms/Day.md": "[[<% tp.date.now('ww') %>]] [[{{date}}]] [[Week#{{title}}]]", "Week.md": ""})
    assert box.agent().data("find_broken_links")["links"] == []


def test_files_that_are_set_aside_are_orphans_only_where_the_scope_names_them(box):
    box.write({".obsidian/app.json": {"userIgnoreFilters": ["Old/"]}, ".obsidian/templates.json": {"folder": "Forms"}})
    box.write({"Old/a.md": "", "Forms/b.md": "", "c.md": ""})
    agent = box.agent()
    assert orphans(agent) == {"c.md"}
    assert orphans(agent, scope="Old") == {"Old/a.md"}

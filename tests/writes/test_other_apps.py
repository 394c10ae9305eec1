"""Changes in a Logseq or Dendron vault, in the forms that those apps read."""

import pytest

LOGSEQ, DENDRON = {"logseq/config.edn": "{}"}, {"dendron.yml": "version: 5"}


def text_of(box, path):
    return (box.vault / path).read_bytes().decode()


def paths(agent, **filters):
    return [row["path"] for row in agent.data("list_notes", **filters)["notes"]]


@pytest.mark.parametrize(
    ("before", "change", "after"),
    [
        ("Type:: [[A]]\nold:: 1\n\n- x\n", {"set": {"type": "[[B]]"}, "unset": "old"}, "Type:: [[B]]\n\n- x\n"),
        ("a:: 1\r\n\r\n- x\r\n", {"set": {"a": 2, "tags": ["b", "c d"]}}, "a:: 2\r\ntags:: b, c d\r\n\r\n- x\r\n"),
        ("- a:: 1\n  b:: 2\n- x", {"set": {"c": True}, "unset": "a"}, "- b:: 2\n  c:: true\n- x"),
        ("- a:: 1\n  b:: 2\n- x", {"unset": "b"}, "- a:: 1\n- x"),
        ("- a:: 1\n- x", {"unset": "a"}, "- x"),
        ("- x\n  a:: 1\n", {"set": {"a": 2}}, "a:: 2\n\n- x\n  a:: 1\n"),
        ("\t- a:: 1\n\t  b:: 2\r\nc:: 3\n", {"set": {"a": 5}}, "\t- a:: 5\n\t  b:: 2\r\nc:: 3\n"),
        ("- a:: 1\n\t- child\n", {"unset": "a"}, "-\n\t- child\n"),
        ("- a:: 1\n", {"set": {"by": ["Ann", "[[Bo]]"]}, "unset": "a"}, "- by:: [[Ann]], [[Bo]]\n"),
        ("a:: 1", {"set": {"b": 2}}, "a:: 1\nb:: 2"),
        ("---\na: 1\n---\nb:: 1\n", {"set": {"b": 2, "c": 3}, "unset": "a"}, "---\nc: 3\n---\nb:: 2\n"),
    ],
)
def test_a_logseq_pages_properties_are_changed_where_they_stand(box, before, change, after):
    box.write(LOGSEQ | {"pages/P.md": before})
    box.agent("write").data("update_properties", path="pages/P.md", **change)
    assert text_of(box, "pages/P.md") == after


@pytest.mark.parametrize("values", [{"two words": 1}, {"a": "one\nb:: two"}, {"a": {"b": 1}}, {"tags": ["a, b"]}])
def test_what_a_logseq_property_cannot_hold_is_refused(box, values):
    box.write(LOGSEQ | {"pages/P.md": "- x"})
    box.agent("write").refused("invalid_request", "update_properties", path="pages/P.md", set=values)


@pytest.mark.parametrize(
    ("before", "place", "after"),
    [
        ("## H\n\t- a\n\t\t- b\n## I\n", {"heading": "H"}, "## H\n\t- a\n\t\t- b\n\t- new\n## I\n"),
        ("## H\n\t- a\n- b\n", {"heading": "H", "position": "start"}, "## H\n\t- new\n\t- a\n- b\n"),
        ("## H\n\t- a\n- b\n", {}, "## H\n\t- a\n- b\n- new\n"),
        ("## H\n\t- a\n", {}, "## H\n\t- a\n\n- new\n"),
    ],
)
def test_the_blocks_under_a_logseq_heading_without_a_bullet_are_its_children(box, before, place, after):
    box.write(LOGSEQ | {"pages/P.md": before})
    box.agent("write").data("append_note", path="pages/P.md", content="new", **place)
    assert text_of(box, "pages/P.md") == after


def test_text_that_is_added_to_a_logseq_page_is_a_block(box):
    box.write(LOGSEQ | {"pages/P.md": "- x\n"})
    agent = box.agent("write")
    for content in ("TODO buy milk\nand eggs", "- y", "-5 degrees"):
        agent.data("append_note", path="pages/P.md", content=content)
    assert text_of(box, "pages/P.md") == "- x\n- TODO buy milk\n  and eggs\n- y\n- -5 degrees\n"
    assert agent.data("get_tasks")["total"] == 1


def test_a_logseq_namespace_moves_whole_with_its_titles_and_leaves_backups_alone(box, contents):
    links = "- [[Tool]] [[Tool/Saw]] [[tool/Axe]] [[Own]] #tool"
    box.write(LOGSEQ | {"pages/Tool.md": "- x", "pages/Tool___Saw.md": "title:: tool/saw\n", "pages/Tool___Axe.md": ""})
    box.write({"pages/Tool___Odd.md": "title:: Own\n", "pages/Tools.md": links, "logseq/bak/Tools.md": links})
    agent, before = box.agent("write"), contents(box.vault)

    reply = agent.call("move_note", path="pages/Tool.md", to="pages/Kit.md")

    assert reply["data"]["children"] == [f"pages/Kit___{name}.md" for name in ("Axe", "Odd", "Saw")]
    assert text_of(box, "pages/Tools.md") == "- [[Kit]] [[Kit/Saw]] [[Kit/Axe]] [[Own]] #Kit"
    assert (text_of(box, "pages/Kit___Saw.md"), text_of(box, "logseq/bak/Tools.md")) == ("title:: Kit/Saw\n", links)
    assert ["keeps that title" in each for each in reply["warnings"]] == [True]
    agent.data("undo_change", change_id=reply["data"]["change_id"])
    assert contents(box.vault) == before


def test_a_namespace_is_part_of_a_propertys_value(box):
    types = {"A": "[[Board/Object]]", "B": "[[Other/Object]]"}
    box.write(LOGSEQ | {f"pages/{name}.md": f"type:: {kind}\n" for name, kind in types.items()})
    agent = box.agent()
    for asked in ("Board/Object", "[[board/object]]"):
        assert paths(agent, properties={"type": asked}) == ["pages/A.md"]
    assert agent.data("list_notes", count_by="type")["counts"] == dict.fromkeys(types.values(), 1)


def test_a_dendron_hierarchy_moves_whole(box):
    box.write(DENDRON | {"a.md": "", "a.b.md": "", "a.b.c.md": "", "ab.md": "[[it|a.b.c]] ![[a.*]] ![[a.b.*]]"})
    agent = box.agent("write")
    assert agent.data("find_broken_links")["links"] == []
    assert agent.data("move_note", path="a.b.md", to="z.md")["children"] == ["z.c.md"]
    assert text_of(box, "ab.md") == "[[it|z.c]] ![[a.*]] ![[z.*]]"
    assert agent.data("move_note", path="z.md", to="Z.md")["children"] == ["Z.c.md"]
    assert "children" not in agent.data("move_note", path="Z.md", to="Z.old.md")


def test_dots_nest_dendrons_tags(box):
    box.write(DENDRON | {"a.md": "---\ntags: [stage.seed]\n---\n", "b.md": "See #stage.seed. #stages #1.2"})
    agent = box.agent("write")
    assert agent.data("list_tags")["tags"] == {"stage.seed": 2, "stages": 1}
    assert paths(agent, tags="stage") == paths(agent, tags="stage.seed") == ["a.md", "b.md"]
    agent.data("rename_tag", tag="stage", to="age.of")
    assert (
        text_of(box, "a.md") + text_of(box, "b.md") == "---\ntags: [age.of.seed]\n---\nSee #age.of.seed. #stages #1.2"
    )


def test_a_new_dendron_note_without_an_id_is_warned_of(box):
    box.write(DENDRON)
    agent = box.agent("write")
    assert "Dendron needs" in agent.call("append_note", daily="today", content="x")["warnings"][0]
    assert not agent.call("write_note", path="a.md", content="---\nid: a1\ntitle: A\n---\n").get("warnings")


def test_a_logseq_page_is_locked_by_its_own_form_of_property(box):
    box.write(LOGSEQ | {"pages/P.md": "- x"})
    agent = box.agent("write")
    agent.data("update_properties", path="pages/P.md", set={"locked": True})
    agent.refused("locked", "append_note", path="pages/P.md", content="y")

"""Headings and tags."""

import json

import pytest

from brain.base.errors import BrainError
from brain.edits.retag import Retagger
from brain.edits.retitle import Retitler
from brain.edits.sections import with_title
from indexer.apps.dendron import Dendron
from indexer.apps.logseq import Logseq
from indexer.links.resolver import Resolver
from indexer.notes.dialect import PLAIN
from indexer.notes.parse import parse

ATLAS = "# Plan\n## Big risks\n### Cost\n# Review\n## Big risks\n## Next\n"


def retitled(number, title, text, path="Other.md", dialect=PLAIN):
    before = parse("Atlas.md", ATLAS)
    after = parse("Atlas.md", with_title(before, before.headings[number], title))
    return Retitler(before, after, Resolver(["Atlas.md"]), dialect).rewrite(path, text)


@pytest.mark.parametrize(
    ("text", "right"),
    [
        ("[[Atlas#big risks]] ![[atlas# Big risks |it]]", "[[Atlas#Al's odds 2]] ![[atlas# Al's odds 2 |it]]"),
        ("[[Atlas#Plan#Big risks#Cost]] [[Atlas#Cost]]", "[[Atlas#Plan#Al's odds 2#Cost]] [[Atlas#Cost]]"),
        ("| a |\n|---|\n| [[Atlas#Big risks\\|it]] |", "| a |\n|---|\n| [[Atlas#Al's odds 2\\|it]] |"),
        ("---\na: '[[Atlas#Big risks]]'\n---\n", "---\na: '[[Atlas#Al''s odds 2]]'\n---\n"),
        ('[a](Atlas.md#Big%20risks "t")', '[a](Atlas.md#Al\'s%20odds%202 "t")'),
        ("[a](<Atlas.md#Big risks>)", "[a](<Atlas.md#Al's odds 2>)"),
        ("[a](Atlas.md#big-risks) [b](Atlas.md#big-risks-1)", "[a](Atlas.md#als-odds-2) [b](Atlas.md#big-risks)"),
        (
            '[r]: Atlas.md#big-risks\n\n<a href="Atlas.md#big-risks">',
            '[r]: Atlas.md#als-odds-2\n\n<a href="Atlas.md#als-odds-2">',
        ),
        ("[[Atlas#Review#Big risks]] [[Else#Big risks]] [[#Big risks]] `[[Atlas#Big risks]]` [[Atlas#Gone]]", None),
    ],
)
def test_every_form_of_link_follows_a_heading_in_its_own_style(text, right):
    assert retitled(1, "Al's odds: 2", text) == (right or text)


def test_a_link_that_a_new_heading_would_capture_names_its_parent_or_stops_the_rename():
    assert retitled(2, "Next", "[[Atlas#Next]] [[Atlas#Cost]]") == "[[Atlas#Review#Next]] [[Atlas#Next]]"
    with pytest.raises(BrainError, match="could not tell"):
        retitled(4, "Next", "[[Atlas#Next]]")


def test_a_dendron_link_keeps_its_label_and_its_slug():
    text = "[[see|Atlas#cost]] ![[Atlas#cost,1:#*]]"
    assert retitled(2, "The price", text, dialect=Dendron()) == text.replace("cost", "the-price")


def test_renaming_a_heading_takes_notes_canvases_and_bookmarks_along(box, contents):
    canvas = '{"nodes":[\n\t{"subpath":"#Risks","file":"Atlas.md"},\n\t{"text":"\\u00e9\\n[[Atlas#Risks]]"}]}'
    marks = '{"items": [{"type": "file", "path": "Atlas.md", "subpath": "#Risks"}]}'
    files = {"Atlas.md": "## Risks\r\n[[#Risks]]\r\n", "Map.canvas": canvas, ".obsidian/bookmarks.json": marks}
    box.write(files | {"Fixed.md": "---\nlocked: true\n---\n[[Atlas#Risks]]"})
    agent, before = box.agent("write"), contents(box.vault)
    done = agent.data("edit_note", path="Atlas.md", heading="Risks", new_heading="Odds")
    assert (done["updated"], done["skipped"], done["bookmarks_updated"]) == (["Map.canvas"], ["Fixed.md"], True)
    assert contents(box.vault) == before | {
        path: text.replace("Risks", "Odds").encode() for path, text in files.items()
    }
    box.write({"Late.md": "[[Atlas#Odds]]"})
    assert agent.data("undo_change", change_id=done["change_id"])["broken"] == ["Late.md"]
    assert contents(box.vault) == before | {"Late.md": b"[[Atlas#Odds]]"}


@pytest.mark.parametrize(
    ("tool", "arguments", "broken"),
    [
        ("edit_note", {"old_text": "## Risks", "new_text": "## Odds"}, ["Atlas.md", "ByHeading.md"]),
        ("edit_note", {"heading": "Risks", "new_text": "None."}, ["ByBlock.md"]),
        ("edit_note", {"heading": "Risks", "new_text": "None.", "new_heading": "Odds"}, ["ByBlock.md"]),
        ("write_note", {"content": "## Risks\nA longer text that has no block in it.\n"}, ["ByBlock.md"]),
        ("edit_note", {"old_text": "Flood", "new_text": "Fire"}, None),
    ],
)
def test_any_other_edit_that_breaks_a_link_says_so(box, tool, arguments, broken):
    box.write({"Atlas.md": "[[#Risks]]\n## Risks\nFlood. ^b1\n", "Already.md": "[[Atlas#Gone]]"})
    box.write({"ByHeading.md": "[[Atlas#Risks]]", "ByBlock.md": "[[Atlas#^b1]]", "Secret/Diary.md": "[[Atlas#Risks]]"})
    box.rules({"Secret": {"read": False}})
    box.agent().data("read_note", path="Atlas.md")
    reply = box.agent("write").call(tool, path="Atlas.md", **arguments)
    assert (reply["data"].get("broken"), "warnings" in reply) == (broken, bool(broken))


def test_a_section_confines_an_edit_and_a_line_picks_among_twins(box):
    box.write({"a.md": "## Day\n- [ ] Call\n## Day\n- [ ] Call\n### Sub\n## End\n- [ ] Call\n"})
    agent = box.agent("write")
    agent.refused("ambiguous_target", "edit_note", path="a.md", heading="Day", new_text="x")
    agent.refused("not_found", "edit_note", path="a.md", heading="Sub", old_text="Call", new_text="x")
    for wrong in ({"old_text": "Call"}, {"heading": "End"}, {"new_heading": "x"}, {"new_text": "x"}):
        agent.refused("invalid_request", "edit_note", path="a.md", **wrong)
    agent.data("edit_note", path="a.md", heading="End", old_text="[ ]", new_text="[x]")
    agent.data("edit_note", path="a.md", heading="Day", line=1, old_text="Call", new_text="Write")
    agent.data("read_note", path="a.md")
    assert "subsections" in agent.call("edit_note", path="a.md", heading="Day", line=3, new_text="Rest.")["warnings"][0]
    assert (box.vault / "a.md").read_text() == "## Day\n- [ ] Write\n## Day\nRest.\n## End\n- [x] Call\n"


@pytest.mark.parametrize(
    ("text", "right"),
    [
        ("#Home #home/Roof, #homework #a/home x#home", "#house #house/Roof, #homework #a/home x#home"),
        ("# Title #home\r\n> - #HOME\r\n", "# Title #house\r\n> - #house\r\n"),
        ("`#home` [[#home]] [a](#home) https://a.example/#home %% #home %%\n```\n#home\n```\n", None),
        (
            "---\ntags:\n  - Home # why\n  - '#home/a'\nplace: home\n---\n",
            "---\ntags:\n  - house # why\n  - '#house/a'\nplace: home\n---\n",
        ),
        ("---\nTag: home,  homework home/a\n---\n", "---\nTag: house,  homework house/a\n---\n"),
        ('---\n{"tags": ["home"]}\n---\n', '---\n{"tags": ["house"]}\n---\n'),
        ("---\ntags: [home, 1, House]\n---\n", "---\ntags: [1, House]\n---\n"),
        ('---\ntags: ["h\\u006fme"]\n---\n', '---\ntags: ["house"]\n---\n'),
        ("---\na: &x home\ntags: [*x]\n---\n", "---\na: &x home\ntags: [house]\n---\n"),
    ],
)
def test_a_tag_is_renamed_wherever_it_is_one(text, right):
    assert Retagger("#home", "house").rewrite("a.md", text) == (right or text)


def test_a_new_tag_that_yaml_would_read_otherwise_is_quoted():
    assert Retagger("a", "null").rewrite("a.md", "---\ntags: [a]\n---\n") == '---\ntags: ["null"]\n---\n'
    assert Retagger("straße/b", "É").rewrite("a.md", "#STRASSE/b/c #straße") == "#É/c #straße"


def test_logseqs_own_forms_of_a_tag_are_renamed():
    text = "tags:: my home, [[My Home]], other\n\n- #[[my home]]\n"
    right = "tags:: house, [[house]], other\n\n- #[[house]]\n"
    assert Retagger("my home", "house", Logseq()).rewrite("a.md", text) == right


def test_a_tag_is_renamed_in_one_change_that_names_what_it_left(box, contents):
    box.write({"W/A.md": "#home", "W/B.md": "---\ntags: [home/roof]\n---\n", "Out.md": "#home", "Secret/C.md": "#home"})
    box.write({"W/Locked.md": "---\nlocked: true\n---\n#home", "W/Broken.md": "---\ntags: [home\n---\n"})
    box.write({"W/Odd.md": "---\na: [\n---\nhome", "W/All.base": 'filters:\n  and:\n    - file.hasTag("home")\n'})
    box.rules({"Secret": {"read": False}})
    agent, before = box.agent("write"), contents(box.vault)
    for wrong in ("two words", "2024", "a//b", ""):
        agent.refused("invalid_request", "rename_tag", tag="home", to=wrong)
    assert agent.refused("not_found", "rename_tag", tag="hom", to="x")["details"]["candidates"] == ["home"]
    reply = agent.call("rename_tag", tag="home", to="house", scope="W")
    done, (warning,) = reply["data"], reply["warnings"]
    assert "1 with text that brain cannot rewrite; 1 locked; 1 with a base" in warning
    assert (done["updated"], done["skipped"]) == (["W/A.md", "W/B.md"], ["W/All.base", "W/Broken.md", "W/Locked.md"])
    assert agent.data("list_tags")["tags"].items() >= {"house/roof": 1, "home": 2}.items()
    assert agent.data("rename_tag", tag="house", to="house")["changed"] is False
    agent.data("undo_change", change_id=done["change_id"])
    assert contents(box.vault) == before


@pytest.mark.slow
def test_the_owner_moves_and_renames_from_the_command_line(box, contents, guard):
    box.write({"Secret/A.md": "#home", "Index.md": "[[Secret/A]]"})
    box.rules({"Secret": {"read": False}})
    guard("move_note", "rename_tag")
    before = contents(box.vault)
    planned = box.run("move", "Secret/A.md", "Secret/B.md", "--dry-run").stdout
    assert "move     Secret/A.md -> Secret/B.md\nedit     Index.md\nWould move" in planned
    assert contents(box.vault) == before
    assert "brain undo" in box.run("move", "Secret/A.md", "Secret/B.md").stdout
    assert json.loads(box.run("tag", "rename", "home", "house", "--json").stdout)["updated"] == ["Secret/B.md"]
    assert [(box.vault / name).read_text() for name in ("Secret/B.md", "Index.md")] == ["#house", "[[Secret/B]]"]


def test_a_lost_subsection_is_told_of_even_if_the_new_text_brings_another(box):
    box.write({"a.md": "## Plan\nOld.\n### Done\n- [x] Call\n"})
    agent = box.agent("write")
    agent.data("read_note", path="a.md")
    assert "warnings" not in agent.call("edit_note", path="a.md", heading="Plan", new_text="New.\n### Done\n- [x] Call")
    assert "subsections" in agent.call("edit_note", path="a.md", heading="Plan", new_text="### Next")["warnings"][0]

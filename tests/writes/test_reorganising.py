import json
import os
import random
from pathlib import Path

import pytest

from brain.edits.links import Linker
from brain.history import disk
from indexer.links.resolver import Resolver
from indexer.notes.anchors import parts_named
from indexer.notes.dialect import PLAIN
from indexer.notes.parse import parse

BOOKMARKS = ".obsidian/bookmarks.json"
LINKERS = {
    "Index.md": '[[Home/Roof]] [d](Home/) [p][p]\n\n[p]: Home/plan.png "t"\n',
    "Page.md": '<img width=9 Src="Home/plan.png">\n',
    "Map.canvas": '{\r\n\t"nodes":[{"file":"Home\\/plan.png","x":1.0},'
    '{"text":"\\ud83d\\ude00\\n[[Home/Roof|\\"r\\"]]"}]}',
    "Sketch.excalidraw.md": "## Embedded Files\nab12: [[Home/plan.png]]\n\n## Drawing\n```json\n{}\n```\n",
    "Plain.excalidraw": '{"elements": [{"link": "[[Home/Roof]]"}]}',
    BOOKMARKS: '{"items":[{"items":[{"path":"Home/Roof.md"}]},{"path":"Home"},{"path":"Homework"},{"path":"Roof.md"}]}',
}
HOME = {"Home/Roof.md": "![](plan.png) [i](../Index.md) [u](./Unwritten.md)", "Home/plan.png": b"png"}


def test_a_folder_moves_with_all_in_it_and_every_kind_of_link_follows(box, contents):
    box.write(LINKERS | HOME | {"Home/.DS_Store": b"x", "All.base": 'filters: file.inFolder("Home")\n'})
    (box.vault / "Home/Empty").mkdir()
    agent, before = box.agent("write"), contents(box.vault)
    done = agent.data("move_note", path="Home/", to="Old/Café")
    assert (done["updated"], done["skipped"], done["moved"]) == (sorted(LINKERS)[1:], ["All.base"], 2)
    right = {path.replace("Home", "Old/Café"): data for path, data in before.items()} | {"Old": None}
    for path, text in LINKERS.items():
        text = text.replace("(Home/)", "(./Home/)").replace("Home\\/", "Home/").replace('"Home"', '"Old/Café"')
        right[path] = text.replace("Home/", "Old/Café/").encode()
    right["Old/Café/Roof.md"] = b"![](plan.png) [i](../../Index.md) [u](./Unwritten.md)"
    assert contents(box.vault) == right
    assert [row["path"] for row in agent.data("list_notes", bookmarked=True)["notes"]] == ["Old/Café/Roof.md"]
    undone = agent.data("undo_change", change_id=done["change_id"])
    assert contents(box.vault) == before
    assert ".DS_Store" not in str([done, undone]) and ".obsidian" not in str([done, undone])


def test_an_attachment_moves_without_being_copied_or_changing_its_kind(box, contents):
    film = os.urandom(2**24 + 1)
    box.write({"film.mp4": film, "A.md": "![[film.mp4|300]]"})
    agent = box.agent("write")
    for to in ("film.md", "film.sh", "Media"):
        agent.refused("invalid_request", "move_note", path="film.mp4", to=to)
    change = agent.data("move_note", path="film.mp4", to="Media/Trip.MP4")["change_id"]
    assert (box.vault / "A.md").read_text() == "![[Trip.MP4|300]]"
    assert (box.places.data_of(box.vault) / "history.sqlite").stat().st_size < 2**17
    agent.data("undo_change", change_id=change)
    assert contents(box.vault) == {"film.mp4": film, "A.md": b"![[film.mp4|300]]"}


def test_an_empty_folder_moves_and_comes_back(box, contents):
    (box.vault / "A/B").mkdir(parents=True)
    agent = box.agent("write")
    change = agent.data("move_note", path="A", to="C/D")["change_id"]
    assert sorted(contents(box.vault)) == ["C", "C/D", "C/D/B"]
    agent.data("undo_change", change_id=change)
    assert sorted(contents(box.vault)) == ["A", "A/B"]


@pytest.mark.parametrize(
    ("extra", "rules", "to", "code"),
    [
        ({}, {"Home": {"write": True}}, "New", "permission_denied"),
        ({}, {"home/Absent": {"read": False}}, "New", "permission_denied"),
        ({"Home/Sub/A.md": "a"}, {"New/Sub": {"write": False}}, "New", "permission_denied"),
        ({"Home/.git/HEAD": "x"}, {}, "New", "permission_denied"),
        ({"Home/Kept.md": "x", ".brainignore": "/Home/Kept.md"}, {}, "New", "permission_denied"),
        ({".brainignore": "New/"}, {}, "New", "permission_denied"),
        ({"Home/L.md": "---\nlocked: true\n---\n"}, {}, "New", "locked"),
        ({"new/A.md": "a"}, {}, "New", "conflict"),
        ({}, {}, "home/Inner", "invalid_request"),
        ({}, {}, "New.md", "invalid_request"),
        ({}, {}, "../Out", "permission_denied"),
    ],
)
def test_a_folder_that_cannot_move_whole_stays(box, contents, extra, rules, to, code):
    box.write(HOME | extra)
    box.rules(rules)
    agent, before = box.agent("write"), contents(box.vault)
    assert "Kept" not in str(agent.refused(code, "move_note", path="Home", to=to))
    assert contents(box.vault) == before


def test_a_note_whose_text_cannot_be_edited_moves_with_its_folder_and_is_named(box):
    garbled = b"\xff\xfe [i](../Index.md) " + b"x"
    box.write({"Home/Odd.md": garbled, "Index.md": "i"})
    assert box.agent("write").data("move_note", path="Home", to="A/B")["skipped"] == ["A/B/Odd.md"]
    assert (box.vault / "A/B/Odd.md").read_bytes() == garbled


def test_neither_a_move_nor_its_undo_makes_an_old_note_recent(box):
    box.write({"A/Gate.md": "[l](../Link.md)", "Link.md": "[[Gate]]", "Tagged.md": "#aa"})
    for file in box.vault.rglob("*.md"):
        os.utime(file, (10**9, 10**9))
    agent = box.agent("write")

    def ages():
        return {file.stem: file.stat().st_mtime - 10**9 for file in box.vault.rglob("*.md")}

    change = agent.data("move_note", path="A/Gate.md", to="Big door.md")["change_id"]
    agent.data("rename_tag", tag="aa", to="bb")
    assert ages() == {"Big door": 0, "Link": 0, "Tagged": 1}  # the same size and time would hide it from sync tools
    agent.data("undo_change", change_id=change)
    assert ages() == {"Gate": 0, "Link": 0, "Tagged": 1}


def test_linking_notes_that_are_being_saved_or_are_closed_do_not_stop_a_move(box, monkeypatch, contents):
    box.write({"Gate.md": "g", "Once.md": "[[Gate]]", "Always.md": "[[Gate]]", "Shut/A.md": "[[Gate]]"})
    agent, real, saves = box.agent("write"), disk.stage, {"Once.md": 1, "Always.md": 99}

    def stage(file, *arguments):
        if file.parent.name == "Shut":
            raise PermissionError
        if saves.get(file.name):
            saves[file.name] -= 1
            file.write_bytes(file.read_bytes() + b"+")
        return real(file, *arguments)

    monkeypatch.setattr(disk, "stage", stage)
    move = {"path": "Gate.md", "to": "Door.md", "idempotency_key": "k"}
    done = agent.data("move_note", **move)
    assert (done["updated"], done["skipped"]) == (["Once.md"], ["Always.md", "Shut/A.md"])
    assert ((box.vault / "Once.md").read_text(), (box.vault / "Always.md").read_text()) == ("[[Door]]+", "[[Gate]]+++")
    assert agent.data("move_note", **move) == done
    agent.data("undo_change", change_id=done["change_id"])
    assert (box.vault / "Once.md").read_text() == "[[Gate]]+"


@pytest.mark.skipif(os.name == "nt" or os.geteuid() == 0, reason="permissions do not bind this account")
def test_what_the_system_forbids_is_skipped_or_named(box):
    box.write({"Gate.md": "g", "Shut/A.md": "[[Gate]]", "Blind.md": "[[Gate]]"})
    agent = box.agent("write")
    (box.vault / "Shut").chmod(0o555)
    (box.vault / "Blind.md").chmod(0)
    assert agent.data("move_note", path="Gate.md", to="Door.md")["skipped"] == ["Blind.md", "Shut/A.md"]
    for path, to, named in [
        ("Blind.md", "B.md", "Blind.md"),
        ("Shut/A.md", "B.md", "Shut"),
        ("Door.md", "Shut/D.md", "Shut"),
    ]:
        assert agent.refused("permission_denied", "move_note", path=path, to=to)["details"]["path"] == named
    (box.vault / "Shut").chmod(0o755)


def test_undoing_a_move_warns_of_later_links_and_makes_no_twin(box):
    box.write({"W/a.md": "a"})
    agent = box.agent("write")
    change = agent.data("move_note", path="W/a.md", to="b.md")["change_id"]
    box.write({"W/A.md": "new"})
    agent.refused("conflict", "undo_change", change_id=change)
    box.write({"W/A.md": None})
    (box.vault / "Late.md").write_text("[[b]]")
    reply = agent.call("undo_change", change_id=change)
    assert reply["data"]["broken"] == ["Late.md"] and reply["warnings"]


def test_a_duplicate_is_deleted_in_favour_of_another_note(box, contents, approved):
    box.write({"Copy.md": "## A\n## B\n", "W/Real.md": "## A\n", "One.md": "[[Copy#A|c]] [c](Copy.md)"})
    box.write({"Two.md": "[[Copy#B]]", "Map.canvas": {"nodes": [{"file": "Copy.md"}]}})
    agent, before = box.agent("write"), contents(box.vault)
    agent.refused("not_found", "delete_note", path="Copy.md", redirect_to="Real.md")
    agent.refused("invalid_request", "delete_note", path="Copy.md", redirect_to="Copy.md")
    call = approved(agent, "delete_note", path="Copy.md", redirect_to="W/Real.md")
    box.write({"Late.md": "[[Copy]]"})
    agent.refused("approval_invalid", "delete_note", **call)
    box.write({"Late.md": None})
    done = agent.data("delete_note", **call)
    assert (done["updated"], done["broken"]) == (["Map.canvas", "One.md", "Two.md"], ["Two.md"])
    assert (box.vault / "One.md").read_text() == "[[Real#A|c]] [c](W/Real.md)"
    assert json.loads((box.vault / "Map.canvas").read_text()) == {"nodes": [{"file": "W/Real.md"}]}
    agent.data("undo_change", change_id=done["change_id"])
    assert contents(box.vault) == before


def test_a_mistyped_folder_or_attachment_is_suggested(box):
    box.write(HOME)
    agent = box.agent("write")
    assert "Home" in agent.refused("not_found", "move_note", path="Hom", to="B")["details"]["candidates"]
    assert (
        "Home/plan.png" in agent.refused("not_found", "move_note", path="plan.png", to="b.png")["details"]["candidates"]
    )
    assert (
        "Home/Roof.md" in agent.refused("not_found", "move_note", path="Home/Roof", to="B.md")["details"]["candidates"]
    )


def test_markdown_that_is_only_read_moves_as_it_is(box):
    box.write({"Home/Near.mdx": "[f](Far.mdx)", "Home/Far.mdx": "[i](../Index.md)", "Index.md": "i"})
    assert box.agent("write").data("move_note", path="Home", to="A/B")["skipped"] == ["A/B/Far.mdx"]
    assert (box.vault / "A/B/Far.mdx").read_text() == "[i](../Index.md)"


def test_links_follow_a_heading_that_holds_the_link_or_tag_that_changes(box):
    box.write({"Gate.md": "g", "Log.md": "## On [[Gate]] #home\n[[#On Gate home]]\n## [it](Gate.md)\n"})
    box.write({"W/See.md": "[[Log#On Gate home]] [l](../Log.md#it) #home"})
    agent = box.agent("write")
    agent.data("move_note", path="Gate.md", to="Door.md")
    agent.data("rename_tag", tag="home", to="house", scope="Log.md")
    assert (box.vault / "Log.md").read_text() == "## On [[Door]] #house\n[[#On Door house]]\n## [it](Door.md)\n"
    assert (box.vault / "W/See.md").read_text() == "[[Log#On Door house]] [l](../Log.md#it) #home"


def test_a_logseq_page_keeps_the_links_to_its_namespaced_name(box):
    box.write({"logseq/config.edn": "{}", "pages/a___b.md": "- x", "pages/c.md": "- [[A/b]]"})
    box.agent("write").data("move_note", path="pages/a___b.md", to="pages/a___d.md")
    assert (box.vault / "pages/c.md").read_text() == "- [[a/d]]"


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("move_note", {"path": "Home", "to": "House"}),
        ("edit_note", {"path": "Home/Roof.md", "heading": "Top", "new_heading": "Ridge"}),
        ("rename_tag", {"tag": "a", "to": "b"}),
        ("delete_note", {"path": "Home/Roof.md", "redirect_to": "Other.md"}),
        ("create_page", {"title": "Tiles", "parent_id": "Home/Roof.md"}),
    ],
)
def test_a_dry_run_lists_the_files_and_uses_nothing_up(box, contents, guard, tool, arguments):
    box.write({"Home/Roof.md": "# Top\n#a", "Index.md": "[[Home/Roof#Top]] #a", "Other.md": "# Top"})
    agent, before = box.agent("write"), contents(box.vault)
    guard(tool)
    planned = agent.data(tool, **arguments, dry_run=True, idempotency_key="k")
    assert "change_id" not in planned and contents(box.vault) == before
    assert not (box.places.data_of(box.vault) / "history.sqlite").exists()
    guard()
    change, after = agent.data(tool, **arguments, idempotency_key="k")["change_id"], contents(box.vault)
    touched = {path for path in before | after if before.get(path) != after.get(path)}
    for files in (planned["files"], agent.data("undo_change", change_id=change, dry_run=True)["files"]):
        assert {file[end] for file in files for end in ("path", "to") if end in file} == touched
    assert contents(box.vault) == after


FORMS = ["[[{name}#{heading}]]", "![[{bare}|it]]", "[it](<{relative}#{heading}>)", "[it](</{path}#{slug}>)"]


def graph(root):
    """Where each link of each file leads: to which file, known by its first line, and to which heading by number."""
    texts = {
        file.relative_to(root).as_posix(): file.read_bytes().decode() for file in root.rglob("*.*") if file.is_file()
    }
    resolver, edges = Resolver(texts), {}
    for source, text in texts.items():
        ends = edges[text.splitlines()[0]] = []
        for link in Linker.read(source, text, PLAIN).links:
            note = parse(path := resolver.resolve(link.target, source, link.style), texts[path])
            start = parts_named(note, link.part)[0][0] if link.part else -1
            ends.append((note.text.splitlines()[0], sum(heading.start <= start for heading in note.headings)))
    return edges


def scatter(box, chance):
    places = [
        f"{up}{name}" for up in ("", "a/", "a/x/", "b/", "b/y z/") for name in ("x.md", "é.md", "it's.md", "p.png")
    ]
    paths = chance.sample(places, 10)

    def link(source, path):
        heading = chance.choice(["One", "Two words"]) if path.endswith(".md") else ""
        spelled = {"name": Path(path).name.removesuffix(".md"), "bare": path.removesuffix(".md"), "path": path}
        spelled |= {"relative": "../" * source.count("/") + path, "slug": heading.lower().replace(" ", "-")}
        return chance.choice(FORMS).format(heading=heading, **spelled)

    for number, source in enumerate(paths):
        links = " ".join(link(source, path) for path in paths if source.endswith(".md"))
        text = f"File {number}\n\n# One\n#t{number % 2}/sub\n\n## Two words\n- {links}\n"
        box.write({source: text.replace("\n", chance.choice(["\n", "\r\n"]))})
    cards = [{"file": path} | ({"subpath": "#One"} if path.endswith(".md") else {}) for path in paths]
    nodes = [*cards, {"text": "\n".join(link("a/m.canvas", path) for path in paths)}]
    box.write({"a/m.canvas": json.dumps({"nodes": nodes}, indent=1)})
    box.write({BOOKMARKS: '{"items":\n' + json.dumps([{"path": path} for path in paths]) + "}"})


@pytest.mark.parametrize("seed", range(3))
def test_any_run_of_changes_keeps_the_link_graph_and_undoes_to_the_same_bytes(box, contents, seed):
    chance = random.Random(seed)
    scatter(box, chance)
    agent, original, links, changes = box.agent("write"), contents(box.vault), graph(box.vault), []
    for number in range(14):
        present = {path: data for path, data in sorted(contents(box.vault).items()) if not path.startswith(".")}
        path, note = chance.choice(list(present)), chance.choice([one for one in present if one.endswith(".md")])
        folder = chance.choice([one for one, data in present.items() if data is None] + [f"new {number}"])
        name = chance.choice(["x", "é", f"n ({number})"]) + Path(path).suffix
        heading = chance.choice(parse(note, present[note].decode()).headings).text
        tool, arguments = chance.choice(
            [
                *[("move_note", {"path": path, "to": f"{folder}/{name}"})] * 4,
                *[("edit_note", {"path": note, "heading": heading, "new_heading": f"Über: {number}"})] * 2,
                ("rename_tag", {"tag": chance.choice(sorted(agent.data("list_tags")["tags"])), "to": f"u{number}"}),
                ("append_note", {"path": note, "heading": heading, "content": "- more"}),
            ]
        )
        reply = agent.call(tool, **arguments)
        assert reply["ok"] or reply["error"]["code"] == "conflict" or "into itself" in reply["error"]["message"], reply
        assert graph(box.vault) == links, (tool, arguments)
        changes += [reply["data"]["change_id"]] if reply["ok"] else []
    assert len(changes) > 7
    for change in reversed(changes):
        assert "broken" not in agent.data("undo_change", change_id=change)
    assert contents(box.vault) == original


@pytest.mark.parametrize(
    ("tool", "arguments"), [("move_note", {"path": "Home", "to": "House"}), ("rename_tag", {"tag": "home", "to": "h"})]
)
def test_a_note_whose_base_block_names_the_old_folder_or_tag_is_reported(box, tool, arguments):
    base = 'filters: file.inFolder("Home") || file.hasTag("home")\n'
    box.write({"Home/Roof.md": "#home\n", "Table.md": f"```base\n{base}```\n"})
    box.write({"Other.md": f"```base\nfilters: rating > 6\n```\n\n```yaml\n{base}```\n"})
    assert box.agent("write").data(tool, **arguments)["skipped"] == ["Table.md"]


@pytest.mark.parametrize("path", ["A/P.md", "A"])
def test_a_move_to_a_folder_that_exists_offers_the_whole_path(box, path):
    box.write({"A/P.md": "", "B/Q.md": ""})
    error = box.agent("write").refused("conflict", "move_note", path=path, to="B/")
    assert error["details"]["candidates"] == ["B/" + path.rpartition("/")[2]]


def test_a_link_from_the_root_to_a_folder_follows_it(box):
    box.write({"posts/a.md": "", "Home.md": "[1](/posts/) [2](/posts) [3](/postscript)"})
    box.agent("write").data("move_note", path="posts", to="essays")
    assert (box.vault / "Home.md").read_text() == "[1](/essays/) [2](/essays) [3](/postscript)"

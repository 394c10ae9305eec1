"""Queries, properties, addresses and settings follow a move or a tag's new name, or the file is listed."""

import json

import pytest

FILES = {
    "Projects/A.md": "#home\n",
    "Projects/Sub/B.md": "b\n",
    "Projects/pic.png": b"\x89PNG",
    "Projects 2/C.md": "c\n",
}
MOVE = ("move_note", {"path": "Projects", "to": "Work"})
RENAME = ("move_note", {"path": "Projects/A.md", "to": "Projects/Big plan.md"})
RETAG = ("rename_tag", {"tag": "home", "to": "house"})


def dql(query):
    return f"```dataview\n{query}\n```\n"


def script(code):
    return f"```dataviewjs\n{code}\n```\n"


def changed(box, text, call, path="Home.md"):
    """The reply, and the file's new text. An undo must then restore it."""
    box.write(FILES | {path: text})
    agent = box.agent("write")
    reply = agent.data(call[0], **call[1])
    after = (box.vault / path).read_bytes().decode()
    agent.data("undo_change", change_id=reply["change_id"])
    assert (box.vault / path).read_bytes().decode() == text
    return reply, after


SURE = {
    MOVE[1]["to"]: (
        MOVE,
        [
            (
                dql('TABLE mail.from, "x" from "§" or -"§/Sub" and "Projects 2"\nWHERE type = "Projects"'),
                "Projects",
                "Work",
            ),
            ('> ```dataview\r\n> LIST\r\n> FROM "§/A"\r\n> ```\r\n', "Projects", "Work"),
            ('- item\n  ~~~dataview\n  TASK FROM "§/A.md"\n  ~~~\n', "Projects", "Work"),
            (script("// it's here\ndv.list(dv.pages('\"§\" and #home').file.link)"), "Projects", "Work"),
            (script('dv.pages("\\"§\\"");dv.page("§/A"); dv.view("§/view", 1)'), "Projects", "Work"),
            (script('dv.execute(`LIST FROM "§"`)'), "Projects", "Work"),
            ("There are `$= dv.pages('\"§\"').length` and `= [[§/A]].due`.\n", "Projects", "Work"),
            (
                "---\ncover: §/pic.png # kept\nall: ['§/A.md', x]\nhero:\n  src: \"/§/pic.png\"\n---\n",
                "Projects",
                "Work",
            ),
            ("---\nfolder: §\ntype: Projects\n---\n", "Projects", "Work"),
            ("banner:: §/pic.png\n\n`banner:: Projects/pic.png`\n", "Projects", "Work"),
            ("[a](obsidian://open?vault=vault&file=§%2FA%23Top) obsidian://vault/vault/§/Sub/B.", "Projects", "Work"),
        ],
    ),
    "note": (
        RENAME,
        [
            (dql('LIST FROM [[§]] or outgoing([[§|it]]) or "Projects/§" or "Projects"'), "A", "Big plan"),
            ("<obsidian://open?vault=vault&file=§>\n", "A", "Big%20plan"),
        ],
    ),
    "tag": (
        RETAG,
        [
            (dql("LIST FROM (#§ or #§/roof) and -#homework"), "home", "house"),
            (script('dv.pages("#§")'), "home", "house"),
            ("#§ `$= dv.pages('#§').length` `#home`", "home", "house"),
        ],
    ),
}


@pytest.mark.parametrize(("call", "cases"), SURE.values(), ids=SURE)
def test_what_is_surely_the_old_name_is_rewritten(box, call, cases):
    for text, old, new in cases:
        reply, after = changed(box, text.replace("§", old), call)
        assert after == text.replace("§", new)
        assert "Home.md" in reply["updated"] and not reply["skipped"], text


def test_what_may_be_the_old_name_is_listed(box):
    for text, call in [
        (dql('LIST WHERE contains(file.folder, "Projects")'), MOVE),
        (script("const source = '\"Projects\"'; dv.pages(source)"), MOVE),
        (script('dv.pages(`"Projects/${name}"`)'), MOVE),
        (script("dv.pages('\"Projects/' + name + '\"')"), MOVE),
        ("```tasks\npath includes Projects\n```\n", MOVE),
        ('```query\npath:"Projects/Sub" otter\n```\n', MOVE),
        ("---\nparent: Projects/A\n---\n", MOVE),
        ("---\ncover: Projects/pic.png\nbroken: [\n---\n", MOVE),
        ("obsidian://open?vault=0123456789abcdef&file=Projects%2FA", MOVE),
        (dql('LIST WHERE contains(file.tags, "#home")'), RETAG),
        ("```tasks\ntags include #home\n```\n", RETAG),
        (dql("LIST FROM #home"), ("rename_tag", RETAG[1] | {"scope": ["Projects", "Home.md"]})),
    ]:
        reply, after = changed(box, text, call)
        assert (after, reply["skipped"]) == (text, ["Home.md"])


def test_what_only_looks_like_it_is_left_and_not_listed(box):
    for text in [
        '```sql\nSELECT 1 FROM "Projects"\n```\nFROM "Projects"\n',
        '````md\n```dataview\nLIST FROM "Projects"\n```\n````\n',
        "obsidian://open?vault=Other&file=Projects%2FA `obsidian://open?vault=vault&file=Projects%2FA`",
        "---\ntitle: Projects/A.md\ntags: [Projects/A]\nurl: https://example.com/Projects/pic.png\n---\n",
    ]:
        reply, after = changed(box, text, MOVE)
        assert (after, reply["skipped"], reply["updated"]) == (text, [], [])


def test_a_new_name_is_quoted_as_its_place_needs(box):
    call = ("move_note", {"path": "Projects", "to": "Bob's, old"})
    text = "---\na: [Projects/pic.png]\nb: 'Projects/pic.png'\n---\n`$= dv.pages('\"Projects\"')`"
    expected = "---\na: [\"Bob's, old/pic.png\"]\nb: 'Bob''s, old/pic.png'\n---\n`$= dv.pages('\"Bob\\'s, old\"')`"
    assert changed(box, text, call)[1] == expected


def test_a_source_means_the_folder_before_the_note_of_that_name(box):
    box.write({"Projects.md": "p"})
    text = dql('LIST FROM "Projects"')
    assert changed(box, text, ("move_note", {"path": "Projects.md", "to": "Plans.md"}))[1] == text


def test_a_note_that_moves_keeps_its_own_paths_working(box):
    box.write(FILES | {"Projects/A.md": "---\ncover: ./pic.png\nbanner: Projects/pic.png\n---\n"})
    box.agent("write").data("move_note", path="Projects/A.md", to="Old/A.md")
    assert (box.vault / "Old/A.md").read_text() == "---\ncover: ../Projects/pic.png\nbanner: Projects/pic.png\n---\n"


def test_the_cards_of_a_canvas_follow(box):
    def canvas(folder, tag):
        text = f"é #{tag} `#home`\n" + dql(f'LIST FROM "{folder}" and #{tag}')
        cards = [{"type": "text", "text": text, "color": "#home"}, {"url": f"obsidian://open?file={folder}%2FA"}]
        return json.dumps({"nodes": cards}, indent="\t", ensure_ascii=False)

    assert changed(box, canvas("Projects", "home"), MOVE, "Map.canvas")[1] == canvas("Work", "home")
    assert changed(box, canvas("Projects", "home"), RETAG, "Map.canvas")[1] == canvas("Projects", "house")
    only_there = ("rename_tag", {"tag": "trip", "to": "tour"})
    assert changed(box, canvas("Projects", "trip"), only_there, "Map.canvas")[1] == canvas("Projects", "tour")


@pytest.mark.parametrize(
    ("path", "text"),
    [
        (".obsidian/daily-notes.json", '\ufeff{\r\n  "folder": "/§/Sub/",\r\n  "template": "§/A", "format": "YYYY"}'),
        (".obsidian/templates.json", '{"dateFormat": "Projects", "folder": "§"}'),
        (".obsidian/app.json", '{"userIgnoreFilters": ["Projects 2/", "§/Sub/"], "attachmentFolderPath": "§"}'),
        (".obsidian/plugins/periodic-notes/data.json", '{"weekly": {"folder": "§", "template": "§/A.md"}}'),
        (".obsidian/plugins/templater-obsidian/data.json", '{"folder_templates": [{"folder": "§/Sub"}]}'),
        ("logseq/config.edn", '{;; :journals-directory "Projects"\n :journals-directory "§" :hidden ["/§/Sub"]}'),
    ],
)
def test_an_apps_settings_follow_in_the_same_change(box, path, text):
    reply, after = changed(box, text.replace("§", "Projects"), MOVE, path)
    assert after == text.replace("§", "Work")
    assert reply["settings_updated"] and not reply["updated"] and not reply["skipped"]


@pytest.mark.parametrize(
    "files",
    [
        {".obsidian/daily-notes.json": {"folder": "journals"}, "journals/2026-03-02.md": "x\n"},
        {"logseq/config.edn": ";; {\n{:meta/version 1}", "journals/2026_03_02.md": "- x\n"},
    ],
    ids=["stated", "by default"],
)
def test_a_day_has_no_twin_after_its_folder_has_moved(box, files):
    box.write(files)
    agent = box.agent("write")
    agent.data("move_note", path="journals", to="Days")
    assert agent.data("append_note", daily="2026-03-02", content="y")["path"].startswith("Days/")
    assert len(list(box.vault.rglob("2026*"))) == 1


@pytest.mark.parametrize(
    "settings",
    [
        {".obsidian/daily-notes.json": {"format": "[Projects]/YYYY"}},
        {".obsidian/app.json": {"userIgnoreFilters": ["/^Projects.$/"]}},
    ],
)
def test_a_setting_that_cannot_follow_is_told(box, settings):
    box.write(FILES | settings)
    assert "settings still" in str(box.agent("write").call("move_note", **MOVE[1])["warnings"])


def test_both_ends_of_a_dendron_range_follow_their_heading(box):
    embeds = "![[plan#aims:#risks]] ![[plan#risks,1:#*]] ![[plan#^begin:#risks]] ![[other#a:#risks]]\n"
    box.write({"dendron.yml": "", "plan.md": "# Aims\n\n# Risks\n", "other.md": "# A\n# Risks\n", "index.md": embeds})
    box.agent("write").data("edit_note", path="plan.md", heading="Risks", new_heading="Open risks")
    assert (box.vault / "index.md").read_text() == embeds.replace("#risks", "#open-risks", 3)


def test_moving_the_folder_by_which_the_app_is_known_is_told(box):
    box.write({"pages/contents.md": "- a\n", "journals/2026_03_02.md": "- b\n"})
    assert "which app" in str(box.agent("write").call("move_note", path="pages", to="Notes")["warnings"])

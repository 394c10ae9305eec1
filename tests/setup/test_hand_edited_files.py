"""Files as people and their editors save them: the same meaning, or a message that names the cause."""

import errno
import json
import subprocess
import sys
import unicodedata

import pytest

from brain.access.folders import read_rules
from brain.access.grants import Allowance, Mode, read_access
from brain.base.errors import BrainError
from brain.base.settings import read_settings
from brain.setup.clients import Client
from brain.setup.register import register, registered
from indexer.base.files import Stamp
from indexer.disk.ignore_files import IgnoreFiles
from indexer.notes.decode import decode
from indexer.notes.parse import parse

SAVED_AS = {
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "windows": lambda text: text.replace("\n", "\r\n").encode("cp1252"),
    "mixed line ends": lambda text: text.replace("\n", "\r\n", 1).encode(),
    "trailing spaces": lambda text: text.replace("\n", "  \n").encode() + b"\n \n",
    "no final newline": lambda text: text.rstrip().encode(),
    "decomposed": lambda text: unicodedata.normalize("NFD", text).encode(),
}
NOTE = "---\ntitle: Plan\ndate: 2026-03-04\ntags:\n  - café\n---\nSee [[Bread]].\n\n- [ ] Order flour\n"


def put(file, content):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(content.encode() if isinstance(content, str) else content)


def facts(note):
    return note.title, str(note.date), note.tags, note.links[0].target, note.tasks[0].text, note.problem


@pytest.mark.parametrize("save", SAVED_AS.values(), ids=SAVED_AS)
def test_every_file_means_the_same_however_it_was_saved(box, save):
    access = {"Enabled": True, "notes_dir": str(box.vault), "mode": " Write", "allowedContexts": ["Café"]}
    put(box.places.access_file, save(json.dumps(access, indent=2, ensure_ascii=False)))
    put(box.places.settings_file, save('# café\nModel = "Mini"\nguarded-tools = "move_note"\n'))
    put(box.vault / ".brain/folder-meta.json", save('{\n"mcp": {"café\\\\Private/": {"Read": false}}\n}\n'))
    put(box.vault / ".brainignore", save("# mine\nCafé/Drafts/\n*.tmp.md\n"))
    put(Client.CURSOR.config_file(), save('{\n"name": "café"\n}\n'))
    put(Client.CODEX.config_file(), save('name = "café"\n[tui]\n'))
    box.write(dict.fromkeys(("Café/Private/a.md", "Café/Drafts/b.md", "Café/c.tmp.md", "Other/d.md"), "walrus"))
    box.write({"Café/Open.md": "walrus"})

    assert box.agent().found("walrus") == ["Café/Open.md"]
    assert box.agent().data("vault_status")["mode"] == "write"
    assert read_settings(box.places).model == "mini"
    assert read_settings(box.places).guarded_tools == ("delete_note", "export_notes", "move_note")
    assert facts(parse("a.md", decode(save(NOTE))[0])) == ("Plan", "2026-03-04", ["café"], "Bread", "Order flour", "")
    for client in (Client.CURSOR, Client.CODEX):
        register(client, box.vault)
        assert registered(client, box.vault)
        assert '"café"' in unicodedata.normalize("NFC", decode(client.config_file().read_bytes())[0])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (" \n", "it is empty"),
        ('```json\n{"a": 1}\n```', "remove the ``` lines"),
        ('{"a": 1,\n}', "remove the comma"),
        ('{"a": [1, ]}', "remove the comma"),
        ('// mine\n{"a": 1}', "no comments"),
        ('{"a": 1 # mine\n}', "no comments"),
        ("{“a”: 1}", "curly quote"),
        ("{'a': 1}", "double quotes"),
        ('{"a":\u00a01}', "no-break"),
        ('{"a": False}', "lower case"),
        ('{"a": "C:\\Users\\me"}', "backslash"),
        ('{"a": "C:\\users\\me"}', "backslash"),
        ('{"a": 1\n "b": 2}', "line 2, column 2 (a comma is missing"),
        ('{\n<<<<<<< HEAD\n"a": 1}', "merge conflict"),
        ('{"a": {"b": 1}\n', "ends too early"),
    ],
)
def test_broken_json_names_its_cause_and_opens_nothing(box, text, cause):
    put(box.places.access_file, text)
    put(box.vault / ".brain/folder-meta.json", text)

    with pytest.raises(BrainError) as raised:
        read_access(box.places)

    rules = read_rules(box.vault)
    assert cause in raised.value.message and cause in rules.problem
    assert not rules.decide("a.md", "read").allowed


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('```toml\nmodel = "mini"\n```', "remove the ``` lines"),
        ('device = "cpu"\r\nmodel =\u00a0"mini"', "line 2, column 8 (a no-break"),
        ("model = “mini”", "curly quote"),
        ("model = mini", "put text in double quotes"),
        ('model: "mini"', "without a colon"),
        ('model = "C:\\models\\mini"', "backslash"),
        ('model = "C:\\Users\\mini"', "backslash"),
        ('model = "mini"\nmodel = "none"\n', "line 2"),
        ('modle = "mini"', "did you mean model"),
        ('idle_minutes = "1.000"', "thousands separator"),
        ('idle_minutes = "5 min"', "no unit"),
        ("idle_minutes = nan", "above 0"),
        ('[endpoint]\nurl = "http://localhost"\nmodel = "m"\nretries = 1.5', "whole number from 0"),
        ('[endpoint]\nurl = "http://gpu.invalid"\nmodel = "m"', "allow_http = true"),
        ('[endpoint]\nurl = "http://gpu.invalid"\nmodel = "m"\nallow_http = "False"', "allow_http = true"),
        ('[vectors]\nurl = "s3://team"\nallow_http = 1', "true or false"),
        ('[vectors]\nurl = "s3://team"\nvaults = ["Notes"]', "whole path"),
        ('[vectors]\nurl = "s3://team"\nvaults = true', "list of paths"),
        ('guarded_tools = ["move_note"]\nunguarded_tools = ["Move_note"]', "in both"),
    ],
)
def test_broken_settings_name_their_cause(box, text, cause):
    put(box.places.settings_file, text)

    with pytest.raises(BrainError) as raised:
        read_settings(box.places)

    assert cause in raised.value.message


def test_a_passing_read_error_denies_one_call_and_not_the_next(box, monkeypatch):
    box.write({"Open.md": "walrus", "Private/a.md": "walrus"})
    agent, real_open = box.agent(), type(box.vault).open
    box.rules({"Private": {"read": False}})
    monkeypatch.setattr(Stamp, "to_keep", lambda stamp: stamp)  # as if it had been saved long ago

    def no_handles(path, *arguments, **options):
        if path.name == "folder-meta.json":
            raise OSError(errno.EMFILE, "Too many open files")
        return real_open(path, *arguments, **options)

    with monkeypatch.context() as patch:
        patch.setattr(type(box.vault), "open", no_handles)
        assert "Too many open files" in agent.refused("permission_denied", "search_notes", query="walrus")["message"]

    assert agent.found("walrus") == ["Open.md"]


def test_a_file_that_only_brain_writes_is_read_without_importing_the_decoder(tmp_path):
    program = """
import pathlib, sys
from brain.base.storage import read_own_json, write_json
file = pathlib.Path(sys.argv[1])
write_json(file, {"address": "caf\\xe9 \\udce9"})
print(ascii(read_own_json(file)["address"]), "bs4" in sys.modules)
"""
    done = subprocess.run([sys.executable, "-c", program, tmp_path / "engine.json"], capture_output=True, text=True)

    assert done.stdout.strip() == r"'caf\xe9 \udce9' False", done.stderr


def test_a_number_may_be_quoted_or_have_a_point(box):
    put(box.places.settings_file, 'idle_minutes = "2.5"\n[endpoint]\nurl = "https://a"\nmodel = "m"\nretries = 3.0\n')

    settings = read_settings(box.places)

    assert (settings.idle_minutes, repr(settings.endpoint.retries)) == (2.5, "3")


def test_a_misspelt_mode_is_read_and_the_owner_is_told(box):
    box.access(mode="read-write")

    assert read_access(box.places).entry(box.vault) == Allowance(Mode.READ)
    assert "none of read, add and write" in box.run("access").stdout
    assert "none of" not in box.run("access", "on", "--mode", "add").stdout


@pytest.mark.parametrize(
    "line",
    ["My diary\\Private", "My diary\\Private\\", "./My diary/Private", "  Private/", '"My diary"', "My\u00a0diary"],
)
def test_an_ignore_pattern_hides_what_it_plainly_means(box, line):
    box.write({".brainignore": f"{line}\n"})

    ignore = IgnoreFiles(box.vault, box.home).read()

    assert (ignore.hides("My diary/Private/a.md"), ignore.hides("Work/a.md"), ignore.problems) == (True, False, {})


def test_gitignore_escapes_keep_their_meaning_and_a_comment_after_a_pattern_is_reported(box):
    box.write({".brainignore": "\\#a.md\n\\[x\\].md\n  # Work\nPrivate/  # mine\n"})

    ignore = IgnoreFiles(box.vault, box.home).read()

    assert [ignore.hides(path) for path in ("#a.md", "[x].md", "x.md", "Work/a.md")] == [True, True, False, False]
    assert ignore.problems == {".brainignore": "On line 4, # is part of the name; put a comment on a line of its own."}


def test_no_break_spaces_in_frontmatter_count_as_spaces_except_in_values():
    note = parse("a.md", NOTE.replace("Plan", "A plan").replace(" ", "\u00a0", 6))

    assert note.frontmatter.properties == {"title": "A\u00a0plan", "date": "2026-03-04", "tags": ["café"]}


def test_a_link_with_a_no_break_space_finds_its_note(box):
    box.write({"Rye bread.md": "", "Plan.md": "[[Rye\u00a0bread]]"})

    assert [link["path"] for link in box.agent().data("get_backlinks", path="Rye bread")["backlinks"]] == ["Plan.md"]


def test_a_date_that_could_be_read_two_ways_is_reported_and_not_guessed():
    note = parse("a.md", NOTE.replace("2026-03-04", "04/03/2026"))

    assert note.date is None and "YYYY-MM-DD" in note.problem

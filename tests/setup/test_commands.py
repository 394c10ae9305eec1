"""The owner's commands, as they are typed."""

import json
import os
import re
import shutil
import stat
import subprocess
import sys
from importlib.resources import files
from pathlib import Path

import pytest
from mcp import Client as McpClient
from mcp import StdioServerParameters

from brain.features import all_tools
from brain.setup.clients import Client

pytestmark = pytest.mark.slow

NOTES = {
    "Work/Plan.md": "The walrus budget.",
    "Journal/Day.md": "Saw a walrus.",
    "Journal/Private/Money.md": "The walrus fund.",
    "Journal/Private/Shared notes/Trip.md": "A walrus tour.",
}


@pytest.fixture(autouse=True)
def _notes(box):
    box.write(NOTES)


def run(box, *words, status=0):
    """After `setup`, no command needs to be told the vault."""
    done = box.run(*map(str, words), named=False)
    assert done.returncode == status and "Traceback" not in done.stderr, done
    return done


def report(box, *words, status=0):
    return json.loads(run(box, *words, "--json", status=status).stdout)


def found(session):
    return sorted(hit["path"] for hit in session.call("search_notes", {"query": "walrus"})["data"]["results"])


def checks(box, *words, status):
    return {check["name"]: check for check in report(box, "doctor", *words, status=status)["checks"]}


@pytest.mark.anyio
async def test_a_newcomer_is_connected_by_one_command(box, tmp_path):
    printed = run(box, "setup", box.vault, "--client", "cursor").stdout
    assert "4 notes, searchable by words" in printed and "Restart Cursor" in printed
    assert "Only if you want to connect one more" in printed and "brain serve" in printed

    entry = json.loads(Client.CURSOR.config_file().read_bytes())["mcpServers"]["brain"]
    server = StdioServerParameters(command=entry["command"], args=entry["args"], env=entry["env"], cwd=tmp_path)
    async with McpClient(server) as client:
        found = await client.call_tool("search_notes", {"query": "budget", "detail": "paths"})
        assert found.content[0].text == "results:\nWork/Plan.md"
        assert "write_note" not in {tool.name for tool in (await client.list_tools()).tools}

    assert {check["state"] for check in checks(box, status=0).values()} == {"ok"}
    assert report(box, "log")["entries"][-1]["client"] == "brain doctor"


def test_a_second_setup_keeps_the_default_vault_and_its_limits(box, tmp_path):
    other = tmp_path / "Other notes"
    other.mkdir()
    box.access(enabled=False, mode="write", allowedContexts=["Work"], mine=1)
    try:
        printed = run(box, "setup", other, "--mode", "add").stdout
    finally:
        run(box, "stop", "--vault", other)

    assert "stays off" in printed and "no .md file" in printed
    assert "codex mcp add brain-other-notes" in printed
    assert [vault["enabled"] for vault in report(box, "access")["vaults"]] == [False, True]
    assert "access on --vault" in checks(box, status=1)["access"]["fix"]
    assert report(box, "setup", box.vault)["mode"] == "write"
    stored = json.loads(box.places.access_file.read_bytes())
    assert (stored["notesDir"], stored["allowedContexts"], stored["mine"]) == (str(box.vault), ["Work"], 1)
    assert stored["vaults"] == {str(other.resolve()): {"mode": "add", "allowedContexts": None, "documents": True}}


def test_each_client_has_the_mode_that_was_asked_for_it_and_setup_reports_it(box):
    def setup(*words):
        done = report(box, "setup", box.vault, *words)
        return done["clients"][0]["mode"], done["notices"]

    assert setup("--client", "claude-code") == ("read", [])
    assert setup("--client", "cursor", "--mode", "read") == ("read", [])
    follows = "With the vault's new mode, Claude Code may read and write."
    assert setup("--client", "codex", "--mode", "write") == ("write", [follows])

    printed = run(box, "setup", box.vault, "--client", "cursor").stdout
    assert "Cursor may read." in printed and "read and write" not in printed
    assert checks(box, status=0)["clients"]["detail"] == "Claude Code (write), Codex (write), Cursor (read)"


def test_setup_changes_nothing_for_a_wrong_folder_and_explains_a_client_that_it_cannot_edit(box):
    assert "does not exist" in run(box, "setup", box.vault / "missing", status=1).stderr
    assert "is not a folder" in run(box, "setup", box.vault / "Work/Plan.md", status=1).stderr
    assert not box.places.access_file.exists()

    Client.CLAUDE_CODE.config_file().write_text("{,}", encoding="utf-8")
    done = run(box, "setup", box.vault, "--client", "claude-code", "--client", "codex", status=1)

    assert "left as it is" in done.stderr
    assert "claude mcp add" in done.stdout and "Restart Codex" in done.stdout


def test_without_its_model_setup_still_connects_and_the_doctor_names_the_fix(box, tmp_path, monkeypatch):
    (tmp_path / "empty").mkdir()
    monkeypatch.setenv("BRAIN_MODEL", str(tmp_path / "empty"))

    assert "4 notes, searchable by words; search by meaning waits" in run(box, "setup", box.vault).stdout

    seen = checks(box, status=1)
    assert "holds no model" in seen["model"]["detail"]
    assert [seen[name]["state"] for name in ("model", "index", "handshake")] == ["fault", "ok", "ok"]


def test_access_changes_hold_for_a_connection_that_is_open(box):
    run(box, "access", "on", "--vault", box.vault, "--mode", "write", "--context", "work/")
    session = box.session()
    session.ask("reindex")
    assert found(session) == ["Work/Plan.md"]

    assert "Agent access is off" in run(box, "access", "off").stdout
    assert session.call("vault_status")["error"]["code"] == "permission_denied"

    assert "not a top-level folder" in run(box, "access", "on", "--context", "Journal/Private", status=1).stderr
    run(box, "access", "show", "--mode", "read", status=2)
    shown = report(box, "access", "on", "--all-contexts")
    assert shown["vaults"] == [
        {
            "path": str(box.vault),
            "default": True,
            "enabled": True,
            "mode": "write",
            "allowedContexts": None,
            "documents": False,
        }
    ]
    assert found(session) == sorted(NOTES)


def test_the_tree_shows_what_holds_where_and_why_and_agents_get_just_that(box, monkeypatch):
    box.access(mode="write")
    run(box, "perms", "journal", "--write", "deny")
    run(box, "perms", box.vault / "Journal/Private", "--read", "deny")
    tree = run(box, "perms", "Journal\\Private\\Shared notes", "--read", "allow").stdout

    assert [re.sub(" {2,}", "  ", line) for line in tree.splitlines()[-5:]] == [
        "vault  4 notes  write",
        "├─ Journal  3 notes  read  write denied here",
        "│  └─ Private  2 notes  hidden  read denied here",
        "│  └─ Shared notes  1 note  read  read allowed here, write denied by Journal",
        "└─ Work  1 note  write",
    ]
    session = box.session()
    assert found(session) == sorted(NOTES.keys() - {"Journal/Private/Money.md"})
    rows = report(box, "perms", "Journal/Private", "--clear")["folders"]
    assert [(row["agents"], row["write_source"]) for row in rows] == [("read", "Journal")] * 2
    assert found(session) == sorted(NOTES)
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")
    assert "`- Work" in run(box, "perms").stdout


def test_a_misspelt_folder_gets_no_rule_and_a_rule_for_a_lost_folder_can_be_cleared(box):
    box.access()
    box.rules({"Gone": {"read": False}})

    assert run(box, "perms", "Journal/Privat", "--read", "deny", status=1).stderr.endswith("  Journal/Private\n")
    run(box, "perms", "..", "--read", "deny", status=1)
    run(box, "perms", "--read", "deny", status=2)
    assert "Gone, which is no folder" in run(box, "perms").stdout
    run(box, "perms", "Gone", "--clear")

    assert json.loads((box.vault / ".brain/folder-meta.json").read_bytes())["mcp"] == {}


def test_the_log_shows_calls_and_refusals_as_plain_text(box):
    box.rules({"Journal": {"read": False}})
    session = box.session()
    session.call("search_notes", {"query": "walrus \x1b[2J\n"}, caller="tester\x07")
    session.call("read_note", {"path": "Journal/Day.md"})
    with box.places.log_file.open("a", encoding="utf-8") as log:
        log.write('{"at": "cut sh')

    first, second = run(box, "log").stdout.splitlines()

    assert first.isprintable() and "walrus \\u001b[2J\\n" in first and "tester" in first
    assert "permission_denied" in second
    for options in (["--refused"], ["-n", 1], ["--tool", "read_note"]):
        assert [entry["tool"] for entry in report(box, "log", *options)["entries"]] == ["read_note"]


def test_the_doctor_names_a_context_that_is_no_folder_once(box):
    box.access(allowedContexts=["Renamed"])
    (warning,) = [
        check
        for check in checks(box, "--vault", box.vault, status=0).values()
        if check["state"] != "ok" and "Renamed" in check["detail"]
    ]
    assert "The chosen context Renamed is no folder" in warning["detail"]


def test_the_doctor_gives_each_notice_a_line(box):
    box.access(allowedContexts=["Renamed"])
    box.write({".brain/folder-meta.json": json.dumps({"version": 1, "mcp": {"Gone": {"read": False}}})})
    lines = run(box, "doctor", "--vault", box.vault).stdout.splitlines()
    [of_the_rule] = [line for line in lines if "Gone" in line]
    [of_the_context] = [line for line in lines if "Renamed is no folder" in line]
    assert of_the_rule != of_the_context


def test_the_doctor_names_a_fix_for_each_fault(box):
    assert "brain setup" in checks(box, status=1)["vault"]["fix"]
    box.access(enabled=False)
    box.write({".brain/folder-meta.json": "{"})
    box.places.settings_file.write_text("model = mini", encoding="utf-8")
    entry = {"command": str(box.home / "old/brain"), "args": ["mcp", "--vault", str(box.vault)]}
    Client.CLAUDE_CODE.config_file().write_text(json.dumps({"mcpServers": {"brain": entry}}), encoding="utf-8")

    seen = checks(box, status=1)

    faults = {name: check["fix"] for name, check in seen.items() if check["state"] == "fault"}
    assert list(faults) == ["access", "permissions", "settings", "clients"]
    assert "brain access on" in faults["access"] and "--client claude-code" in faults["clients"]
    assert "double quotes" in seen["settings"]["detail"] and seen["handshake"]["state"] == "skipped"


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX modes")
def test_repair_mends_a_wrecked_index_and_closes_open_folders(box):
    run(box, "setup", box.vault)
    run(box, "stop")
    for file in filter(Path.is_file, box.places.index.rglob("*")):
        file.write_bytes(b"wrecked")
    box.places.data.chmod(0o755)

    seen = checks(box, "--repair", status=0)

    assert (seen["privacy"]["state"], stat.S_IMODE(box.places.data.stat().st_mode)) == ("repaired", 0o700)
    assert found(box.session()) == sorted(NOTES)


def test_skills_go_where_the_client_looks_and_an_edited_one_is_kept(box, user_home):
    (user_home / ".codex").mkdir()
    first = report(box, "skills", "install")["skills"]
    assert [Path(skill["file"]).parents[1] for skill in first] == [user_home / ".agents/skills"] * 4
    Path(first[0]["file"]).write_text("mine", encoding="utf-8")

    second = report(box, "skills", "install", user_home / ".agents/skills")["skills"]

    assert [skill["state"] for skill in second] == ["updated", "unchanged", "unchanged", "unchanged"]
    assert Path(second[0]["backup"]).read_text(encoding="utf-8") == "mine"


def test_skills_name_only_tools_and_arguments_that_exist():
    arguments = {name for tool in all_tools().values() for name in tool.listing["inputSchema"]["properties"]}
    known = {*all_tools(), *arguments, "revision", "absent", "truncated", "skipped", "broken"}
    known |= {"dead_links", "similar", "undone"}
    for folder in (files("brain") / "skills").iterdir():
        text = (folder / "SKILL.md").read_text(encoding="utf-8")
        assert text.startswith(f"---\nname: {folder.name}\ndescription: ")
        assert set(re.findall(r"`([a-z_]+)`", text)) - known == set()


@pytest.mark.skipif(sys.platform == "win32" or not shutil.which("bash"), reason="needs bash")
def test_bash_completes_commands_options_folders_and_tools(box):
    box.access()
    box.write({"Journal/Private/$(id)/a.md": ""})
    lines = ("se", "setup x --client cl", "perms --wr", "perms Journal/Private/", "call read_")
    script = """brain --install-completion >&2; source ~/.bash_completions/brain.sh
    for line; do
        read -ra COMP_WORDS <<< "brain $line"; COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
        _brain_completion brain; echo "${COMPREPLY[*]}"
    done"""
    env = os.environ | {"PATH": os.pathsep.join([str(Path(box.executable).parent), os.environ["PATH"]])}

    offered = subprocess.check_output(["bash", "-c", script, "bash", *lines], env=env, text=True)

    assert offered.splitlines() == [
        "search serve setup",
        "claude-code claude-desktop",
        "--write",
        "Journal/Private/Shared\\ notes",
        "read_note",
    ]

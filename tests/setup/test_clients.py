import codecs
import json
import os
import shutil
import stat
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from brain.access.grants import Allowance, Mode, change_access
from brain.access.moved_vaults import follow_move
from brain.base.errors import BrainError
from brain.base.places import Places
from brain.base.quoting import command_line
from brain.base.storage import write_json
from brain.setup import register as registering
from brain.setup.clients import Client, agent_prompt, instructions
from brain.setup.launch import launch
from brain.setup.register import client_mode, register

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX names, modes or symlinks")


@pytest.fixture
def notes(tmp_path):
    return tmp_path / "My notes"


def saved(client, data):
    file = client.config_file()
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(data if isinstance(data, bytes) else data.encode())
    return file


def servers(client):
    text = client.config_file().read_text(encoding="utf-8-sig")
    return tomllib.loads(text)["mcp_servers"] if client is Client.CODEX else json.loads(text)["mcpServers"]


@posix_only
@pytest.mark.skipif(not shutil.which("bash"), reason="needs bash")
@pytest.mark.parametrize("name", ['it\'s "$HOME" `id` & more!', "日本語 🍞", "line\nbreak \x1b[31m'\\"])
def test_a_shell_reads_the_printed_commands_back_word_for_word(tmp_path, name):
    for step in instructions(tmp_path / name)[:2]:
        words = subprocess.check_output(["bash", "-c", f"printf '%s\\0' {step.text}"]).decode().split("\0")[:-1]

        assert step.text.isprintable()
        assert words[-5:] == ["mcp", "--vault", str(tmp_path / name), "--replies", "text"]
        assert os.path.isabs(words[-6])
        assert os.access(words[-6], os.X_OK)


def test_windows_commands_use_the_quotes_that_both_its_shells_read():
    words = ["--", "C:\\bin\\brain.exe", "C:\\R&D", "D:\\My notes\\"]

    assert command_line(words, windows=True) == '"--" C:\\bin\\brain.exe "C:\\R&D" "D:\\My notes\\\\"'


def test_every_client_is_given_the_folders_that_brain_uses_as_absolute_paths(tmp_path, notes, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "model").mkdir()
    monkeypatch.setenv("BRAIN_HOME", "state")
    monkeypatch.setenv("BRAIN_MODEL", "./model")

    env = json.loads(instructions(notes)[2].text)["mcpServers"]["brain"]["env"]

    assert (env["BRAIN_HOME"], env["BRAIN_MODEL"]) == (str(tmp_path / "state"), str(tmp_path / "model"))
    for text in (*(step.text for step in instructions(notes)), agent_prompt(notes)):
        assert "BRAIN_HOME" in text
        assert "BRAIN_MODEL" in text


@pytest.mark.parametrize("client", Client)
def test_a_missing_config_is_created_and_a_second_run_changes_nothing(client, notes, user_home):
    first = register(client, notes)
    written = first.file.read_bytes()
    second = register(client, notes)

    assert first.file.is_relative_to(user_home)
    assert servers(client)["brain"]["args"][-5:] == ["mcp", "--vault", str(notes), "--replies", "text"]
    assert (first.changed, first.backup, second.changed, second.backup) == (True, None, False, None)
    assert first.file.read_bytes() == written


def test_all_else_in_a_json_config_is_kept_and_backed_up(notes):
    config = {"history": ["é \ud83d"], "n": 12345678901234567890123, "mcpServers": {"other": {"command": "x"}}}
    old = codecs.BOM_UTF8 + json.dumps(config, indent="\t").replace("\n", "\r\n").encode()
    file = saved(Client.CLAUDE_CODE, old)

    done = register(Client.CLAUDE_CODE, notes)

    new = json.loads(file.read_bytes())
    assert new["mcpServers"].pop("brain")["type"] == "stdio"
    assert new == config
    assert file.read_bytes().startswith(codecs.BOM_UTF8 + b'{\r\n\t"history"')
    assert done.backup.read_bytes() == old


@pytest.mark.parametrize(
    "old",
    [
        "",
        'model = "x"  # mine',
        '# top\r\nmodel = "x"\r\n\r\n[mcp_servers.other]  # kept\r\ncommand = "y"\r\n\r\n[tui]\r\n# inner\r\na = 1\r\n',
        '[mcp_servers.a]\ncommand = "y"\n[tui]  # between\n[mcp_servers.b]\ncommand = "z"\n',
        'mcp_servers.a.command = "y"  # dotted\nmodel = "x"\n',
        'mcp_servers = { a = { command = "y" } }  # inline\n',
    ],
)
def test_all_else_in_a_toml_config_is_kept_with_its_comments(notes, old):
    file = saved(Client.CODEX, old)

    register(Client.CODEX, notes)

    text = file.read_bytes().decode()
    expected = tomllib.loads(old)
    expected.setdefault("mcp_servers", {})["brain"] = launch(notes).entry()
    assert tomllib.loads(text) == expected
    assert all(line[line.index("#") :] in text for line in old.splitlines(keepends=True) if "#" in line)


def test_a_moved_installation_is_corrected_and_the_users_own_options_still_hold(notes):
    args = json.dumps(["mcp", "--mode", "read", f"--vault={notes}"])
    entry = f'[mcp_servers.notes]\ncommand = "/old/brain"\nargs = {args}\nenv = {{ A = "b" }}\nenabled = false # off\n'
    file = saved(Client.CODEX, entry)

    assert register(Client.CODEX, notes).name == "notes"

    [new] = servers(Client.CODEX).values()
    assert [new["command"], *new["args"]] == [*launch(notes).program, "mcp", "--vault", str(notes), "--mode", "read"]
    assert (new["env"]["A"], new["env"]["BRAIN_MODEL"]) == ("b", "none")
    assert "enabled = false # off" in file.read_text(encoding="utf-8")


def entry_for(*arguments, command="/old/brain", **more):
    return {"command": str(command), "args": ["mcp", *map(str, arguments)], **more}


def set_up(vault, mode):
    return change_access(Places.find(), vault=vault, allowance=Allowance(mode))


def test_an_entry_that_is_not_surely_brains_is_left_alone(tmp_path, notes):
    program = tmp_path / ("brain.exe" if sys.platform == "win32" else "brain")
    program.write_text("#!/bin/sh\nexec node memory.js\n", encoding="utf-8")
    program.chmod(0o755)
    foreign = {
        "memory": {"command": "brain-mcp", "args": ["serve", "--db", "x.db"]},
        "bare": {"command": "brain-mcp"},
        "no vault": entry_for(),
        "module": {"command": "python3", "args": ["-m", "brain", "mcp"]},
        "unknown option": entry_for("--vault", notes, "--db", "x.db"),
        "unknown mode": entry_for("--vault", notes, "--mode", "stdio"),
        "another program": entry_for("--vault", notes, command=program),
        "another home": entry_for("--vault", notes, env={"BRAIN_HOME": str(tmp_path)}),
    }
    saved(Client.CURSOR, json.dumps({"mcpServers": foreign}))
    set_up(notes, Mode.READ)

    for every in (False, True):
        assert register(Client.CURSOR, notes, every=every, mode=Mode.READ).name == "brain"
        assert {name: entry for name, entry in servers(Client.CURSOR).items() if name != "brain"} == foreign


def test_this_program_is_known_without_a_vault_and_keeps_its_own_model(box, notes):
    entry = entry_for(command=box.executable, env={"BRAIN_MODEL": "mine"})
    saved(Client.CURSOR, json.dumps({"mcpServers": {"notes": entry}}))
    set_up(notes, Mode.READ)

    assert register(Client.CURSOR, notes).name == "notes"

    [new] = servers(Client.CURSOR).values()
    assert new["args"] == ["mcp", "--vault", str(notes)]
    assert (new["env"]["BRAIN_MODEL"], new["env"]["BRAIN_HOME"]) == ("mine", str(box.home))


def test_an_entry_that_is_there_keeps_its_form_of_replies(notes):
    entries = {"a": entry_for("--vault", notes), "b": entry_for("--vault", notes, "--replies=json")}
    saved(Client.CURSOR, json.dumps({"mcpServers": entries}))

    register(Client.CURSOR, notes)

    assert [entry["args"][3:] for entry in servers(Client.CURSOR).values()] == [[], ["--replies", "json"]]


def test_a_mode_replaces_that_of_every_entry_for_the_vault(notes):
    entries = {"a": entry_for("--mode=WRITE", "--vault", notes), "b": entry_for("--vault", notes, "--pack", "admin")}
    saved(Client.CURSOR, json.dumps({"mcpServers": entries}))
    access = set_up(notes, Mode.WRITE)

    register(Client.CURSOR, notes, mode=Mode.READ)

    options = [entry["args"][3:] for entry in servers(Client.CURSOR).values()]
    assert options == [["--mode", "read"], ["--pack", "admin", "--mode", "read"]]
    assert client_mode(Client.CURSOR, notes, access) == "read"


def test_an_entry_for_several_vaults_gains_nothing_in_one_that_was_not_named(tmp_path, notes):
    work = tmp_path / "Work"
    set_up(notes, Mode.WRITE)
    access = set_up(work, Mode.WRITE)
    register(Client.CURSOR, notes)
    register(Client.CURSOR, work, mode=Mode.READ)

    register(Client.CURSOR, notes, every=True)
    assert client_mode(Client.CURSOR, work, access) == "read"

    set_up(work, Mode.READ)
    register(Client.CURSOR, notes, mode=Mode.WRITE)
    assert client_mode(Client.CURSOR, work, set_up(work, Mode.WRITE)) == "read"

    register(Client.CURSOR, notes, every=True, mode=Mode.WRITE)
    assert client_mode(Client.CURSOR, work, access) == "write"

    register(Client.CURSOR, notes, mode=Mode.READ)
    assert client_mode(Client.CURSOR, work, access) == "write"


def test_the_entry_of_a_moved_vault_gets_its_new_path_and_keeps_its_mode(box):
    box.write({"Plan.md": "tea"})
    set_up(box.vault, Mode.WRITE)
    register(Client.CURSOR, box.vault, mode=Mode.READ)
    box.engine()
    box.close()
    moved = box.vault.rename(box.vault.with_name("moved"))
    follow_move(box.places, moved)

    register(Client.CURSOR, moved)

    [entry] = servers(Client.CURSOR).values()
    assert entry["args"][-6:-2] == ["--vault", str(moved), "--mode", "read"]


@pytest.mark.parametrize("saves", [1, 100])
def test_what_a_client_saves_meanwhile_is_kept(notes, monkeypatch, saves):
    file = saved(Client.CLAUDE_CODE, "{}")
    real_stage, versions = registering.stage, []

    def stage_while_the_client_saves(*arguments):
        if len(versions) < saves:
            versions.append(len(versions))
            file.write_text(json.dumps({"starts": versions}), encoding="utf-8")
        return real_stage(*arguments)

    monkeypatch.setattr(registering, "stage", stage_while_the_client_saves)

    if saves == 1:
        backup = register(Client.CLAUDE_CODE, notes).backup
        assert "brain" in servers(Client.CLAUDE_CODE) and set(file.parent.iterdir()) == {file, backup}
    else:
        with pytest.raises(BrainError, match="Quit Claude Code"):
            register(Client.CLAUDE_CODE, notes)
        assert list(file.parent.iterdir()) == [file]
    assert json.loads(file.read_bytes())["starts"] == versions


def test_other_vaults_and_other_programs_keep_their_entries(tmp_path, notes):
    saved(Client.CURSOR, json.dumps({"mcpServers": {"brain": {"command": "npx", "args": ["another-brain"]}}}))
    write_json(Places.find().access_file, {"enabled": True, "notesDir": str(notes)})

    vaults = [notes, tmp_path / "a/Work", tmp_path / "b/Work"]
    names = [register(Client.CURSOR, vault).name for vault in vaults]

    other, *own = servers(Client.CURSOR).values()
    assert names == ["brain-2", "brain-work", "brain-work-2"]
    assert other["args"] == ["another-brain"] and [entry["args"][-3] for entry in own] == list(map(str, vaults))
    assert len(list(Client.CURSOR.config_file().parent.glob("*.before-brain-*"))) == 3


@pytest.mark.parametrize(
    ("client", "old", "cause"),
    [
        (Client.CURSOR, '{\n // note\n "mcpServers": {}}', "line 2"),
        (Client.CURSOR, "[]", "one JSON object"),
        (Client.CURSOR, '{"mcpServers": []}', "mcpServers"),
        (Client.CURSOR, '{"a": 1, "a": 2}', "twice"),
        (Client.CURSOR, "[" * 100_000, "without loss"),
        (Client.CODEX, "a = 1\n[broken", "not valid TOML"),
        (Client.CODEX, "mcp_servers = 1", "mcp_servers"),
    ],
    ids=lambda value: str(value)[:16],
)
def test_a_config_that_cannot_be_parsed_is_left_alone(client, old, cause, notes):
    file = saved(client, old)

    with pytest.raises(BrainError, match=cause):
        register(client, notes)

    assert list(file.parent.iterdir()) == [file]
    assert file.read_text(encoding="utf-8") == old


@posix_only
def test_a_symlinked_config_stays_a_symlink_and_keeps_its_mode(tmp_path, notes):
    real = tmp_path / "dotfiles.json"
    real.write_text("{}", encoding="utf-8")
    real.chmod(0o640)
    Client.CLAUDE_CODE.config_file().symlink_to(real)

    done = register(Client.CLAUDE_CODE, notes)

    assert done.file.is_symlink()
    assert "brain" in json.loads(real.read_bytes())["mcpServers"]
    assert [stat.S_IMODE(path.stat().st_mode) for path in (real, done.backup)] == [0o640, 0o600]


def test_each_clients_file_is_where_that_client_looks(user_home, monkeypatch):
    def desktop(platform):
        with monkeypatch.context() as patch:
            patch.setattr(sys, "platform", platform)
            return Client.CLAUDE_DESKTOP.config_file().parent.relative_to(user_home).as_posix()

    assert desktop("darwin") == "Library/Application Support/Claude"
    assert desktop("win32") == "AppData/Roaming/Claude"
    packaged = "AppData/Local/Packages/Claude_abc/LocalCache/Roaming/Claude"
    (user_home / packaged).mkdir(parents=True)
    assert desktop("win32") == packaged
    monkeypatch.setenv("CODEX_HOME", str(user_home / "elsewhere"))
    assert Client.CODEX.config_file() == Path(user_home, "elsewhere/config.toml")

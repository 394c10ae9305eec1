"""What other systems, CPUs and clients are documented to do, imitated."""

import json
import os
import sys
import tomllib
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from brain import Engine
from brain.base import places
from brain.setup.clients import Client
from brain.setup.register import register
from indexer.base import files
from indexer.stores import cpu


def test_on_windows_a_file_has_one_stamp_whether_or_not_it_is_open(monkeypatch):
    """From Python 3.12, `stat` gives the creation as ctime there, and `fstat` the last change."""
    monkeypatch.setattr(files, "_WINDOWS", True)
    by_name, by_handle = (SimpleNamespace(st_size=1, st_mtime_ns=9, st_birthtime_ns=2, st_ctime_ns=c) for c in (2, 9))
    assert files.Stamp.of(by_name) == files.Stamp.of(by_handle)


@pytest.mark.skipif(os.name != "posix", reason="Windows cannot open a folder")
@pytest.mark.parametrize(("answer", "right"), [("{}/Notes", "{}/Notes"), ("/System/Volumes/Data{}/notes", "{}/notes")])
def test_on_macos_a_vault_has_the_letter_case_of_the_disk(box, monkeypatch, answer, right):
    (box.vault / "notes").mkdir()
    spelled = os.fsencode(answer.format(box.vault)).ljust(1024, b"\0")
    monkeypatch.setattr(places, "sys", SimpleNamespace(platform="darwin"))
    monkeypatch.setitem(sys.modules, "fcntl", SimpleNamespace(fcntl=lambda *_: spelled, F_GETPATH=50))
    assert places.real_path(box.vault / "notes") == Path(right.format(box.vault))
    assert places.real_path(box.vault / "missing") == box.vault / "missing"


@pytest.mark.parametrize(
    ("baseline", "found", "runs"),
    [
        (["X86_V2"], [], False),
        (["SSE", "SSE2", "SSE3"], ["SSE42", "AVX"], False),
        (["X86_V2"], ["X86_V3"], True),
        (["SSE", "SSE2", "SSE3"], ["AVX", "AVX2"], True),
        (["NEON", "ASIMD"], [], True),
    ],
)
def test_a_cpu_that_lancedb_would_crash_on_is_known(monkeypatch, baseline, found, runs):
    monkeypatch.setattr(np, "show_config", lambda mode: {"SIMD Extensions": {"baseline": baseline, "found": found}})
    assert (not cpu.lancedb_problem()) == runs


def test_on_such_a_cpu_search_goes_by_words_and_names_the_fix(box, monkeypatch):
    monkeypatch.setattr(np, "show_config", lambda mode: {"SIMD Extensions": {"baseline": ["X86_V2"]}})
    box.write({"a.md": "quince"})
    with Engine(box.vault, places=box.places, model="mini", watch=False) as engine:
        assert not engine.index.wait(600)
        reply = engine.call("search_notes", {"query": "quince"})
    assert reply["data"]["results"] and "lancedb-compat" in reply["coverage"]["reason"]


def test_a_client_is_set_up_to_reach_the_network_as_the_shell_does_with_no_secret_stored(box, monkeypatch, tmp_path):
    wished = {"HF_ENDPOINT": "https://hub.example", "HTTPS_PROXY": "http://me:secret@proxy.example", "KEY": "secret"}
    for name, value in (wished | {"HOME": tmp_path, "USERPROFILE": tmp_path, "CODEX_HOME": tmp_path}).items():
        monkeypatch.setenv(name, str(value))
    box.access()
    box.places.settings_file.write_text('[endpoint]\nurl = "https://a.example"\nmodel = "m"\napi_key_env = "KEY"\n')

    codex, cursor = (register(client, box.vault).file for client in (Client.CODEX, Client.CURSOR))
    codex.write_text(codex.read_text().replace('"KEY"]', '"MINE"]'))
    register(Client.CODEX, box.vault)

    names = tomllib.loads(codex.read_text())["mcp_servers"]["brain"]["env_vars"]
    assert names == ["HF_ENDPOINT", "HTTPS_PROXY", "MINE", "KEY"]
    assert json.loads(cursor.read_text())["mcpServers"]["brain"]["env"]["HF_ENDPOINT"] == "https://hub.example"
    assert "secret" not in codex.read_text().replace(str(tmp_path), "") + cursor.read_text().replace(str(tmp_path), "")


def test_the_owner_is_told_when_brains_own_folders_lie_in_the_vault(box):
    box.places = places.Places.under(box.vault / "Brain")
    box.write({".brainignore": "Brain/index/"})
    (notice,) = box.engine().ask("status")["notices"]
    assert "data" in notice and ".brainignore" in notice


def test_codex_is_handed_the_names_of_the_buckets_credentials(box, monkeypatch, tmp_path):
    for name, value in {"AWS_ACCESS_KEY_ID": "secret", "HOME": tmp_path, "CODEX_HOME": tmp_path}.items():
        monkeypatch.setenv(name, str(value))
    box.access()
    box.places.settings_file.write_text('[vectors]\nurl = "s3://bucket/vectors"\n')
    entry = tomllib.loads(register(Client.CODEX, box.vault).file.read_text())["mcp_servers"]["brain"]
    assert "AWS_ACCESS_KEY_ID" in entry["env_vars"]

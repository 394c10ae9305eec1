"""Only `indexer/apps` knows which app keeps a vault."""

import ast
from pathlib import Path

import pytest

from indexer.apps import known
from indexer.apps.app import App
from indexer.disk.app_settings import SettingsFiles
from indexer.notes.parse import parse

ROOT = Path(__file__).parents[2]
NAMES = {app.name for app in known.APPS}


def app_names_in(source):
    """Find each identifier that holds an app's name, and each string that is one. Prose may name an app."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Constant):
            if isinstance(node.value, str) and node.value.lower().strip("./") in NAMES:
                yield node.value
            continue
        words = (getattr(node, field, None) for field in ("id", "attr", "arg", "name", "module"))
        yield from (word for word in words if isinstance(word, str) and any(name in word.lower() for name in NAMES))


@pytest.mark.parametrize(
    "line", ['settings.app == "logseq"', "read(dendron=True)", "is_logseq = 1", "from indexer.apps.obsidian import x"]
)
def test_the_check_sees_a_name_a_flag_and_an_import(line):
    assert list(app_names_in(line))


def test_no_code_outside_the_apps_package_names_an_app():
    files = [file for package in ("brain", "indexer") for file in (ROOT / package).rglob("*.py")]
    outside = [file for file in files if file.parent != ROOT / "indexer/apps"]
    found = {file.relative_to(ROOT).as_posix(): list(app_names_in(file.read_text("utf-8"))) for file in outside}
    assert "indexer/notes/parse.py" in found
    assert {path: names for path, names in found.items() if names} == {}


def test_a_new_app_takes_one_class_and_a_place_in_the_table(tmp_path, monkeypatch):
    class Outliner(App):
        name = "outliner"
        config = "outliner.toml"
        markers = settings_files = (config,)
        task_keywords = {"OPEN": " "}  # noqa: RUF012

    monkeypatch.setattr(known, "APPS", (Outliner, *known.APPS))
    (tmp_path / "outliner.toml").touch()
    dialect = SettingsFiles(tmp_path).read().dialect
    assert [task.text for task in parse("a.md", "- OPEN call\n- TODO not\n", dialect).tasks] == ["OPEN call"]
    assert known.unpack_dialect(*known.pack_dialect(dialect)) == dialect

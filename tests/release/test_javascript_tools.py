"""Biome and tsc are pinned, come from any mirror, and are not needed to pass `make test`."""

import json
import subprocess
from pathlib import Path

from tests.programs import require

ROOT = Path(__file__).parents[2]


def test_the_lock_file_has_the_pinned_versions_and_no_addresses():
    pinned = json.loads((ROOT / "package.json").read_bytes())["devDependencies"]
    locked = json.loads((ROOT / "package-lock.json").read_bytes())["packages"]
    assert {name: locked[f"node_modules/{name}"]["version"] for name in pinned} == pinned
    assert [name for name, package in locked.items() if "resolved" in package] == []


def test_without_node_both_checks_are_named_as_skipped():
    command = [require("make"), "lint-js", "NODE="]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, encoding="utf-8", check=True)
    assert "Skipped Biome and tsc" in done.stdout

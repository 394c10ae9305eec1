"""The quick, seeded form of `python -m benchmarks faults`, for the faults that no other test brings about."""

import json

import psutil
import pytest

from benchmarks.__main__ import main
from benchmarks.faults import namespace
from benchmarks.faults.trials import Trials, expect
from tests.programs import require


def quick(tmp_path, section):
    assert main(["faults", "--quick", "--only", section, "--work", str(tmp_path)]) == 0
    result = json.loads((tmp_path / f"results/{section}.json").read_text(encoding="utf-8"))
    assert [row for row in result["tables"][0]["rows"] if not row[2] == row[3] > 0] == [], result["remarks"]
    commands = (" ".join(process.info["cmdline"] or ()) for process in psutil.process_iter(["cmdline"]))
    assert [command for command in commands if str(tmp_path) in command] == []


@pytest.mark.slow
def test_several_clients_at_once_lose_nothing(tmp_path):
    quick(tmp_path, "crowd")


@pytest.mark.trial
@pytest.mark.parametrize("section", ["kills", "refusals"])
def test_the_product_comes_through(tmp_path, section):
    quick(tmp_path, section)


@pytest.mark.trial
def test_the_product_comes_through_what_git_does_to_a_vault(tmp_path):
    require("git")
    quick(tmp_path, "git")


@pytest.mark.trial
@pytest.mark.parametrize("section", ["disk", "watches", "away"])
def test_the_product_comes_through_a_failing_machine(tmp_path, section):
    if not namespace.is_available():
        pytest.skip(
            "The trials of a failing machine need Linux user namespaces, and util-linux's `unshare` and `mount`."
        )
    quick(tmp_path, section)


def test_a_failed_trial_is_counted_and_explained_and_the_rest_still_run():
    trials = Trials()
    for holds in (True, False, True):
        with trials.one("A fault", "no harm"):
            expect(holds, "It did harm.")

    findings = trials.findings()

    assert findings.tables[0].rows == [["A fault", "no harm", 3, 2]]
    assert not findings.figures[0].met
    assert findings.remarks == ["Failed: A fault. It did harm."]

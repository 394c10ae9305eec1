import subprocess
import sys
import zipfile

from tests.release import surface
from tests.release.surface import ROOT


def test_nothing_that_was_released_is_gone_or_changed():
    assert sorted(surface.broken()) == []


def test_the_snapshot_holds_all_that_the_manual_shows():
    assert sorted(surface.promised() - surface.released()) == [], "Run python tests/release/surface.py"


def test_the_wheel_ships_the_models_list_the_console_and_the_skills(tmp_path):
    command = [sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", str(tmp_path)]
    subprocess.run(command, cwd=ROOT, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        shipped = set(wheel.namelist())
    files = [*ROOT.glob("brain/web/static/**/*.*"), *ROOT.glob("brain/skills/*/*")]
    assert shipped >= {"indexer/embedding/models.txt", *(file.relative_to(ROOT).as_posix() for file in files)}
    assert {name.partition("/")[0] for name in shipped if ".dist-info" not in name} == {"brain", "indexer"}

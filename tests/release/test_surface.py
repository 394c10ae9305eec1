import re
import subprocess
import sys
import zipfile
from pathlib import Path

from tests.release import surface

ROOT = Path(__file__).parents[2]


def test_nothing_that_was_released_is_gone_or_changed():
    assert sorted(surface.broken()) == []


def test_the_snapshot_holds_all_that_is_public():
    assert sorted(surface.present() - surface.released()) == [], "Run python tests/release/surface.py"


def test_every_command_is_in_the_manual_and_every_link_there_leads_somewhere():
    pages = {page: page.read_text(encoding="utf-8") for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]}
    commands = {found[1] for fact in surface.present() if (found := re.match(r"command (brain \w+) requires", fact))}
    assert [command for command in sorted(commands) if command not in "".join(pages.values())] == []
    for page, text in pages.items():
        prose = re.sub(r"(?s)```.*?```|`[^`]*`", "", text)
        for target, anchor in re.findall(r"\]\(<?(?!https?:)([^)#>]*)#?([^)>]*)>?\)", prose):
            linked = (page.parent / target).resolve() if target else page
            assert linked.exists(), f"{page.name} links to {target}"
            headings = re.findall(r"(?m)^#+ (.*)", pages.get(linked, ""))
            assert not anchor or anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


def test_the_wheel_ships_the_models_list_the_console_and_the_skills(tmp_path):
    command = [sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", str(tmp_path)]
    subprocess.run(command, cwd=ROOT, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        shipped = set(wheel.namelist())
    files = [*ROOT.glob("brain/web/static/*"), *ROOT.glob("brain/skills/*/*")]
    assert shipped >= {"indexer/embedding/models.txt", *(file.relative_to(ROOT).as_posix() for file in files)}
    assert {name.partition("/")[0] for name in shipped if ".dist-info" not in name} == {"brain", "indexer"}

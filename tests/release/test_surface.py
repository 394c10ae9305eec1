import re
import subprocess
import sys
import zipfile

from tests.release import surface
from tests.release.surface import ROOT


def test_nothing_that_was_released_is_gone_or_changed():
    assert sorted(surface.broken()) == []


def test_the_snapshot_holds_all_that_the_manual_shows():
    assert sorted(surface.promised() - surface.released()) == [], "Run python tests/release/surface.py"


def test_the_manuals_python_examples_run(box, monkeypatch):
    box.vault = box.vault.rename(box.vault.with_name("Notes"))
    box.write({"Kitchen/Bread.md": "Feed the sourdough.\n", "Shopping.md": "A sourdough loaf.\n"})
    monkeypatch.chdir(box.vault.parent)
    page = (ROOT / "docs/architecture.md").read_text(encoding="utf-8")
    names = {}
    for example in re.findall(r"(?s)```python\n(.*?)```", page):
        # The default model would be one more download.
        exec(example.replace("~/Notes", "Notes").replace('"notes-index"', '"notes-index", "mini"'), names)
    assert {hit["path"] for hit in names["envelope"]["data"]["results"]} == {"Kitchen/Bread.md", "Shopping.md"}
    assert [hit.path for hit in names["hits"]] == ["Kitchen/Bread.md"]


def test_every_command_is_in_the_manual_and_every_link_there_leads_somewhere():
    pages = surface.manual()
    commands = {found[1] for fact in surface.present() if (found := re.match(r"command (brain \w+) requires", fact))}
    assert [command for command in sorted(commands) if command not in "".join(pages.values())] == []
    for page, text in pages.items():
        prose = re.sub(r"(?s)```.*?```|`[^`]*`", "", text)
        for target, anchor in re.findall(r"\]\(<?(?!https?:)([^)#>]*)#?([^)>]*)>?\)", prose):
            linked = (page.parent / target).resolve() if target else page
            assert linked.exists(), f"{page.name} links to {target}"
            headings = re.findall(r"(?m)^#+ (.*)", linked.read_text(encoding="utf-8") if anchor else "")
            assert not anchor or anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


def test_the_wheel_ships_the_models_list_the_console_and_the_skills(tmp_path):
    command = [sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", str(tmp_path)]
    subprocess.run(command, cwd=ROOT, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        shipped = set(wheel.namelist())
    files = [*ROOT.glob("brain/web/static/*"), *ROOT.glob("brain/skills/*/*")]
    assert shipped >= {"indexer/embedding/models.txt", *(file.relative_to(ROOT).as_posix() for file in files)}
    assert {name.partition("/")[0] for name in shipped if ".dist-info" not in name} == {"brain", "indexer"}

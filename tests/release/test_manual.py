"""The manual's links, size and examples. tests/tools/test_recipes.py runs the recipes."""

import re
import shlex
import shutil

from tests.release import surface
from tests.release.surface import ROOT

EXAMPLE_VAULT = ROOT / "examples" / "vault"


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text(encoding="utf-8"))
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def transcript(page):
    """Return the words of the command in a page's console example, and what it is shown to print."""
    command, printed = re.search(r"(?s)```console\n\$ (.*?)\n(.*?)```", surface.manual()[ROOT / page]).groups()
    return shlex.split(command.removesuffix(" --vault examples/vault")), printed


def test_every_link_leads_somewhere():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), ROOT / "benchmarks" / "README.md"]:
        prose = re.sub(r"(?s)```.*?```|`[^`]*`", "", page.read_text(encoding="utf-8"))
        for target, anchor in re.findall(r"\]\(<?(?!https?:)([^)#>]*)#?([^)>]*)>?\)", prose):
            linked = page.parent / target if target else page
            assert linked.exists(), f"{page.name} links to {target}"
            assert not anchor or anchor in anchors(linked), f"{page.name} links to {target}#{anchor}"


def test_the_readme_lists_every_page_and_only_the_tool_reference_is_long():
    pages = surface.manual()
    readme = pages.pop(ROOT / "README.md")
    assert [page.name for page in pages if f"(docs/{page.name})" not in readme] == []
    assert [page.name for page, text in pages.items() if text.count("\n") >= 200] == ["tools.md"]


def test_every_command_is_in_the_manual():
    text = "".join(surface.manual().values())
    commands = {found[1] for fact in surface.present() if (found := re.match(r"command (brain \w+) requires", fact))}
    assert [command for command in sorted(commands) if command not in text] == []


def test_the_readmes_question_gets_its_answer(box):
    shutil.copytree(EXAMPLE_VAULT, box.vault, dirs_exist_ok=True)
    (_, _, question), printed = transcript("README.md")
    citation, *quoted = printed.splitlines()
    path, first, last = re.fullmatch(r"\[1\] (.*), lines (\d+)-(\d+)", citation).groups()
    assert quoted == (EXAMPLE_VAULT / path).read_text(encoding="utf-8").splitlines()[int(first) - 1 : int(last)]

    # How much is quoted around the passage may differ between models and processors.
    answer = box.agent(model="mini").data("context_for_query", query=question)
    assert answer["sources"][0]["path"] == path
    assert max(quoted, key=len) in answer["text"]


def test_the_reply_as_text_is_what_the_command_prints(box):
    shutil.copytree(EXAMPLE_VAULT, box.vault, dirs_exist_ok=True)
    (_, *words), printed = transcript("docs/reading.md")
    assert box.run(*words).stdout.splitlines() == printed.splitlines()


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

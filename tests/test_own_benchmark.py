"""The benchmark runner, on a person's own vault and questions."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from benchmarks import report
from benchmarks.__main__ import main
from benchmarks.findings import Findings
from benchmarks.questions_file import read_rows
from benchmarks.run import Run
from benchmarks.sets import BenchmarkError, read_vault
from brain.base.places import Places
from indexer import Index

ROOT = Path(__file__).parents[1]
CLEAN = [("Café, or tea?", ["Drinks"]), ("my bicycle", ["Bike.md"])]
NOTES = {
    "Bread.md": "---\naliases: [Loaf]\n---\nFeed the sourdough.\n",
    "Bike.md": "Oil the chain.\n",
    "Salt, Fat.md": "Season early.\n",
    "home/Plan.md": "Mend the roof.\n",
    "work/Plan.md": "Ship the release.\n",
    "Keys.md": "zebrafrost\n",
    ".brainignore": "Keys.md\n",
}


def rows_of(tmp_path, content):
    file = tmp_path / "asked.csv"
    file.write_bytes(content.encode() if isinstance(content, str) else content)
    return read_rows(file)


@pytest.fixture
def ask(box, tmp_path):
    """Run the command with these rows, and return its exit status."""
    box.write(NOTES)

    def run(rows, *models):
        (tmp_path / "asked.csv").write_text("text,notes,scope\n" + rows, encoding="utf-8")
        options = [word for model in models for word in ("--model", model)]
        options += ["--questions", str(tmp_path / "asked.csv"), "--work", str(tmp_path / "work")]
        return main(["quality", str(box.vault), *options])

    return run


def tables(tmp_path):
    saved = json.loads((tmp_path / "work/results/models.json").read_bytes())["tables"]
    return {table["title"]: table["rows"] for table in saved}


@pytest.mark.parametrize(
    "content",
    [
        'text,notes\n"Café, or tea?",Drinks\nmy bicycle,Bike.md\n',
        "\ufeffText;NOTES;\r\n;;\r\nCafé, or tea?;Drinks;\r\n\r\n my  bicycle ; Bike.md ;\r\n;;\r\n",
        "sep=;\nMy questions\n\nNote;Remark;Question\nDrinks;new;Café, or tea?\nBike.md;;my bicycle".encode("cp1252"),
        "text\tnotes\rCafé, or tea?\tDrinks\rmy bicycle\tBike.md\r".encode("utf-16"),
        '\ufeff{"Text": "Café, or tea?", "notes": "Drinks"}\r\n\r\n{"text": "my bicycle", "notes": ["Bike.md"]}',
    ],
)
def test_questions_as_people_save_them_read_like_clean_ones(tmp_path, content):
    assert [(row.text, row.names) for row in rows_of(tmp_path, content)] == CLEAN


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("sourdough,Bread\n", "no row has the headings `text` and `notes`"),
        ("text,notes\n\n", "has no question"),
        ("text,notes\n\nwhere, and when,Bread\n", "row 3 has more cells than the header"),
        ('text,notes\na,b\n"open,Bread\nc,d\n', "row 3 cannot be read as CSV"),
        ("text,question,notes\na,b,c\n", "row 1 names two columns of questions"),
        ('{"text": "a", "notes": ["b"]}\n{"text": \n', "row 2 is not a JSON object"),
        ('{"text": "a", "notes": [7]}\n', "row 1 has a value that is not text"),
    ],
)
def test_a_file_that_could_be_misread_is_refused_with_its_row(tmp_path, content, message):
    with pytest.raises(BenchmarkError, match=message):
        rows_of(tmp_path, content)


def test_a_question_stays_text_on_the_page(tmp_path):
    findings = Findings()
    findings.table("Missed", [{"Question": report.verbatim(f"a|b `c` <b>\x1b {report.END}")}])
    report.save(tmp_path, "one", findings, title="One", command="one")

    report.publish(tmp_path, tmp_path / "page.md", ["one"])

    page = (tmp_path / "page.md").read_text(encoding="utf-8")
    assert "| `` a\\|b `c` <b>\\u001b <!" in page
    assert page.count(report.END) == 1


def test_ignore_rules_hold_while_their_file_is_missing(box):
    box.write(NOTES)
    with Index(box.vault, box.home / "scratch", "none", data=Places.find().data_of(box.vault)) as index:
        index.sync()
    box.write({".brainignore": None})

    assert "Keys.md" not in read_vault(box.vault)


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no modes")
@pytest.mark.slow
def test_copies_are_for_their_owner_alone_even_in_an_open_work_folder(tmp_path):
    (tmp_path / "brain").mkdir(mode=0o755)

    with Run(tmp_path).brain("notes", {"a/Bread.md": "Rye."}) as brain:
        copied = [tmp_path / "brain", brain.vault, *brain.vault.rglob("*")]

    assert [path.stat().st_mode & 0o077 for path in copied] == [0, 0, 0, 0]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["speed", "--quick", "--model", "none", "--model", "mini"], "a second --model"),
        (["quality", "--questions", "asked.csv"], "about one vault"),
        (["quality", "--quick", "--questions", "missing.csv"], "missing.csv cannot be read"),
        (["quality", "."], "is in the vault"),
    ],
)
def test_options_that_cannot_work_are_refused_with_the_fix(tmp_path, monkeypatch, capsys, words, message):
    monkeypatch.chdir(tmp_path)

    assert main([*words, "--work", "work"]) == 1
    assert message in capsys.readouterr().err


@pytest.mark.slow
def test_the_printed_command_quotes_a_name_for_the_shell(box, tmp_path, capsys):
    box.write({"Bread.md": "Feed the sourdough.\n"})
    file = tmp_path / "my questions; new.csv"
    file.write_text("text,notes\nsourdough,Bread\n", encoding="utf-8")
    options = ["--questions", str(file), "--model", "none", "--work", str(tmp_path / "work")]

    assert main(["quality", str(box.vault), *options]) == 0

    assert "quality vault --only models --questions 'my questions; new.csv' --model none`" in capsys.readouterr().out


@pytest.mark.slow
def test_a_vault_is_judged_by_its_links_without_the_development_dependencies(box, tmp_path):
    box.write({"Bread.md": "Feed the sourdough.\n", "Day.md": "Fed [the sourdough](Bread.md).\n"})
    absent = ["matplotlib", "hypothesis", "playwright", "pytest"]
    script = f"import runpy, sys; sys.modules.update(dict.fromkeys({absent}))\n"
    script += "runpy.run_module('benchmarks', run_name='__main__')"
    words = ["quality", box.vault, "--only", "links", "--model", "none", "--work", tmp_path / "work"]

    done = subprocess.run([sys.executable, "-c", script, *words], cwd=ROOT, capture_output=True, text=True)

    assert done.returncode == 0, done.stderr
    assert "| vault-link-text | 1.000 | 1.000" in done.stdout
    assert ".png" not in (tmp_path / "work/results/results.md").read_text(encoding="utf-8")


@pytest.mark.slow
def test_every_wrong_row_is_named_before_anything_is_indexed(ask, tmp_path, capsys):
    rows = "fine,Bread\n\ntypo,Bred\nwhich,Plan\nignored,Keys\nnone,\n,Bike\nhalf,Bike; Boat\nfar,home/Plan,work\n"

    assert ask(rows + "dated,7/3/2026\n", "mini") == 1

    told = capsys.readouterr().err
    assert "Row 2:" not in told
    assert 'Row 4: "Bred" is no note that agents can read. Similar names: Bread.md' in told
    assert 'Row 5: "Plan" fits several notes. Write the path of one: home/Plan.md, work/Plan.md' in told
    assert 'Row 6: "Keys" is no note' in told
    assert "Row 7: It names no note" in told
    assert "Row 8: It has no question" in told
    assert 'Row 9: "Boat" is no note' in told
    assert 'Row 10: home/Plan.md is outside the scope "work"' in told
    assert 'Row 11: "7/3/2026" is no note that agents can read. A spreadsheet may have' in told
    assert list((tmp_path / "work").iterdir()) == []


@pytest.mark.slow
def test_models_stand_side_by_side_and_a_second_run_embeds_nothing(ask, box, tmp_path, capsys):
    if sys.platform != "win32":  # A symlink that leaves the vault makes every answer partial.
        os.symlink(ROOT / "README.md", box.vault / "Outside.md")
    rows = 'sourdough,loaf\nbicycle squeaks,"[[Bike]], [[home/Plan|plan]]"\nseason,"Salt, Fat"\nseason,Bread\n'
    rows += "roof,work/Plan; Bread\n"

    assert ask(rows, "none", "Mini") == 0

    first = tables(tmp_path)
    words, meaning = first["4 questions on `vault`"]
    assert words[:3] == ["`none`", "2 of 4", "2 of 4"]
    assert words[5].startswith("within the noise")
    assert [*meaning[:2], meaning[5]] == ["`mini`", "3 of 4", "leads"]
    assert first["Missed by `none`"] == [
        ["3", "`bicycle squeaks`", "`Bike.md`", "not in the first 10", "nothing"],
        ["6", "`roof`", "`work/Plan.md`", "not in the first 10", "`home/Plan.md`"],
    ]
    assert "cannot tell `mini` from `none`" in capsys.readouterr().out
    stored = [file for file in (tmp_path / "work").rglob("*") if file.is_file()]
    assert not any(b"zebrafrost" in file.read_bytes() for file in stored)
    vectors = {file for file in stored if file.suffix == ".lance"}
    assert vectors

    assert ask(rows, "mini") == 0

    assert set((tmp_path / "work").rglob("data/*.lance")) == vectors
    assert tables(tmp_path)["4 questions on `vault`"][0][3] == meaning[3]
    assert len(list((tmp_path / "work/runs").iterdir())) == 2

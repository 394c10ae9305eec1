import csv
import io
import json

import pytest

pytestmark = pytest.mark.slow


def test_list_and_exact_search_print_every_row(box):
    box.write({f"Many/{n:03}.md": f"---\nrating: {n}\n---\nPaid £{n}\n" for n in range(520)})
    box.write({"Odd.md": '---\nrating: -3\nby: ["=1+1", "\\e[2J"]\n---\n', "@home.md": "---\nrating: -4\n---\n"})

    rows = csv.reader(box.run("list", "--where", "rating<0", "--fields", "rating,by", "--csv").stdout.splitlines())
    assert list(rows) == [["path", "rating", "by"], ["'@home.md", "-4", ""], ["Odd.md", "-3", "'=1+1, \\u001b[2J"]]
    assert len(json.loads(box.run("list", "--json").stdout)["data"]["notes"]) == 522
    table = box.run("list", "--order-by=-rating", "--fields", "rating", "-n", "1")
    assert (table.stdout, "more rows" in table.stderr) == ("path         rating\nMany/519.md  519\n", True)
    lines = box.run("search", "--regex", r"£1\d*$").stdout.splitlines()
    assert (len(lines), lines[0]) == (111, "Many/001.md:4: Paid £1")


def test_csv_keeps_ordinary_text_and_disarms_formulas_and_control_characters(box, monkeypatch):
    ordinary = ["می\u200cخواهم", "👨\u200d👩\u200d👧", "a\tb", "10\u00a0km", "\u200fשלום", "two\nlines", "a\t=1;=2"]
    expected = {text: text for text in ordinary}
    expected |= {text: f"'{text}" for text in ("\t=1+1", "\u200b=1+1", "\n@SUM(A1)", "\u00a0-1+1")}
    expected |= {"a\rb": "a\\rb", "a\r\nb": "a\nb", "a\x9b2J": "a\\u009b2J"}
    for number, text in enumerate(expected):
        escaped = text.encode("unicode_escape").decode()
        box.write({f"{number:02}.md": f'---\nv: "{escaped}"\n---\n'})
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")

    printed = box.run("list", "--fields", "v", "--csv").stdout

    assert [row[1] for row in csv.reader(io.StringIO(printed))] == ["v", *expected.values()]
    assert '"a\t=1;=2"' in printed


def test_each_command_takes_the_same_filters(box):
    note = "---\ndate: {}\ntags: [{}]\n---\n- [ ] Buy rye flour.\n"
    wanted = note.format("2024-05-01", "food")
    box.write({"Home/Right.md": wanted, "Home/Old/Excluded.md": wanted, "Work/Elsewhere.md": wanted})
    box.write({"Home/Early.md": note.format("2023-05-01", "food"), "Home/Late.md": note.format("2025-05-01", "food")})
    box.write({"Home/Untagged.md": note.format("2024-05-01", "other")})
    filters = ["--scope", "Home", "--exclude", "Home/Old", "--tag", "food"]
    filters += ["--since", "2024-01-01", "--until", "2024-12-31"]

    commands = {"results": ["search", "rye"], "notes": ["list"], "tasks": ["tasks"], "sources": ["ask", "rye"]}
    for rows, words in commands.items():
        reply = json.loads(box.run(*words, *filters, "--json").stdout)
        assert [row["path"] for row in reply["data"][rows]] == ["Home/Right.md"]

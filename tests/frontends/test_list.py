import csv
import json

import pytest

pytestmark = pytest.mark.slow


def test_list_and_exact_search_print_every_row(box):
    box.write({f"Many/{n:03}.md": f"---\nrating: {n}\n---\nPaid £{n}\n" for n in range(520)})
    box.write({"Odd.md": '---\nrating: -3\nby: ["=1+1", "\\e[2J"]\n---\n', "@home.md": "---\nrating: -4\n---\n"})

    rows = csv.reader(box.run("list", "--where", "rating<0", "--fields", "rating,by", "--csv").stdout.splitlines())
    assert list(rows) == [["path", "rating", "by"], ["'@home.md", "-4", ""], ["Odd.md", "-3", "'=1+1, \\u001b[2J"]]
    assert len(json.loads(box.run("list", "--json").stdout)["data"]["notes"]) == 522
    table = box.run("list", "--order-by=-rating", "--field", "rating", "-n", "1")
    assert (table.stdout, "more rows" in table.stderr) == ("path         rating\nMany/519.md  519\n", True)
    lines = box.run("search", "--regex", r"£1\d*$").stdout.splitlines()
    assert (len(lines), lines[0]) == (111, "Many/001.md:4: Paid £1")

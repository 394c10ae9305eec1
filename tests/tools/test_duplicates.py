"""`find_related` with no path finds the notes that share their text."""

import random
from itertools import product

WORDS = ["".join(letters) for letters in product("bdfgklmnprst", "aeiou", "lmnrs", "aeiou")]


def text(seed, length=100):
    return " ".join(random.Random(seed).choices(WORDS, k=length))


def groups(box, **arguments):
    rows = box.agent().data("find_related", **arguments)["duplicates"]
    return [(row["paths"], row["shared"]) for row in rows]


def test_copies_and_versions_are_grouped_by_the_share_of_their_text(box):
    box.write({f"Other/{number}.md": text(number) for number in range(10, 60)})
    box.write(
        {"A.md": text(1), "In/A copy.md": f"---\nx: 1\n---\n{text(1).upper()}\r\n", "Empty.md": "", "Blank.md": ""}
    )
    box.write({"B.md": text(2), "B2.md": f"{text(2)} {text(3, 24)}", "B3.md": f"{text(2)} {text(4, 42)}"})
    box.write({"Quotes.md": f"{text(1, 40)} {text(5)}", "Shuffled.md": " ".join(sorted(text(1).split()))})
    box.write(
        {
            "Ja.md": "今日は天気が良いので、公園まで散歩に行きました。",
            "Ja2.md": "今日は天気が良いので、公園まで散歩に行きました。犬も。",
        }
    )

    assert groups(box) == [(["A.md", "In/A copy.md"], 1), (["Ja.md", "Ja2.md"], 0.9), (["B.md", "B2.md", "B3.md"], 0.7)]
    assert groups(box, scope="Other") == []


def test_a_templates_text_makes_no_duplicates(box):
    daily = (
        "## Morning\n\nWhat am I grateful for today, and why?\n\n## Evening\n\nWhat did I learn from all of it?\n\n{}\n"
    )
    box.write({f"Days/2026-03-{day:02}.md": daily.format(text(day, 6)) for day in range(1, 20)})
    box.write({".obsidian/templates.json": {"folder": "Forms"}, "Forms/Trip.md": text(50)})
    box.write({"Oslo.md": f"{text(50)}\n\n{text(51, 9)}", "Rome.md": f"{text(50)}\n\n{text(52, 9)}"})
    box.write({"Days/2026-03-20.md": daily.format(text(1, 6))})

    assert groups(box) == [(["Days/2026-03-01.md", "Days/2026-03-20.md"], 1)]


def test_a_crowd_of_versions_is_one_row(box):
    box.write({f"In{number}/Note.md": f"{text(1)} {text(number + 2, 5)}" for number in range(60)})
    (row,) = box.agent().data("find_related")["duplicates"]
    assert (len(row["paths"]), row["paths_total"]) == (20, 60)

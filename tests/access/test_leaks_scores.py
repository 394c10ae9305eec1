"""Two vaults' hidden notes are equally long, and hold other words. Scores, order and passages must be the same."""

import os
import random
from contextlib import ExitStack

import pytest

from indexer import Index

WORDS = "cancer asthma divorce salary garden bicycle violin harbour quince letter winter doctor".split()  # noqa: SIM905
OTHERS = "walnut marble pigeon lantern saddle meadow button candle ribbon anchor kettle pepper".split()  # noqa: SIM905
QUERIES = [
    *WORDS[:3],
    "cancer asthma",
    "divorce salary doctor winter",
    '"garden bicycle" violin',
    "letter-2024 quince",
    "divorse",
    "harb",
    "violinist",
    "Note garden",
    "walnut cancer",
    "parseQuince",
]


def note(words, chance, number):
    """The same draws give a note of the same shape, whatever the words."""
    first, second, *body = chance.choices(words, range(len(words), 0, -1), k=chance.choice((3, 3, 12, 200)))
    lines = [" ".join(body[start : start + 9]) + "." for start in range(0, len(body), 9)]
    head = f"---\naliases: [{second} {number}]\n---\n## {first}\n[[Note {number + 1}|{first} {second}]] #{second}\n"
    return head + "\n".join(lines) + f"\n- [ ] my{first.title()}\n"


def fill(box, hidden_words, folders):
    chance = random.Random(1)
    notes = {f"Open/{number % 3}/Note {number}.md": note(WORDS, chance, number) for number in range(30)}
    notes |= {f"Open/Same {number}.md": WORDS[number % 2] for number in range(6)}
    notes |= {f"Days/2026-03-0{day}.md": note(WORDS, chance, day) for day in range(1, 4)}
    for number in range(40):
        path = f"{folders[number % len(folders)]}/{hidden_words[number % 5]} {number}.md"
        notes[path] = note(hidden_words, chance, number)
    box.write(notes)
    for path in notes:
        os.utime(box.vault / path, (1_900_000_000, 1_900_000_000))
    box.rules({folder: {"read": False} for folder in folders})


def answers(agent, model):
    for query in QUERIES:
        for more in ({}, {"mode": "keyword"}, {"scope": "Open/1"}, {"sort": "newest"}):
            yield agent.data("search_notes", query=query, limit=50, **more)
        yield agent.data("context_for_query", query=query, budget_tokens=300)
    if model != "none":
        for path in ("Note 1", "Note 2", "Same 0"):
            yield agent.data("similar_notes", path=path, limit=50)
            yield agent.data("find_related", path=path)
        yield agent.data("weekly_digest", since="2020-01-01", scope="Days")


@pytest.fixture
def other(box, tmp_path):
    with ExitStack() as stack:
        (tmp_path / "other").mkdir()
        made = type(box)(tmp_path / "other", stack)
        stack.callback(made.close)
        yield made


@pytest.mark.parametrize(("model", "folders"), [("none", 1), ("none", 40), ("mini", 2)])
def test_no_score_order_or_passage_depends_on_the_words_of_denied_notes(box, other, model, folders):
    denied = [f"Open/Private {number}" for number in range(folders)]
    fill(box, WORDS[::-1], denied)
    fill(other, OTHERS, denied)

    one, another = (list(answers(each.agent(model=model), model)) for each in (box, other))

    assert sum(len(reply.get("results", ())) for reply in one) > 500
    for reply, twin in zip(one, another, strict=True):
        assert reply == twin


def scores(box, query):
    return [(hit["path"], hit["score"]) for hit in box.agent().data("search_notes", query=query)["results"]]


@pytest.mark.parametrize("way_out", [{"Private/A.md": "Nothing."}, {".brainignore": "Private/"}])
def test_a_word_that_has_left_the_index_counts_no_longer(box, way_out):
    box.write({"Private/A.md": "cancer", "One.md": "cancer", "Two.md": "asthma"})
    assert scores(box, "cancer asthma")[0] == ("Two.md", 1.0)

    box.write(way_out)

    assert scores(box, "cancer asthma") == [("One.md", 1.0), ("Two.md", 1.0)]


def test_a_denied_note_in_another_language_changes_no_passage(box, other):
    text = "The interior is dark.\n" + "Nothing else is said here at all.\n" * 30 + "An interesting day.\n"
    box.write({"Private/A.md": "Das ist nicht der Weg und die Zeit.", "One.md": text})
    other.write({"Private/A.md": "That is not the way and the time.", "One.md": text})
    for each in (box, other):
        each.rules({"Private": {"read": False}})

    one, another = (each.agent().data("search_notes", query="interesting") for each in (box, other))

    assert one == another and "An interesting day." in one["results"][0]["snippet"]


def test_a_reader_who_may_see_nothing_finds_nothing(box):
    box.write({"Private/Deep/A.md": "cancer", "B.md": "cancer"})
    box.access(allowedContexts=[])

    assert scores(box, "cancer") == []


def test_where_a_limit_parts_equal_hits_their_paths_decide(box):
    paths = [f"{number:03}.md" for number in range(150)]
    box.write(dict.fromkeys(paths, "quince"))
    for age, path in enumerate(paths):
        os.utime(box.vault / path, (1_900_000_000 + age,) * 2)

    with Index(box.vault, box.home / "index", "none") as index:
        index.sync()
        assert [hit.path for hit in index.search("quince")] == paths[:10]

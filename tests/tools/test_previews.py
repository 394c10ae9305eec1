"""What the console and the terminal show of a hit or a backlink."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from indexer.notes.dialect import PLAIN
from indexer.notes.plain import plain_line


def holds_otter(text):
    return "otter" in text


@pytest.mark.parametrize(
    ("markdown", "line"),
    [
        ("# Title\nSee **[[Note|this]]**.\n## More\n- [ ] task\n## Last", "See this. More › task"),
        ("| [[Starter\\|Levain]] | 100 g |\n|---|--:|\n| Salt | 10 g |", "Levain, 100 g · Salt, 10 g"),
        ("> [!tip] Rest it\n> for ==an hour==[^1] ^id", "Rest it for an hour"),
        ("From https://www.example.org/a?b=c and [here](https://example.org)", "From example.org and here"),
        ("![a view](a.png) ![an otter](b.png) ![[c.png]] <b>swims</b>", "an otter swims"),
        ("Seen %%in private%% and %%an otter%%", "Seen and an otter"),
        ("```dataview\nLIST\n```\n```sh\nrm **/a == b\n```", "rm **/a == b"),
        ("- type:: [[Tool]]\n  eats:: otter\n- It swims\n  id:: 63bc", "eats: otter · It swims"),
        ("type:: [[Tool]]\nsize:: 3", "type: Tool · size: 3"),
        ("It swims^[in *cold* water] daily", "It swims (in cold water) daily"),
        ("cut** within [[Some no", "cut within Some no"),
        ("If a == b then $x_1 * y_1$", "If a == b then $x_1 * y_1$"),
        ("## Books\n\n![[Books.base]]\n\nhttps://example.org/a", ""),
    ],
)
def test_a_passage_is_one_line_of_prose(markdown, line):
    assert plain_line(markdown, PLAIN, holds_otter) == line


PIECES = ["[", "]", "(", ")", "[[", "]]", "!", "<", ">", "\n", "\r", "- ", "```", "|", "#", "%%", "a", " ", "\udcff"]


@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(st.lists(st.sampled_from(PIECES), max_size=30))
def test_any_piece_gives_one_line(pieces):
    assert len(plain_line("".join(pieces), PLAIN, holds_otter).splitlines()) <= 1


FILM = """---
cover: https://example.org/cover.jpg
cast:
  - "[[Harrison Ford]]"
  - "[[Sean Young]]"
seen:
director:
  - "[[Ridley Scott]]"
---
"""


def test_properties_read_as_words_with_the_querys_first_and_a_backlink_names_its_property(box):
    box.write({"Film.md": FILM, "Films.md": "---\nkind: list\n---\n![[All films.base]]\n"})
    engine = box.engine()

    hits = [["Film.md", 1, FILM], ["Films.md", 4, "![[All films.base]]"], ["Gone.md", 1, "Text"]]
    assert engine.ask("previews", passages=hits, query="ridley")["previews"] == [
        "director: Ridley Scott · cast: Harrison Ford, Sean Young",
        "Shows the table “All films”. kind: list",
        "",
    ]
    links = [["Film.md", 5, '- "[[Sean Young]]"'], ["Film.md", 8, '- "[[Ridley Scott]]"']]
    assert engine.ask("previews", passages=links, are_links=True)["previews"] == [
        "cast: Harrison Ford, Sean Young",
        "director: Ridley Scott",
    ]


def test_the_prose_after_a_passage_that_starts_in_code_is_prose(box):
    box.write({"Code.md": "```sh\nls\npwd\n```\n\nSee [the manual](https://example.org).\n"})

    passage = ["Code.md", 3, "pwd\n```\n\nSee [the manual](https://example.org)."]
    assert box.engine().ask("previews", passages=[passage])["previews"] == ["pwd · See the manual."]


def test_the_sentence_that_answers_is_found_by_meaning_or_by_words(box):
    box.write({"Any.md": "Text."})
    engine = box.engine("mini")
    sentences = [
        "Wear: jacket, fleece and wool socks",
        "The rucksack must weigh under nine kilos.",
        "Sleep: tent",
        "Heavy",
    ]

    def place(query, by_meaning):
        return engine.ask("best_fit", query=query, sentences=sentences, by_meaning=by_meaning)["place"]

    assert place("how heavy can my backpack be on the long walk", True) == 1
    assert place("wool tents and socks", False) == 0
    assert place("walrus", False) is None


@pytest.mark.slow
def test_the_terminal_shows_prose_and_no_markup(box):
    box.write({"Otter.md": "# Otter\n\nIt eats [[Trout|fish]].\n\n## Holt\n\n- In the **bank**\n", "Film.md": FILM})

    assert "\n    It eats fish. Holt › In the bank\n" in box.run("search", "otter").stdout
    assert "\n    director: Ridley Scott · cast:" in box.run("search", "ridley").stdout

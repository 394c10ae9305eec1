"""A context for a question whose answer lies in single lines of many notes, or in what the asker said."""

import re

import pytest

from indexer.text.person import first_person_share, is_about_the_asker

COFFEE = "How much did I spend on coffee?"
PRICES = [f"${pounds}.{pence}0" for pounds in (2, 3) for pence in (1, 3, 5, 7)]


def context(box, query, model="mini", **arguments):
    return box.agent(model=model).data("context_for_query", query=query, **arguments)["text"]


def days(entry, marker="- ", end="\n", prices=PRICES, name="Day {}.md"):
    return {
        name.format(n): f"{marker}Rehearsed bar {n} of the motet with the tenors, who still come in too early{end}"
        f"{entry.format(price)}{end}"
        f"{marker}Sowed row {n} of the broad beans, and netted them against the pigeons{end}"
        for n, price in enumerate(prices, 1)
    }


@pytest.mark.parametrize(("marker", "end"), [("- ", "\n"), ("1) ", "\n"), ("", "\r\n\r\n"), ("", ".\r\n")])
def test_each_notes_own_item_gets_room_before_the_items_around_it(box, marker, end):
    box.write(days(marker + "Spent {} on coffee", marker, end))

    short = context(box, COFFEE, budget_tokens=150)
    long = context(box, COFFEE, budget_tokens=2000)

    assert [price for price in PRICES if price not in short] == []
    assert long.count("motet") == len(PRICES)


@pytest.mark.parametrize(
    "entry",
    [
        "\nHow much did you spend on coffee today?\n\nOnly {} this time.\n",
        "\n**Spent on coffee:**\n- A flat white at the station\n- That was {}\n\nThen on with the day.\n",
        "- Spent on coffee\n  - {} at the station",
    ],
)
def test_an_item_keeps_the_answer_that_it_leads_in_to(box, entry):
    box.write(days(entry))

    text = context(box, COFFEE, budget_tokens=260)

    assert [price for price in PRICES if price not in text] == []


SAME_PRICES = ["$3.50", "$3.50", "$3.50", "$2.10", "$2.10", "$4.00"]


@pytest.mark.parametrize("is_one_log", [False, True])
def test_the_same_entry_on_another_day_is_given_again_and_on_one_page_only(box, is_one_log):
    diary = days("- Spent {} on coffee today", prices=SAME_PRICES, name="2026-03-0{}.md")
    log = "".join(f"## {name.removesuffix('.md')}\n{text}" for name, text in diary.items())
    box.write({"Log.md": log} if is_one_log else diary)
    agent = box.agent(model="mini")

    pages = [agent.call("context_for_query", query=COFFEE, budget_tokens=70)]
    while cursor := pages[-1]["page"].get("next_cursor"):
        pages.append(agent.call("context_for_query", query=COFFEE, budget_tokens=70, cursor=cursor))

    assert len(pages) > 1
    assert sorted(re.findall(r"\$\S+", "\n".join(page["data"]["text"] for page in pages))) == sorted(SAME_PRICES)


def test_a_task_that_is_carried_from_day_to_day_is_given_once(box):
    box.write(days("- [ ] Descale the coffee machine", prices=range(3), name="2026-03-0{}.md"))

    assert context(box, "descale", model="none").count("Descale") == 1


MOODS = ["tired and flat", "cheerful", "anxious about the review", "calm", "restless", "very good", "low", "fine"]


@pytest.mark.parametrize("prompt", ["How was my mood today?\n", "> Mood:\n\n", "**Mood**\r\n- "])
@pytest.mark.parametrize("count", [3, 8])
def test_every_answer_to_a_prompt_that_recurs_is_quoted_with_its_prompt(box, prompt, count):
    box.write(
        {
            f"Journal/2026-03-0{n + 1}.md": f"Rehearsed bar {n} of the motet with the tenors, who still come in too "
            f"early. Sowed row {n} of the broad beans, and netted them against the pigeons, as they ate the last."
            f"\n\nWhat went well today?\n\nErrand {n}\n\n{prompt}{mood}\n\nRead chapter {n} of the book on bridges.\n"
            for n, mood in enumerate(MOODS[:count])
        }
    )

    text = context(box, "How has my mood been?", budget_tokens=60 * count)

    assert [mood for mood in MOODS[:count] if f"{prompt}{mood}" not in text] == []


def test_a_prompt_with_the_same_answer_is_given_once(box):
    box.write(
        {name: f"{name} was wet.\n\nHow was my mood today?\nBetter than for weeks.\n" for name in ("A.md", "B.md")}
    )

    assert context(box, "mood", model="none").count("How was my mood") == 1


def test_a_question_about_the_asker_puts_their_own_words_before_advice(box):
    box.write(
        {
            "Advice.md": "Tune your guitar often, and when you put new strings on your guitar, stretch them first.",
            "Chat.md": "I bought my guitar last spring, and I have put the same strings on it ever since then.",
        }
    )

    assert context(box, "Which strings are on my guitar?", model="none").startswith("[1] Chat.md")
    assert context(box, "How do I put strings on a guitar?", model="none").startswith("[1] Advice.md")


def test_the_word_i_of_another_language_is_not_the_first_person(box):
    box.write(
        {
            "Cykel.md": "Cykeln står i källaren, och det är kedjan som ska bytas.",
            "Dag.md": "Det regnade i går och i dag, och jag satt i köket i timmar med en bok som cykeln står på.",
        }
    )

    assert context(box, "Var i huset står cykeln?", model="none").startswith("[1] Cykel.md")


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("what did i buy", True),
        ("suggest me a film", True),
        ("how do i renew my passport", True),
        ("how do i rebase", False),
        ("tell me about kilns", False),
        ("async i/o, i.e. epoll", False),
    ],
)
def test_only_some_questions_in_the_first_person_are_about_the_asker(question, expected):
    assert is_about_the_asker(question) == expected


def test_a_speakers_label_is_not_the_first_person():
    assert first_person_share("me: how are bridges built?") == 0
    assert first_person_share("i've lost my key") > first_person_share("i hope that you find your key") > 0

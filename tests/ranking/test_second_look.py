"""The reranker reads a context's leading passages, as far as that pays."""

import pytest

from indexer.embedding.reranker import LocalReranker

CHATTER = [
    "We talked about why the coffee trade made Amsterdam rich, and what a week at sea cost a merchant then.",
    "A long argument on how much a city should spend on trams, and whether a week of free travel would help.",
    "Read how coffee is roasted, and how much of its weight a bean loses in the drum.",
    "The choir rehearsed the motet again, and the tenors still come in a bar too early.",
]
PRICES = [f"{pounds}.{pence}0" for pounds in (2, 3, 4) for pence in (1, 3, 5, 7)]
COFFEE = "How much did I spend on coffee?"


def chat(number, aside):
    lines = [
        f"{line} That was point {number}-{at}, which took us most of the hour to get through."
        for at, line in enumerate(CHATTER)
    ]
    return "\n\n".join([*lines[:2], aside, *lines[2:]])


def spending():
    rest = (
        "I paid by card, walked on along the canal, and was at my desk before the others had come in, as on most days."
    )
    return {
        f"Chat {n}.md": chat(n, f"By the way, I spent ${price} on coffee today. {rest} ({n})")
        for n, price in enumerate(PRICES)
    }


@pytest.fixture
def read(monkeypatch):
    """Every passage that the reranker is given."""
    passages = []
    relevance = LocalReranker.relevance

    def noting(self, question, batch):
        passages.extend(batch)
        return relevance(self, question, batch)

    monkeypatch.setattr(LocalReranker, "relevance", noting)
    return passages


def context(box, query, **arguments):
    return box.agent(model="mini").data("context_for_query", query=query, **arguments)


def test_asides_in_many_notes_come_before_talk_on_the_subject(box):
    box.write(spending())

    reply = context(box, COFFEE, budget_tokens=1200)

    assert all(f"${price}" in reply["text"] for price in PRICES)
    assert "left_out" not in reply
    assert "weak" not in reply


def test_left_out_counts_the_answers_that_got_no_room(box):
    box.write(spending())

    reply = context(box, COFFEE, budget_tokens=400)

    quoted = sum(f"${price}" in reply["text"] for price in PRICES)
    assert quoted == len(reply["sources"]) >= 2
    assert reply["left_out"] == len(PRICES) - quoted


def test_one_answer_ends_the_reading_early_and_keeps_the_context_short(box, read):
    box.write(spending() | {"Tea.md": "Green tea is best steeped for two minutes, at 80 degrees."})

    reply = context(box, "How long should green tea be steeped?")

    assert reply["sources"][0]["path"] == "Tea.md"
    assert len(reply["text"]) <= 2000
    assert 0 < len(read) <= 20


def test_after_one_answer_a_few_passages_that_are_like_it_are_read_too(box, read):
    others = {f"Walk {n}.md": f"The path to hut number {n} is long and muddy." for n in range(40)}
    box.write(others | {"Tea.md": "Green tea is best steeped for two minutes, at 80 degrees."})

    context(box, "How long should green tea be steeped?")

    assert len(read) == 20


def test_many_answers_make_it_read_on(box, read):
    box.write(spending())

    context(box, COFFEE)

    assert len(read) == len(set(read)) > 32


def test_a_question_that_nothing_answers_gets_a_short_and_weak_context(box):
    box.write(spending())
    question = "Which week is the dentist appointment for the root canal?"

    reply = context(box, question)

    assert reply["weak"]
    assert 0 < len(reply["text"]) <= 700
    assert len(context(box, question, budget_tokens=1000)["text"]) > 700


MAREK = "---\nphone: 0113 496 0123\nemployer: Northwind Shipping\n---\nWe met at the climbing gym.\n"


@pytest.mark.parametrize("question", ["Who works at Northwind Shipping?", "Northwind", "0113 496 0123"])
def test_an_answer_in_a_property_is_read_and_is_not_weak(box, read, question):
    box.write({"Marek Novak.md": MAREK, "Chat.md": chat(0, "")})

    reply = context(box, question)

    assert reply["sources"][0]["path"] == "Marek Novak.md"
    assert any("phone: 0113 496 0123 employer: Northwind Shipping" in passage for passage in read)
    assert "weak" not in reply


def test_a_row_of_a_long_table_is_read_under_its_header(box, read):
    rows = [f"| item{number} | Town{number} | {number} |" for number in range(40)]
    box.write({"Hire.md": "\n".join(["| name | city | price |", "|---|---|---|", *rows, "| kayak | Bergen | 900 |"])})

    reply = context(box, "What does the kayak cost?")

    assert "| kayak | Bergen | 900 |" in reply["text"]
    assert len(read) > 1
    assert {passage.count("price") for passage in read} == {1}


def test_the_reranker_sees_no_denied_note(box, read):
    box.write({"Open.md": "I spent $3 on coffee.", "Hidden/Cost.md": "PRIVATE: I spent $9 on coffee."})
    box.rules({"Hidden": {"read": False}})

    context(box, COFFEE)

    assert read == ["Open\nI spent $3 on coffee."]


@pytest.mark.parametrize(
    ("note", "question"),
    [
        ("Der Kaffee ist nicht billig, und ich habe drei Euro für eine Tasse bezahlt.", "Was kostet der Kaffee?"),
        ("The coffee is not cheap, and I paid three euros for the cup.", "Wie teuer ist der Kaffee in der Stadt?"),
    ],
)
def test_another_language_gets_no_second_look_and_is_not_called_weak(box, read, note, question):
    box.write({"Kaffee.md": note})

    reply = context(box, question)

    assert reply["sources"]
    assert "weak" not in reply
    assert not read


def test_without_a_model_or_with_the_reranker_off_there_is_no_second_look(box, read):
    box.write(spending())
    assert box.agent().call("context_for_query", query=COFFEE)["coverage"] == {"state": "complete"}
    box.close()
    box.places.config.mkdir(parents=True, exist_ok=True)
    box.places.settings_file.write_text('reranker = "None"', encoding="utf-8")

    reply = box.agent(model="MINI").call("context_for_query", query=COFFEE)

    assert reply["coverage"] == {"state": "complete"}
    assert reply["data"]["sources"]
    assert not read

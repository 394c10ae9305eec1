import tracemalloc

import pytest


def test_a_search_holds_one_notes_text_at_a_time(box):
    size = 200_000
    box.write({f"{number}.md": "quince 🍐 " + "filler text\n" * (size // 12) for number in range(20)})
    agent = box.agent()
    agent.found("quince", limit=1)
    tracemalloc.start()
    try:
        assert len(agent.found("quince", limit=20)) == 20
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()

    assert peak < 8 * 2 * 4 * size  # Each note is held twice, at four bytes a character.


def test_a_snippet_is_the_same_whatever_else_is_on_the_page(box):
    filler = "Nothing of note was seen that day, and the weather held. " * 12
    notes = {f"{n}.md": f"{'A quince. ' * n}\n\n{filler}\n\n{'A medlar. ' * (6 - n)}\n\n{filler}" for n in range(1, 6)}
    box.write(notes | {"Bare.md": "---\nfruit: quince\n---\n"})
    agent, alone, cursor = box.agent(model="mini"), [], ""
    while cursor is not None:
        envelope = agent.call("search_notes", query="quince medlar", limit=1, cursor=cursor)
        alone, cursor = alone + envelope["data"]["results"], envelope["page"].get("next_cursor")

    assert len(alone) == 6 and alone == agent.data("search_notes", query="quince medlar")["results"]


@pytest.mark.parametrize("prefix", ["inv", "büro"])
def test_a_whole_identifier_goes_first_with_or_without_accents(box, prefix):
    box.write({"parts.md": f"{prefix} 204 " * 5, "whole.md": f"Filed as {prefix.upper()}-204. " + "Other words. " * 50})

    assert box.agent().found(f"{prefix}-204") == ["whole.md", "parts.md"]


CHORES = (
    "The piano has not been tuned since we moved it across the hall, and the two lowest keys stick when the room is "
    "damp, so somebody should ring the tuner before the children start their lessons again.",
    "The chain skips under load on every hill, and the rear derailleur no longer shifts cleanly onto the largest "
    "sprocket, so the cable needs tightening before anybody rides to the coast on it.",
    "Our sourdough has come out flat three weekends running, most likely as the kitchen is too cold overnight, so the "
    "next batch will prove in the airing cupboard with a damp cloth over the bowl.",
    "The passports run out in the autumn, and renewing them now takes ten weeks, so the forms and the new photographs "
    "must be in the post well before the school holidays begin.",
)


@pytest.mark.parametrize(
    ("query", "answer"),
    [
        ("bicycle repairs to do at home", "chain skips"),
        ("why won't the bread rise", "sourdough"),
        ("travel papers", "passports"),
    ],
)
def test_the_first_hits_snippet_goes_by_meaning_where_no_word_settles_it(box, query, answer):
    box.write({"Chores.md": "\n\n".join(CHORES)})

    first = box.agent(model="mini").data("search_notes", query=query)["results"][0]

    assert answer in first["snippet"]
    assert "piano" not in first["snippet"]


BIKE = (
    "# Bike\n\nThe steel tourer has done 6,000 km, mostly to the allotment and back. The chain skips under load in the "
    "two smallest sprockets, and the gauge shows it stretched, so the cassette has to go with it.\n\n## Office\n\n"
    "The insurance papers are in the blue folder on the top shelf, behind the atlas. The frame number is written on a "
    "slip of card in the same folder, along with the receipt and the address of the shop that sold it to us.\n"
)


@pytest.mark.parametrize("others", [{}, {"Tents.md": "A shop for camping gear, with tents and stoves."}])
def test_one_word_in_common_does_not_choose_the_snippet_of_a_query_in_other_words(box, others):
    box.write({"Bike.md": BIKE} | others)

    first = box.agent(model="mini").data("search_notes", query="my bicycle gears slip")["results"][0]

    assert "The chain skips" in first["snippet"]


@pytest.mark.parametrize("name", ["server7", "server12"])
def test_the_snippet_has_the_numbered_name_that_was_asked_for(box, name):
    rows = (f"The rack in the cellar was dusted and its fans were checked, as was server{n}." for n in range(30))
    # With a second language, words are also found by their first letters.
    box.write(
        {
            "Racks.md": "\n\n".join(rows),
            "Keller.md": "Der Keller ist nicht trocken, und wir müssen ihn für die Geräte lüften.",
        }
    )

    assert f"{name}." in box.agent().data("search_notes", query=name)["results"][0]["snippet"]


def test_a_note_that_matches_by_its_name_alone_is_shown_from_its_start(box):
    items = "".join(f"- Item number {number} goes into the side pocket of the large green bag\n" for number in range(5))
    opening = "It must weigh under nine kilos. This is for the [[Coast to Coast walk|hike across England]] in June."
    box.write({"Rucksack.md": f"{opening}\n\n{items}"})

    assert box.agent().data("search_notes", query="rucksack")["results"][0]["snippet"].startswith("It must weigh")


@pytest.mark.parametrize("body", ["![[dal.png]]", "## Books\n\n![[Books.base#Author]]", "- https://example.org/a"])
def test_matching_properties_are_the_snippet_of_a_note_of_only_embeds_headings_and_addresses(box, body):
    box.write({"Dal.md": f"---\ndiet: vegetarian\n---\n{body}\n"})

    assert "diet: vegetarian" in box.agent().data("search_notes", query="vegetarian")["results"][0]["snippet"]

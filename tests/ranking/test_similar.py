"""Notes like a note, a section or a draft, with the part that each is like."""

import pytest

from tests.frontends.test_text_replies import said
from tests.ranking.test_templates import DAY, ESSAY, days

NOTES = {
    "Log.md": "## Bread\nThe loaf was dense, as the starter had not peaked.\n\n"
    "## Bike\nThe chain skips on hills and the brakes squeal.\nReplaced the cassette and trued the rear wheel.\n\n"
    "## Later\n",
    "Sourdough.md": "Feed the starter flour and water, and bake when it has doubled.\n",
    "Pizza.md": "Knead flour, water and yeast, and bake the dough on a hot stone with tomato and cheese.\n",
    "Bicycle.md": "Oil the chain, adjust the gears and change worn brake pads. See [[Touring]].\n",
    "Touring.md": "Panniers, spare spokes and a tent for a week of cycling.\n",
    "Tax.md": "---\ntags: [money]\n---\nFile the return by January, with the receipts.\n",
    "Stars.md": "Saturn's rings show in a small telescope on a clear night.\n",
    "2024-12-03.md": "Watched a film about bats.\n",
    "Private/Rye.md": "A rye loaf needs a lively starter.\n",
}
BAKING = "We baked bread again on day {}: flour, water and a ripe starter, kneaded into dough for the hot oven. "


@pytest.fixture
def agent(box):
    box.write(NOTES)
    box.rules({"Private": {"read": False}})
    return box.agent(model="mini")


def like(agent, tool="similar_notes", **arguments):
    return [hit["path"] for hit in agent.data(tool, **arguments)["results"]]


def test_a_section_is_the_query_and_a_hit_names_the_part_that_it_is_like(agent):
    assert like(agent, path="[[Log#Bread]]")[0] == "Sourdough.md"
    assert like(agent, path="Log", heading="Bike")[0] == "Bicycle.md"
    empty = agent.call("similar_notes", path="[[Log#Later]]")
    assert empty["data"]["results"] == [] and "Nothing is written" in empty["warnings"][0]

    parts = {hit["path"]: hit["like"] for hit in agent.data("similar_notes", path="Log")["results"]}
    bread = {"heading": "Bread", "line_start": 1, "line_end": 2}
    bike = {"heading": "Bike", "line_start": 4, "line_end": 6}
    # Pizza has no word in common with the log.
    assert [parts[f"{name}.md"] for name in ("Sourdough", "Pizza", "Bicycle")] == [bread, bread, bike]


@pytest.mark.parametrize("arguments", [{"path": "Log", "heading": "Nowhere"}, {"path": "Private/Rye.md"}])
def test_a_missing_heading_or_a_denied_note_fails_as_in_read_note(agent, arguments):
    expected = agent.call("read_note", **arguments)["error"]

    assert expected["code"] in ("not_found", "permission_denied") and "cannot be used" not in expected["message"]
    assert agent.call("similar_notes", **arguments)["error"] == expected
    link = f"[[{arguments['path']}#{arguments.get('heading', '')}]]"
    for name in ("also", "unlike"):
        assert agent.call("similar_notes", path="Tax", **{name: [link]})["error"]["code"] == expected["code"]


def test_the_text_form_says_which_lines_a_hit_is_like(agent):
    assert "lines 4-6 under Bike" in said(agent, "similar_notes", path="Log")


def test_examples_for_and_against(agent):
    both = like(agent, path="Sourdough", also=["Bicycle"])
    assert both[0] == "Log.md" and "Bicycle.md" not in both
    assert like(agent, query="baking bread", also=["Bicycle"])[0] == "Log.md"
    assert set(like(agent, path="Log", unlike=["Bicycle"])[:2]) == {"Sourdough.md", "Pizza.md"}
    assert like(agent, path="Log", unlike=["Sourdough"])[:2] == ["Bicycle.md", "Touring.md"]
    agent.refused("invalid_request", "similar_notes", query="bread", heading="Bread")
    agent.refused("invalid_request", "similar_notes", path="Log", also=[str(number) for number in range(11)])


def test_a_long_note_gets_a_hit_for_each_of_its_matters(box, agent):
    baking = "".join(f"## Day {day}\n{BAKING.format(day) * 8}\n\n" for day in range(8))
    sky = "## Evening\n" + "The planets and moons were bright, and the astronomer showed us a galaxy. " * 10
    box.write({"Year.md": baking + sky} | {f"Loaf {n}.md": f"Recipe {n}: {BAKING.format(n)}" for n in range(6)})

    for arguments in ({"path": "Year"}, {"query": baking + sky, "exclude": ["Year.md"]}):
        assert like(agent, **arguments)[1] == "Stars.md"
    stars = agent.data("similar_notes", path="Year")["results"][1]
    assert stars["like"]["heading"] == "Evening" and stars["similarity"] > 0.2


def test_a_note_of_properties_alone_is_like_what_those_say(box, agent):
    film = "---\ncreated: 2024-12-03\ndirector: {}\n---\n## Notes\n"
    box.write(
        {"One.md": film.format("Agnès Varda"), "Two.md": film.format("Agnès Varda"), "Six.md": film.format("Ozu")}
    )

    hit = agent.data("similar_notes", path="One")["results"][0]

    assert (hit["path"], hit["matched"]) == ("Two.md", "both")
    assert hit["like"] == {"heading": "", "line_start": 1, "line_end": 4}


def test_of_two_equal_notes_the_one_that_is_named_comes_first(box, agent):
    box.write(dict.fromkeys(("Peak Fell.md", "Fell Peak.md"), "A hill with a cairn."))

    for named in ("Peak Fell", "Fell Peak"):
        box.write({"Walk.md": f"We climbed {named} in the rain."})
        assert like(agent, path="Walk")[0] == f"{named}.md"


def test_a_draft_is_no_question_and_may_be_long_or_hold_a_template(box, agent):
    reply = agent.data("similar_notes", query="In December 2024 I first learned that a loaf needs a lively starter.")
    assert "understood" not in reply and reply["results"][0]["path"] in ("Sourdough.md", "Log.md")
    assert like(agent, query="My gears slip and the chain needs oil. " * 2500)[0] == "Bicycle.md"
    agent.refused("too_large", "similar_notes", query="word " * 20_001)

    box.write(days(5) | {"Habits.md": "Drink two litres of water and meditate for ten minutes each day."})
    draft = DAY.format(day="2026-05-01", number=1, tick=" ", thought="Jupiter has many moons.")
    assert like(agent, query=draft)[0] == "Stars.md"
    assert like(agent, query=draft.replace("Jupiter has many moons.", "")) == []


def test_a_draft_that_is_an_outline_is_like_what_its_headings_say(agent):
    outline = "# Plan\n## The moons of Jupiter\n## Choosing a telescope\n```dataview\nLIST FROM #sourdough\n```\n"

    assert like(agent, query=outline)[0] == "Stars.md"


def test_a_draft_finds_its_own_earlier_versions(box, agent):
    box.write({f"Essays/Version {n}.md": f"{ESSAY}Draft {n}\n\n## To do\n" for n in range(5)})

    assert like(agent, query=ESSAY)[0].startswith("Essays/")


def test_find_related_takes_the_filters_and_can_give_only_new_links(agent):
    assert "Touring.md" in like(agent, "find_related", path="Bicycle")
    hits = agent.data("find_related", path="Bicycle", unlinked=True)["results"]
    assert hits[0]["path"] == "Log.md" and hits[0]["like"]["line_start"] == 1
    assert not any(hit["linked"] for hit in hits)
    assert set(like(agent, "find_related", path="Bicycle", tags=["money"])) <= {"Tax.md"}
    assert "Log.md" not in like(agent, "find_related", path="Bicycle", exclude=["Log.md"])

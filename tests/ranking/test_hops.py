"""A context follows the names in its leading passages, and keeps what search ranks first."""

import pytest

from tests.attachments.makers import pdf

QUESTION = "Where was the choir's conductor born?"
CHOIR = "The choir's conductor is {}, since the spring."
OPENING = "She grew up in Tartu, a university town."


def context(agent, query=QUESTION, **arguments):
    return agent.data("context_for_query", query=query, **arguments)


def paths(reply):
    return [source["path"] for source in reply["sources"]]


@pytest.mark.parametrize("name", ["Ilse Varga", "ILSE VÁRGA", "**Ilse Varga**", "Ilse Varga's pupil", "the Maestra"])
def test_a_title_or_an_alias_in_a_leading_passage_leads_to_its_note(box, name):
    box.write({"Choir.md": CHOIR.format(name), "People/Ilse Varga.md": f"---\naliases: [Maestra]\n---\n{OPENING}\n"})

    reply = context(box.agent())

    assert paths(reply) == ["Choir.md", "People/Ilse Varga.md"]
    assert reply["text"].endswith(OPENING)
    assert "aliases" not in reply["text"]
    assert not reply["truncated"]


def test_a_name_in_a_leading_property_leads_to_its_note(box):
    box.write({"Choir.md": "---\nconductor: Ilse Varga\n---\nWe meet on Tuesdays.", "People/Ilse Varga.md": OPENING})

    reply = context(box.agent())

    assert [(one["path"], one.get("via")) for one in reply["sources"]] == [
        ("Choir.md", None),
        ("People/Ilse Varga.md", "Choir.md"),
    ]


def test_only_a_whole_and_telling_name_of_one_note_is_followed(box):
    box.write({"Choir.md": CHOIR.format("Ilse Varga of Readme 2019")})
    box.write({f"{name}.md": f"Note {len(name)}." for name in ("Ilse", "Var", "The", "2019", "a/Readme", "bb/Readme")})
    box.write({"Ilse Varga.md": OPENING})

    assert paths(context(box.agent(), "Who is the choir's conductor?")) == ["Choir.md", "Ilse Varga.md"]


def test_a_hop_stays_within_the_filters(box):
    box.write({"Music/Choir.md": CHOIR.format("Ilse Varga"), "People/Ilse Varga.md": OPENING})

    assert paths(context(box.agent(), scope="Music")) == ["Music/Choir.md"]


def test_a_denied_note_is_not_reached_and_changes_no_hop(box):
    box.write({"Choir.md": CHOIR.format("Ilse Varga"), "Ilse.md": OPENING})
    box.rules({"Private": {"read": False}})
    agent = box.agent()
    alone = context(agent)

    box.write({"Private/Ilse Varga.md": "A secret.", "Private/Ilse.md": "Another.", "Private/Band.md": QUESTION})

    assert paths(alone) == ["Choir.md", "Ilse.md"]
    assert context(agent) == alone


def test_a_named_note_that_also_matches_is_quoted_once(box):
    box.write({"Choir.md": CHOIR.format("Ilse Varga"), "Ilse Varga.md": "Born in Tartu."})

    assert context(box.agent())["text"].count("Born in Tartu.") == 1


def test_the_first_hits_of_a_search_are_in_the_context_however_weak(box):
    box.write({"Old.md": "Blog hosting: Netlify serves my personal blog domain.", "New.md": "Switched my domain."})
    box.write({f"Other {n}.md": f"Domain {n} of knowledge. " + f"Page {n} goes on. " * 9 for n in range(20)})
    agent = box.agent()
    query = "personal blog hosting Netlify domain"

    first = agent.found(query)[:5]

    assert "New.md" in first
    assert set(first) <= set(paths(context(agent, query)))


SINGERS = {f"Choir {n}.md": f"Week {n} with the choir. The conductor was pleased with row {n}." for n in range(12)}
LESSONS = {f"Lesson {n}.md": f"Lesson {n}: Ilse set me page {n} of the studies." for n in range(8)}


@pytest.mark.parametrize("name", ["Ilse", "Mrs Varga", "Dr. Varga"])
def test_a_first_name_or_a_surname_leads_to_the_whole_of_a_short_note(box, name):
    person = "---\nbirthplace: Tartu\n---\nShe hates being thanked."
    box.write(SINGERS | LESSONS | {"Season.md": f"Our new tenor is {name}.", "People/Ilse Varga.md": person})

    reply = context(box.agent(), "Where was the choir's new tenor born?", budget_tokens=120)

    assert person in reply["text"]
    assert ("People/Ilse Varga.md", "Season.md") in [(one["path"], one.get("via")) for one in reply["sources"]]


@pytest.mark.parametrize(
    ("path", "content", "citation"),
    [
        ("Clearpath.pdf", pdf("Our terms", "720 a day"), "[page 2]\n720 a day"),
        ("Clearpath.md", "## 2024-03-05\n650 a day\n\n## 2025-06-02\n720 a day\n", "[lines 4-5, 2025-06-02]\n## 2025"),
    ],
    ids=["pages", "days"],
)
def test_each_page_or_day_of_a_short_file_that_a_name_leads_to_is_cited_as_its_own(box, path, content, citation):
    box.write(SINGERS | {"Season.md": "The choir's piano tuning goes to Clearpath.", f"Firms/Rates of {path}": content})

    assert citation in context(box.agent(), "What does the choir's piano tuning cost?")["text"]


def test_a_rare_name_leads_to_its_passage_in_a_long_note(box):
    vendors = "".join(
        f"## Firm {n}\n\nThey sell part {n}, and ship within {n} days of an order.\n\n" for n in range(20)
    )
    box.write(SINGERS | {"Season.md": "The choir's piano tuning goes to Clearpath."})
    box.write({"Vendors.md": f"{vendors}## Others\n\nClearpath: 720 a day.\n"})

    text = context(box.agent(), "What does the choir's piano tuning cost?", budget_tokens=120)["text"]

    assert "Clearpath: 720 a day." in text
    assert "Firm" not in text


def test_a_denied_note_does_not_make_a_name_common_or_lead_anywhere(box):
    box.write(SINGERS | {"Season.md": "The choir's piano tuning goes to Clearpath.", "Rates.md": "Clearpath: 720."})
    box.rules({"Private": {"read": False}})
    agent = box.agent()
    alone = context(agent, "What does the choir's piano tuning cost?")

    box.write({f"Private/Clearpath {n}.md": "Clearpath overcharges." for n in range(9)})

    assert "Rates.md" in paths(alone)
    assert context(agent, "What does the choir's piano tuning cost?") == alone


@pytest.mark.parametrize(("written", "is_second"), [("daily", False), ("[[daily]]", True), ("in the Daily", True)])
def test_an_ordinary_word_that_is_a_title_by_chance_counts_less_than_a_name(box, written, is_second):
    box.write({"Standup.md": f"The standup is at 9:30 {written} with Orla Byrne.", "Daily.md": "Water the ferns."})
    box.write({"Orla Byrne.md": "She is never late."})

    assert (paths(context(box.agent(), "Standup 9:30"))[1] == "Daily.md") == is_second


def test_a_leading_passage_is_searched_with_again(box):
    box.write(
        {
            "Choir.md": CHOIR.format("a cellist of the Vanemuine"),
            "Cellists.md": "The Vanemuine's cellist is from Tartu.",
        }
    )
    box.write({"Bread.md": "Rye needs a long rise."})

    reply = context(box.agent())

    assert [(source["path"], source.get("via")) for source in reply["sources"]] == [
        ("Choir.md", None),
        ("Cellists.md", "Choir.md"),
    ]


@pytest.mark.parametrize(
    ("written", "is_followed"),
    [("Ilse Varga", True), ("ilse varga", True), ("our Maestra", True), ("a maestra", False)],
)
def test_a_search_follows_a_name_as_it_does_a_link(box, written, is_followed):
    box.write({"Choir.md": CHOIR.format(written), "People/Ilse Varga.md": f"---\naliases: [Maestra]\n---\n{OPENING}\n"})

    hits = box.agent().data("search_notes", query=QUESTION)["results"]

    named = [("People/Ilse Varga.md", "Choir.md")] if is_followed else []
    assert [(hit["path"], hit.get("via")) for hit in hits] == [("Choir.md", None), *named]


def test_a_search_follows_no_name_to_a_denied_note(box):
    box.write({"Choir.md": CHOIR.format("Ilse Varga"), "Private/Ilse Varga.md": OPENING})
    box.rules({"Private": {"read": False}})

    assert box.agent().found(QUESTION) == ["Choir.md"]

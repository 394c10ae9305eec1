"""A context follows the names in its leading passages, and keeps what search ranks first."""

import pytest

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


def test_only_a_whole_and_telling_name_of_one_note_is_followed(box):
    box.write({"Choir.md": CHOIR.format("Ilse Varga of Readme 2019")})
    box.write({f"{name}.md": f"Note {len(name)}." for name in ("Ilse", "Var", "The", "2019", "a/Readme", "bb/Readme")})
    box.write({"Ilse Varga.md": OPENING})

    assert paths(context(box.agent())) == ["Choir.md", "Ilse Varga.md"]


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

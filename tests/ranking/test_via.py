"""Links count."""

NOTES = {
    "Atlas.md": "The Atlas project is led by [[Marek]], and paid for by [[Donor]].",
    "Marek.md": "Allergic to shellfish.",
    "Aside.md": "An atlas lay on the table. " + "Nothing else happened all day. " * 30,
    "Private/Donor.md": "Gave a lot.",
    "Private/Index.md": "The zebra herd is kept by [[Aside|the zebra keeper]].",
}


def test_a_linked_note_rises_behind_the_leader_and_says_which(box):
    box.write(NOTES)
    box.rules({"Private": {"read": False}})
    agent = box.agent()

    hits = agent.data("search_notes", query="Atlas project lead")["results"]

    assert [(hit["path"], hit.get("via")) for hit in hits] == [
        ("Atlas.md", None),
        ("Marek.md", "Atlas.md"),
        ("Aside.md", None),
    ]
    assert "shellfish" in agent.data("context_for_query", query="Atlas project lead")["text"]
    assert "Marek.md" not in agent.found("Atlas project lead", mode="keyword") + agent.found("project")


def test_the_text_of_a_link_finds_its_target_only_if_the_linking_note_is_readable(box):
    box.write(NOTES)
    agent = box.agent()
    assert agent.found("zebra keeper") == ["Private/Index.md", "Aside.md"]
    assert agent.found("keeper") == ["Private/Index.md", "Aside.md"]

    box.rules({"Private": {"read": False}})

    assert agent.found("zebra keeper") == agent.found("keeper") == []


def test_of_the_notes_that_a_hit_links_to_the_one_called_by_the_query_comes_first(box):
    box.write({"Hub.md": "See [[a|the oven]] and [[b|a wild starter]].", "a.md": "Hot.", "b.md": "Flour and water."})

    assert box.agent().found("wild starter") == ["Hub.md", "b.md", "a.md"]


def test_an_index_of_many_links_lifts_none(box):
    box.write({"Index.md": "Garden plants: " + " ".join(f"[[p{n}]]" for n in range(70))})
    box.write({f"p{number}.md": "Green." for number in range(70)})

    assert box.agent().found("garden plants") == ["Index.md"]

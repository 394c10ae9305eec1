import shutil
from pathlib import Path

import pytest

from indexer import Filters, Index
from indexer.ranking.notes.search import search_text
from indexer.view.lease import Lease

PETS = {
    "Vet.md": "The puppy gets her rabies injection on Tuesday.\n",
    "Kennel.md": "Our dog must be vaccinated before the kennel will board her.\n",
    "Long.md": "# Odds and ends\n\n"
    + "".join(f"## Week {n}\n\n" + "Invoices were filed and the ledger was balanced. " * 15 + "\n\n" for n in range(8))
    + "## Outing\n\nWe watched Saturn's rings through a telescope. "
    + "Jupiter rose over the hill at midnight. " * 7,
}


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    folder = tmp_path_factory.mktemp("meaning")
    vault = shutil.copytree(Path(__file__).parents[2] / "examples" / "vault", folder / "vault")
    for name, text in PETS.items():
        (vault / name).write_text(text, encoding="utf-8")
    with Index(vault, folder / "index", "mini") as opened:
        opened.sync()
        assert opened.wait(600), opened.backlog.error
        yield opened


def test_a_note_is_found_with_none_of_its_words(index):
    assert index.search("canine immunisation", mode="keyword") == []
    hits = index.search("canine immunisation")
    assert {hit.path for hit in hits[:2]} == {"Vet.md", "Kennel.md"}
    assert hits[0].matched == "meaning"


def test_a_hit_says_what_matched_and_how_alike_it_is(index):
    first, *others = index.search("rabies injection for the puppy")
    assert (first.path, first.matched) == ("Vet.md", "both")
    assert 0.5 < first.similarity <= 1
    assert all(hit.score < first.score and hit.similarity < first.similarity for hit in others)


def test_the_end_of_a_long_note_is_found_and_shown_by_meaning(index):
    hit = index.search("astronomy planets", mode="semantic")[0]
    assert (hit.path, hit.heading) == ("Long.md", "Outing")
    assert "Saturn" in hit.snippet


@pytest.mark.parametrize("mode", ["hybrid", "semantic"])
@pytest.mark.parametrize("query", ["qwxzv", "blorptangle fnuzzwick", "asdkjh qweoiu zxcmnb"])
def test_gibberish_finds_nothing(index, query, mode):
    assert index.search(query, mode=mode) == []


def test_a_scope_is_applied_before_the_vectors_are_ranked(index):
    hits = index.search("baking bread", mode="semantic", filters=Filters(scope=("Reading",)), limit=1)
    assert [hit.path for hit in hits] == ["Reading/Salt, Fat, Acid, Heat.md"]


def test_similar_notes_takes_a_note_as_the_query_and_leaves_it_out(box):
    box.write(PETS | {"Tax.md": "File the quarterly return by the tenth."})
    agent = box.agent(model="mini")
    paths = [hit["path"] for hit in agent.data("similar_notes", path="vet")["results"]]
    assert paths[0] == "Kennel.md" and "Vet.md" not in paths
    assert agent.data("similar_notes", query="a shot for a young hound")["results"][0]["path"] in PETS
    agent.refused("invalid_request", "similar_notes", path="Vet.md", query="dog")


def test_without_a_model_search_goes_by_words_and_similar_notes_says_why_it_cannot(box):
    box.write(PETS)
    agent = box.agent()
    assert agent.found("rabies") == ["Vet.md"]
    assert agent.call("search_notes", query="canine")["coverage"] == {"state": "no_results"}
    agent.refused("capability_unavailable", "similar_notes", path="Vet.md")


def test_a_typo_is_corrected_but_a_real_word_that_no_note_holds_is_not(index):
    assert index.search("telescpoe")[0].path == "Long.md"
    assert index.search("plants", mode="keyword") != []
    assert index.search("planets", mode="keyword") == []


def test_the_nearest_note_is_not_buried_by_many_that_share_a_word_and_a_topic(box):
    talk = "A community is a group of people who meet, talk and share a purpose."
    notes = {f"Talk {n}.md": f"{talk} Every group, like number {n}, may need repair." for n in range(15)}
    box.write(notes | {"Thursdays.md": "Neighbours gather at the workshop to mend bicycles and cycling gear."})
    hits = box.agent(model="mini").data("search_notes", query="group that fixes bikes", limit=20)["results"]
    nearest = max(hits, key=lambda hit: hit["similarity"])
    assert nearest["path"] == "Thursdays.md" and hits.index(nearest) < 3


@pytest.mark.parametrize(("query", "is_foreign"), [("telescpoe", False), ("Fernrohr Sterne beobachten", True)])
def test_one_misspelt_word_is_no_other_language(index, query, is_foreign):
    """The words of a foreign query count for little, which would bury the one note that has the word."""
    with Lease(index.views) as lease:
        assert search_text(lease, query, Filters()).query.is_foreign == is_foreign

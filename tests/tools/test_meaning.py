"""The tools that rest on vectors."""

import os

from brain.features.topics import tools as topics


def test_related_notes_say_whether_they_are_linked_already(example):
    hits = {hit["path"]: hit for hit in example("find_related", path="Sourdough starter")["data"]["results"]}
    assert all(path.startswith(("Kitchen/", "Mixed/Short")) for path in list(hits)[:3])
    assert (hits["Kitchen/Country loaf.md"]["linked"], hits["Mixed/Short.md"]["linked"]) == (True, False)
    assert hits["Kitchen/Country loaf.md"]["shared_tags"] == ["baking/sourdough"]
    assert "Kitchen/Sourdough starter.md" not in hits
    scoped = example("find_related", path="Sourdough starter", scope="Mixed")["data"]["results"]
    assert scoped[0]["path"] == "Mixed/Short.md"
    assert all(hit["path"].startswith("Mixed/") for hit in scoped)


def test_of_two_equal_notes_the_one_nearer_in_the_link_graph_is_more_related(box):
    twin = "The heron fishes in the reeds.\n"
    box.write({"Bird.md": "Kingfishers dive for fish.\n", "A/Twin.md": twin, "B/Twin.md": twin, "Car.md": "Oil it.\n"})
    agent = box.agent(model="mini")

    def order():
        return [hit["path"] for hit in agent.data("find_related", path="Bird")["results"] if "Twin" in hit["path"]]

    assert order() == ["A/Twin.md", "B/Twin.md"]
    box.write({"Car.md": "Oil it. [[Bird]] [[B/Twin]]\n"})
    assert order() == ["B/Twin.md", "A/Twin.md"]


def test_a_task_is_found_with_none_of_its_words(example):
    first, *others = example("find_similar_tasks", query="repair bicycle tyre")["data"]["tasks"]
    assert (first["path"], first["done"]) == ("Projects/Bike overhaul.md", False)
    assert all(0 < task["similarity"] <= first["similarity"] and not task["done"] for task in others)
    assert (
        "brambles"
        in example("find_similar_tasks", query="cut thorny bushes", filter="done")["data"]["tasks"][0]["text"]
    )
    assert example("find_similar_tasks", query="quantum chromodynamics")["coverage"]["state"] == "no_results"
    assert example("find_similar_tasks", query="repair bicycle tyre", scope="Kitchen")["data"]["tasks"] == []


def test_an_outline_cuts_where_the_subject_changes_with_or_without_headings(example):
    def outline(path, **arguments):
        return example("semantic_outline", path=path, **arguments)["data"]["topics"]

    assert [(topic["line_start"], topic["line_end"]) for topic in outline("Short")] == [(1, 3), (5, 7)]
    taxes, birds = outline("Long")
    assert [(t["heading"], t["line_start"], t["line_end"]) for t in (taxes, birds)] == [
        ("Taxes", 4, 12),
        ("Birds", 14, 22),
    ]
    assert "kingfishers" in birds["representative"]
    assert (len(outline("Short", threshold=0)), len(outline("Short", threshold=1))) == (1, 4)
    assert [len(outline(path)) for path in ("Empty", "Only properties", "Only headings")] == [0, 1, 1]


def test_orphans_have_no_backlinks_and_the_least_like_any_other_comes_first(example):
    orphans = example("find_orphans", limit=50)["data"]["notes"]
    isolation = {note["path"]: note["isolation"] for note in orphans}
    assert list(isolation.values()) == sorted(isolation.values(), reverse=True)
    assert isolation["Mixed/Alone.md"] > 0.75 > isolation["Mixed/Short.md"]
    assert all(not example("get_backlinks", path=path)["data"]["backlinks"] for path in isolation)
    assert next(note["nearest"] for note in orphans if note["path"] == "Mixed/Short.md").startswith("Kitchen/")
    kept = example("find_orphans", min_isolation=0.75, scope="Mixed")["data"]["notes"]
    assert kept == [note for note in orphans if note["path"].startswith("Mixed/") and note["isolation"] >= 0.75]


def test_a_digest_puts_each_note_in_one_topic_with_its_like(example, every_page, monkeypatch):
    everything = [note["path"] for note in example("list_notes")["data"]["notes"]]
    groups = [t["paths"] for page in every_page(example, "weekly_digest", since="90y", limit=3) for t in page["topics"]]
    assert sorted(path for group in groups for path in group) == sorted(everything)
    baking = next(group for group in groups if "Kitchen/Sourdough starter.md" in group)
    assert "Kitchen/Going away.md" in baking
    assert not any(path.startswith("Projects/") for path in baking)
    assert ["Mixed/Alone.md"] in groups

    monkeypatch.setattr(topics, "_TOPIC_PATHS", 20)
    first, rest = example("weekly_digest", since="90y", threshold=0)["data"]["topics"]
    assert (first["notes"], rest["continued"], rest["label"]) == (len(everything), True, first["label"])
    assert sorted(first["paths"] + rest["paths"]) == sorted(everything)


def test_a_digest_goes_by_the_last_change_and_follows_edits(box):
    box.write({"New.md": "---\ndate: 2001-01-01\n---\nPrune the roses.\n", "Old.md": "Prune the rose bushes.\n"})
    os.utime(box.vault / "Old.md", (0, 1_000_000_000))
    agent = box.agent(model="mini")

    def groups(**arguments):
        return [sorted(topic["paths"]) for topic in agent.data("weekly_digest", **arguments)["topics"]]

    assert (groups(), groups(since="1900-01-01"), groups(since="tomorrow")) == (
        [["New.md"]],
        [["New.md", "Old.md"]],
        [],
    )
    box.write({"Old.md": "Compile the kernel with debug symbols.\n"})
    assert sorted(groups()) == [["New.md"], ["Old.md"]]


def test_similarity_runs_from_unrelated_to_the_same_note(example):
    def alike(a, b):
        return example("compare_notes", a=a, b=b)["data"]["similarity"]

    assert alike("Long", "Long") == 1
    assert alike("Sourdough starter", "Going away") > 0.4 > 0.1 > alike("Sourdough starter", "Alone")


def test_without_a_model_each_tool_gives_what_it_can_or_says_why_not(box):
    box.write({"A.md": "- [ ] tea\n", "B.md": "[[A]]\n"})
    agent = box.agent()
    for tool, arguments in [
        ("find_related", {"path": "A"}),
        ("find_similar_tasks", {"query": "tea"}),
        ("semantic_outline", {"path": "A"}),
        ("weekly_digest", {}),
        ("find_orphans", {"min_isolation": 0.5}),
    ]:
        agent.refused("capability_unavailable", tool, **arguments)
    assert agent.data("find_orphans")["notes"] == [{"path": "B.md", "title": "B", "isolation": None}]
    assert agent.data("compare_notes", a="A", b="B")["similarity"] is None


def test_daily_notes_are_no_one_topic_and_none_is_named_after_a_date(box):
    events = ["The accountant filed the tax return.", "Saw a heron in the reeds.", "Practised the violin sonata."]
    events += ["Changed the bicycle chain.", "Baked rye sourdough.", "Watched Saturn through the telescope."]
    routine = "## Morning\n\nCoffee, standup and email.\n\n## Notes\n\n"
    box.write({f"2026-01-0{day}.md": routine + event for day, event in enumerate(events, 1)})

    topics = box.agent(model="mini").data("weekly_digest")["topics"]

    labels = {topic["paths"][0]: topic["label"] for topic in topics}
    assert len(topics) >= 4 and not any("2026" in label or "coffee" in label for label in labels.values())
    assert "heron" in labels["2026-01-02.md"]

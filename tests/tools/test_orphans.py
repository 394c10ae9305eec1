from indexer.ranking.related import topics

SUBJECTS = ["bread", "telescopes", "taxes", "herons", "quarks", "violins", "glaciers", "chess", "bicycles", "tulips"]


def test_after_a_change_orphans_are_compared_only_with_what_changed_and_the_answer_is_the_same(box, monkeypatch):
    box.write({f"{kind}/{name}.md": f"{kind} about {name}." for name in SUBJECTS for kind in ("Books", "Talks")})
    agent, compared, similarities = box.agent(model="mini"), [], topics._similarities

    def counted(rows, others):
        compared.append(len(rows) * len(others))
        return similarities(rows, others)

    def orphans():
        compared.clear()
        return {note["path"]: note for note in agent.data("find_orphans", limit=50)["notes"]}

    monkeypatch.setattr(topics, "_similarities", counted)
    orphans()
    for change in (
        {"Books/bread.md": "Books about chess openings."},
        {"Copy/tulips.md": "Books about tulips."},
        {"Talks/taxes.md": None},
        {"Index.md": "[[Books/herons]]"},
        {"Index.md": None},
        {".brain/folder-meta.json": {"mcp": {"Copy": {"read": False}}}},
    ):
        box.write(change)
        quick = orphans()
        assert sum(compared) <= 6 * 22
        box.engine().index._stores.vectors.remembered.clear()
        box.engine().index.views._kept.clear()
        afresh = orphans()
        assert sum(compared) >= 19 * 19
        assert quick == afresh

"""Signs and letter case count in code, and copies do not crowd a result."""

import pytest

from indexer.ranking.query.literals import literals_of

CODE = {
    **{f"Branch {n}.md": f"Use git branch to list, and git branch -d to delete branch {n}.\n" for n in range(6)},
    "Back.md": "Go on.\n\n" + "Much else is said here first. " * 30 + "\n\nReturn with `git checkout @{-1}`.\n",
    "Force.md": "Try git branch -d.\n\n"
    + "It may well refuse. " * 40
    + "\n\nUnmerged work needs `git branch -D`, so take care.\n",
    "Chaining.md": "Write `user?.name` where it may be missing.\n",
    "Loose.md": "Here a == b converts its operands first, which surprises many people.\n",
    "Strict.md": "Here a === b.\n",
    "Lease.md": "git push --force-with-lease\n",
    "Push.md": "When all else has failed, there is git push --force to overwrite the remote.\n",
}


@pytest.mark.parametrize(
    ("query", "first"),
    [
        ("@{-1}", "Back.md"),
        ('"@{-1}"', "Back.md"),
        ("what does @{-1} mean?", "Back.md"),
        ("git branch -D", "Force.md"),
        ("`git branch -D`", "Force.md"),
        ("when to use git branch -D?", "Force.md"),
        ("?.", "Chaining.md"),
        ("==", "Loose.md"),
        ("git push --force", "Push.md"),
    ],
)
def test_the_note_with_the_code_as_it_was_typed_comes_first(box, query, first):
    box.write(CODE)

    assert box.agent().found(query)[0] == first


def test_the_snippet_shows_the_code_and_a_name_or_a_template_keeps_its_place(box):
    aside = {".obsidian/templates.json": {"folder": "Templates"}, "Templates/Git.md": "git branch -D\n"}
    box.write(CODE | aside | {"Named.md": "---\naliases: [git branch -D]\n---\nDanger.\n"})
    agent = box.agent()

    assert "@{-1}" in agent.data("search_notes", query="@{-1}")["results"][0]["snippet"]
    assert "git branch -D" in agent.data("search_notes", query="git branch -D")["results"][1]["snippet"]
    found = agent.found("git branch -D", limit=50)
    assert (found[:2], found[-1]) == (["Named.md", "Force.md"], "Templates/Git.md")
    assert "Force.md" not in agent.found("git branch -D", exclude=["Force.md"])


@pytest.mark.parametrize(
    "query", ["Who's there?", "C++ or C#", "R&D rose 5% (to $20)", "well-known e.g. this...", 'the "big one", again']
)
def test_the_signs_of_a_sentence_are_no_code(query):
    assert literals_of(query).all == []


def test_copies_come_after_all_other_notes_and_are_quoted_once(box):
    pages = {f"Page {n}.md": f"# Step {n}\nCanary {n}.\n" + "The canary goes first.\n" * (3 - n) for n in range(3)}
    box.write({f"{folder}/{name}": text for folder in ("dist", "docs") for name, text in pages.items()})
    box.write({"Other/Page 0.md": "A canary is a small yellow bird that sings, and that miners once kept."})
    agent = box.agent()

    hits = agent.data("search_notes", query="canary")["results"]

    assert [hit["path"].partition("/")[0] for hit in hits] == [*["dist"] * 3, "Other", *["docs"] * 3]
    assert [hit["score"] for hit in hits] == sorted((hit["score"] for hit in hits), reverse=True)
    sources = {source["path"]: source for source in agent.data("context_for_query", query="canary")["sources"]}
    assert not [path for path in sources if path.startswith("docs/")]
    assert "docs/Page 0.md" in sources["dist/Page 0.md"]["also_in"]

"""A later statement comes with the earlier one, and the newer of two like notes comes first."""

import pytest

DAYS = [
    "Rain all day, so I sorted the photographs.",
    "The address on the parcel was smudged, and the courier rang twice.",
    "Listened to the mayor's address on the radio.",
    "Changed the e-mail address for the newsletter.",
    "A home for the hedgehog: two bricks and a slate.",
    "Worked from home, and missed the post.",
    "Must address the damp in the cellar.",
]
DIARY = {f"Daily/2024-11-{day:02}.md": text for day, text in enumerate(DAYS, 1)}
OLD = "Home address is 14 Mill Lane."
NEW = "We moved in to 3 Harbour Street today."
LATER_DAYS = {"Daily/2024-12-10.md": "Baked rye bread; too dense.", "Daily/2024-12-20.md": "Practised scales."}


def context(box, query="What is my home address?", model="mini", **arguments):
    return box.agent(model=model).data("context_for_query", query=query, **arguments)


@pytest.mark.parametrize("sort", ["relevance", "newest"])
def test_a_later_statement_in_other_words_comes_too(box, sort):
    box.write(DIARY | LATER_DAYS | {"Daily/2024-12-03.md": OLD, "Daily/2024-12-17.md": NEW})

    text = context(box, sort=sort)["text"]

    assert f"Daily/2024-12-03.md, lines 1-1\n{OLD}" in text
    assert f"Daily/2024-12-17.md, lines 1-1\n{NEW}" in text
    assert (text.index(NEW) < text.index(OLD)) == (sort == "newest")


def test_a_later_statement_is_found_by_the_words_of_the_earlier_and_says_via(box):
    box.write(
        DIARY | {"2024-12-02.md": "The blog is hosted on Netlify.", "2024-12-14.md": "Left Netlify for Cloudflare."}
    )

    sources = context(box, "Where is the blog hosted?", model="none")["sources"]

    assert [(one["path"], one.get("via")) for one in sources] == [
        ("2024-12-02.md", None),
        ("2024-12-14.md", "2024-12-02.md"),
    ]


def test_a_fact_in_a_note_without_a_date_comes_with_its_dated_change(box):
    box.write(DIARY | {"Blog.md": "The blog is hosted on Netlify.", "2024-12-14.md": "Left Netlify for Cloudflare."})

    present, past = (context(box, f"Where {verb} the blog hosted?", model="none") for verb in ("is", "was"))

    assert [one["path"] for one in present["sources"]] == ["Blog.md", "2024-12-14.md"]
    assert [one["path"] for one in past["sources"]] == ["Blog.md"]


def test_a_question_about_to_dos_is_pointed_to_the_tasks_that_the_caller_may_read(box):
    box.write({"Private/Day.md": "- [ ] Renew the passport", "Done.md": "- [x] Open the shed"})
    box.rules({"Private": {"read": False}})
    agent = box.agent()
    assert "warnings" not in agent.call("context_for_query", query="What are my open to-dos?")

    box.write({"Day.md": "- [ ] Book the sweep"})

    assert "get_tasks" in agent.call("context_for_query", query="What are my open to-dos?")["warnings"][0]
    assert "warnings" not in agent.call("context_for_query", query="How do I open the shed?")


def test_a_later_note_that_matches_by_chance_does_not_crowd_out_the_later_statement(box):
    chance = "\n\n".join(f"## Part {n}\n\nRead of Netlify, and of how Netlify began." for n in range(3))
    box.write(DIARY | {"2024-12-02.md": "The blog is hosted on Netlify.", "2024-12-05.md": chance})
    box.write({"2024-12-14.md": "After much thought about the cost and the speed, left Netlify for Cloudflare."})

    sources = context(box, "Where is the blog hosted?", model="none", sort="newest")["sources"]

    assert sources[0]["path"] == "2024-12-14.md"


def test_a_later_entry_of_the_same_log_comes_with_its_date(box):
    days = [
        f"## 2024-03-{day:02}\n\n{text}\n" for day, text in enumerate(["The blog is hosted on Netlify.", *DAYS * 2], 1)
    ]
    box.write({"Log.md": "\n".join([*days, "## 2024-04-01\n\nLeft Netlify for Cloudflare."])})

    text = context(box, "Where is the blog hosted?", model="none")["text"]

    assert "2024-04-01]\n## 2024-04-01\n\nLeft Netlify for Cloudflare." in text


def test_a_denied_note_is_no_later_statement_and_no_step_of_a_hop(box):
    box.write({"2024-12-02.md": "The blog is hosted on Netlify by Orla.", "Far.md": "Zanzibar is warm."})
    box.rules({"Private": {"read": False}})
    question = "Where is the blog's server hosted?"
    alone = [context(box, question, model="none", sort=sort) for sort in ("relevance", "newest")]

    box.write({"Private/2024-12-14.md": "Orla left Netlify for Zanzibar.", "Private/Orla.md": "See Far."})

    assert [source["path"] for source in alone[0]["sources"]] == ["2024-12-02.md"]
    assert [context(box, question, model="none", sort=sort) for sort in ("relevance", "newest")] == alone


RATE = "The hourly rate that we charge new clients for design work is {} euros, with travel billed apart."


@pytest.mark.parametrize("model", ["none", "mini"])
def test_of_two_notes_that_say_nearly_the_same_the_newer_is_first(box, model):
    box.write(DIARY | {"2023-01-05.md": RATE.format(70), "2024-02-05.md": RATE.format("now, after much talk, 85")})
    agent = box.agent(model=model)

    assert agent.found("hourly rate")[:2] == ["2024-02-05.md", "2023-01-05.md"]
    assert agent.found("what was our original hourly rate")[0] == "2023-01-05.md"
    assert agent.found("hourly rate in January 2023")[0] == "2023-01-05.md"


def test_a_newer_note_that_only_a_link_has_raised_does_not_pass_the_note_that_links_to_it(box):
    place = "stands in the cold hall cupboard, beside the old router, and draws nine watts"
    box.write(DIARY | {"2024-01-05.md": f"The server {place}. [[2024-02-05]]", "2024-02-05.md": f"The lamp {place}."})

    assert box.agent().found("server watts")[:2] == ["2024-01-05.md", "2024-02-05.md"]


def test_a_newer_note_does_not_pass_one_that_says_something_else_or_is_named_for_the_subject(box):
    dated = "---\ndate: {}\n---\n{}".format
    box.write(
        {"Hourly rate card.md": dated("2020-01-01", RATE.format(70)), "Copy.md": dated("2024-01-01", RATE.format(85))}
    )
    box.write({"2020-03-01.md": "Kiln firing takes nine hours.", "2024-03-01.md": "Sold the kiln; firing was a bore."})
    agent = box.agent()

    assert agent.found("hourly rate")[0] == "Hourly rate card.md"
    assert agent.found("kiln firing")[0] == "2020-03-01.md"

import pytest

BOOKS = {
    "Tides.md": '---\nRating: 7.0\nstatus: read\nfinished: 2025-03-01T21:30\nby: ["[[People/Ann Lee|Ann]]", Bo]\n---\n',
    "Moss.md": "---\nrating: 10\nstatus: Read\nfinished: 20 November 2024\nby: '[[Ann Lee]]'\n---\nrating:: 1\n",
    "Salt.md": "---\nrating: '5'\nstatus: dropped\nfinished: '[[2025-12-31]]'\n---\n",
    "Next.md": "---\nstatus: queued\nrating:\n---\n",
    "Inline.md": "I gave it [rating:: 8].\nstatus:: read\n",
    "Plain.md": "No properties.\n",
}


@pytest.fixture
def agent(box):
    box.write(BOOKS)
    return box.agent()


def names(agent, **arguments):
    return " ".join(row["path"].removesuffix(".md") for row in agent.data("list_notes", **arguments)["notes"])


def test_properties_compare_as_numbers_dates_and_links(agent):
    cases = [
        ({"rating": {"gt": 6}}, "Inline Moss Tides"),
        ({"rating": {"gte": "5", "lt": 8}}, "Salt Tides"),
        ({"rating": 7}, "Tides"),
        ({"rating": 1}, ""),
        ({"rating": {"exists": False}}, "Next Plain"),
        ({"status": {"ne": "read", "exists": True}}, "Next Salt"),
        ({"status": {"in": ["queued", "DROPPED"]}}, "Next Salt"),
        ({"finished": {"gte": "2024-11-20", "lte": "2025-03-01"}}, "Moss Tides"),
        ({"finished": {"lte": 2024}}, "Moss"),
        ({"finished": {"gt": "2025-03"}}, "Salt"),
        ({"finished": {"lt": "today"}}, "Moss Salt Tides"),
        ({"finished": {"lt": "1m"}}, "Moss Salt Tides"),
        ({"finished": "2025-03-01"}, "Tides"),
        ({"by": "[[Ann Lee]]"}, "Moss Tides"),
        ({"by": ["Ann", "bo"]}, "Tides"),
        ({"by": {"contains": "lee"}}, "Moss Tides"),
    ]
    assert [(wanted, names(agent, properties=wanted)) for wanted, _ in cases] == cases


def test_a_filter_that_cannot_do_what_it_seems_to_ask_says_so(agent, box):
    box.write({"Odd.md": "---\nrating: 9/10\n---\n"})
    cases = {'{"gt": 6}': {"rating": ">6"}, "no note": {"ratign": 7}, "In 1 notes": {"rating": {"gt": 6}}}
    for said, wanted in cases.items():
        assert said in agent.call("search_notes", query="read", properties=wanted)["warnings"][0]
    for wrong in ({"above": 6}, {"gt": [1, 2]}, {"gt": None}, {"exists": "maybe"}, {"in": [{"a": 1}]}, {}):
        agent.refused("invalid_request", "list_notes", properties={"rating": wrong})
    assert "warnings" not in agent.call("list_notes", properties={"status": "read"})


def test_notes_are_ordered_by_a_property_and_those_without_it_come_last(agent):
    assert names(agent, order_by="-rating") == "Moss Inline Tides Salt Next Plain"
    assert names(agent, order_by="finished") == "Moss Tides Salt Inline Next Plain"
    assert names(agent, order_by="-title") == "Tides Salt Plain Next Moss Inline"
    rows = agent.data("list_notes", order_by="-rating", fields=["rating", "by"], limit=2)["notes"]
    assert [row["properties"] for row in rows] == [{"rating": 10, "by": "[[Ann Lee]]"}, {"rating": 8, "by": None}]
    assert rows[0]["dated_by"] == "mtime"


def test_notes_are_counted_by_value_and_by_property(agent):
    by_status = {"counts": {"read": 3, "dropped": 1, "queued": 1}, "total": 6, "without": 1}
    assert agent.data("list_notes", count_by="status") == by_status
    assert agent.data("list_notes", count_by="by")["counts"] == {"[[Ann Lee]]": 2, "Bo": 1}
    assert agent.data("list_notes", count_by="*")["counts"] == {"rating": 5, "status": 5, "finished": 3, "by": 2}
    assert agent.data("list_notes", count_by="*", properties={"status": "queued"})["counts"] == {
        "rating": 1,
        "status": 1,
    }
    agent.refused("invalid_request", "list_notes", count_by="status", order_by="rating")


def test_long_values_are_cut_with_a_warning_and_every_row_comes(agent, box, every_page):
    box.write({f"Long {n}.md": f"---\nabstract: {'wörd ' * 9000}\n---\n" for n in range(8)})
    pages = every_page(agent.call, "list_notes", fields=["abstract"])
    assert sum(len(page["notes"]) for page in pages) == 14
    assert "cut short" in agent.call("list_notes", fields=["abstract"])["warnings"][0]


def test_frontmatter_that_is_not_closed_is_a_problem(agent, box):
    box.write({"Open.md": "---\nstatus: read\n\n# Title\n", "Rule.md": "---\nA rule, then prose.\n"})
    assert [(row["path"], "not closed" in row["reason"]) for row in agent.data("vault_status")["problems"]] == [
        ("Open.md", True)
    ]


def test_a_range_of_years_or_a_phone_number_is_no_date(box):
    spans = {"Long": "2024-2026", "Short": "2024-2025", "Phone": "5551-2345", "Day": "2025-03-5"}
    box.write({f"Odd/{name}.md": f"---\nspan: {span}\n---\n" for name, span in spans.items()})
    assert names(box.agent(), properties={"span": {"gt": "2024-2025", "lt": "3000-3001"}}) == "Odd/Long"
    reply = box.agent().call("list_notes", properties={"span": {"gte": "2025-03-04"}})
    assert [row["path"] for row in reply["data"]["notes"]] == ["Odd/Day.md"] and reply["warnings"]


def test_a_range_of_days_that_runs_backwards_is_refused_with_the_way_to_look_ahead(agent):
    error = agent.refused("invalid_request", "list_notes", properties={"finished": {"gte": "today", "lte": "7d"}})
    assert "+7d" in error["message"]
    assert names(agent, properties={"finished": {"gte": "2025-03-01", "lte": "2025-03"}}) == "Tides"

"""A context's cursor goes on with the passages that were not given."""

import pytest

NOTES = {
    f"Note {n}.md": f"The quince harvest of plot {n} was good. " + f"Crate {n} is full. " * (n % 7 * 3)
    for n in range(40)
}


def pages(agent, **arguments):
    cursor = {}
    while True:
        envelope = agent.call("context_for_query", query="quince harvest", **arguments, **cursor)
        yield envelope["data"]
        if not envelope["page"]["has_more"]:
            return
        cursor = {"cursor": envelope["page"]["next_cursor"]}


@pytest.mark.parametrize("arguments", [{}, {"budget_tokens": 130}, {"budget_tokens": 300, "sort": "newest"}])
def test_the_pages_give_every_passage_once(box, arguments):
    box.write(NOTES)

    given = list(pages(box.agent(), **arguments))

    text = "\n".join(page["text"] for page in given)
    assert len(given) > 1
    assert [text.count(f"plot {n} was") for n in range(40)] == [1] * 40
    assert [page["truncated"] for page in given] == [True] * (len(given) - 1) + [False]
    assert "left_out" not in given[-1]


def test_left_out_falls_by_what_each_page_gives(box):
    box.write({f"Note {n}.md": f"The quince harvest of plot {n + 10} was good." for n in range(20)})

    first, second, *_ = pages(box.agent(), budget_tokens=100)

    assert first["left_out"] == 20 - len(first["sources"])
    assert second["left_out"] == first["left_out"] - len(second["sources"])


def test_a_cursor_is_stale_once_a_given_note_has_changed(box):
    box.write(NOTES)
    agent = box.agent()
    first = agent.call("context_for_query", query="quince harvest", budget_tokens=100)

    box.write({first["data"]["sources"][0]["path"]: "Nothing."})

    cursor = first["page"]["next_cursor"]
    agent.refused("cursor_stale", "context_for_query", query="quince harvest", budget_tokens=100, cursor=cursor)


def test_a_budget_that_holds_nothing_gives_no_cursor(box):
    box.write(NOTES)

    envelope = box.agent().call("context_for_query", query="quince harvest", budget_tokens=1)

    assert not envelope["page"]["has_more"]
    assert envelope["warnings"] == ["No passage fits in `budget_tokens`. Raise it."]


def test_without_a_reranker_only_a_question_far_from_every_note_is_weak(box):
    box.places.config.mkdir(parents=True)
    box.places.settings_file.write_text('reranker = "none"', encoding="utf-8")
    box.write(NOTES | {"Letters.md": "Start each line of the label with a capital."})
    agent = box.agent(model="MINI")

    assert agent.data("context_for_query", query="When does the tax year of Mongolian banks start?")["weak"]
    assert "weak" not in agent.data("context_for_query", query="How was the fruit crop?")

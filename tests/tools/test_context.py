import re

import pytest

from brain.base.envelope import REPLY_BYTES, size_of

FILLER = "The weather was mild and nothing much happened on the way there. " * 14


def passages(data):
    return re.split(r"(?:^|\n\n)\[\d+\] .*, lines \d+-\d+\n", data["text"])[1:]


def test_the_answer_comes_first_and_each_passage_lies_in_the_lines_that_cite_it(example):
    data = example("context_for_query", query="how do I keep my culture alive on holiday?")["data"]
    assert data["text"].startswith("[1] Kitchen/Going away.md, lines ")
    assert "fridge" in passages(data)[0]
    for passage, source in zip(passages(data), data["sources"], strict=True):
        lines = {key: source[key] for key in ("path", "line_start", "line_end")}
        assert passage in example("read_note", **lines)["data"]["content"]


@pytest.mark.parametrize("word", ["quince ", "图书馆很好", '"quince"\\\x01 '])
def test_the_text_stays_within_any_budget_and_says_when_there_was_more(box, word):
    topic = word.strip()
    box.write(
        {f"{n}.md": "\n\n".join(" ".join(f"{word}{n}{p}{w}" for w in range(90)) for p in range(4)) for n in range(20)}
    )
    agent = box.agent()
    for budget in (1, 20, 60, 333, 2000, 10**9):
        envelope = agent.call("context_for_query", query=topic, budget_tokens=budget)
        data = envelope["data"]
        assert len(data["text"].encode()) <= 4 * budget
        assert size_of(envelope) <= REPLY_BYTES
        assert data["truncated"]
        assert bool(data["sources"]) == (budget > 1), budget
        assert ("warnings" in envelope) == (budget in (1, 10**9))


def test_a_long_note_gives_each_passage_that_bears_on_it_and_a_copy_gives_none(box):
    text = f"Prune the quince in winter.\n\n{FILLER}\n\n{FILLER}\n\n{FILLER}\n\nNever prune a quince in frost.\n"
    box.write({"Trees.md": text, "Trees copy.md": text, "Other.md": FILLER})
    data = box.agent().data("context_for_query", query="prune quince")
    assert [data["text"].count(words) for words in ("in winter", "in frost")] == [1, 1]
    assert (len(data["sources"]), data["truncated"]) == (2, False)


def test_an_answer_in_the_properties_is_given_beside_the_prose(box):
    box.write({"Ada.md": "---\nbirthday: 10 December\n---\nAda counts.\n"})
    box.write({"Bo.md": f"---\nbirthday: 3 May\n---\n{FILLER}\n\n{FILLER}\n\nBo sings.\n"})
    agent = box.agent()
    assert passages(agent.data("context_for_query", query="Ada's birthday"))[0].endswith("December\n---\nAda counts.")
    assert "3 May" in passages(agent.data("context_for_query", query="Bo's birthday"))[1]


def test_filters_hold_and_nothing_found_is_said(box):
    box.write({"A/x.md": "quince jam\n", "B/x.md": "quince paste\n"})
    agent = box.agent()
    assert agent.data("context_for_query", query="quince", exclude="A")["text"] == "[1] B/x.md, lines 1-1\nquince paste"
    nothing = agent.call("context_for_query", query="xylophone")
    assert nothing["data"] == {"text": "", "sources": [], "truncated": False}
    assert nothing["coverage"]["state"] == "no_results"

import pytest

from brain.edits.retag import Retagger
from indexer.notes.parse import parse


def tagged(value):
    return f"---\ntags:{value}\n---\n"


@pytest.mark.parametrize(
    ("value", "tags"),
    [
        ("\n  - machine learning\n  - loom", ["machine learning", "loom"]),
        (' ["Machine Learning"]', ["machine learning"]),
        (" machine loom, wool", ["machine", "loom", "wool"]),
        (' ["#machine #loom", "a, b"]', ["machine", "loom", "a", "b"]),
    ],
)
def test_a_space_parts_tags_in_a_text_but_not_in_an_item_of_a_list(value, tags):
    assert parse("a.md", tagged(value)).tags == tags


@pytest.mark.parametrize(
    ("tag", "value", "right"),
    [
        ("machine", " [machine learning, 'machine'] # kept", " [machine learning, 'tool'] # kept"),
        ("machine", " [sewing machine, machine/old]", " [sewing machine, tool/old]"),
        ("machine", " loom machine", " loom tool"),
        ("machine learning", "\n  - machine\n  - Machine Learning", "\n  - machine\n  - tool"),
    ],
)
def test_a_tag_of_two_words_is_renamed_whole_or_not_at_all(tag, value, right):
    assert Retagger(tag, "tool").rewrite("a.md", tagged(value)) == tagged(right)

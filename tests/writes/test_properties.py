import json

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from brain.base.errors import BrainError
from brain.edits.properties import with_properties
from indexer.notes.frontmatter import read_frontmatter


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("block", "values", "unset", "right"),
    [
        ("a:   'x'  # why\nb: \"y\"\n", {"a": "it's"}, [], "a:   'it''s'  # why\nb: \"y\"\n"),
        ("é😀: 1\nb: no\n", {"b": "yes"}, [], 'é😀: 1\nb: "yes"\n'),
        ("Status: draft\n", {"status": "done"}, [], "Status: done\n"),
        ("a: 'x'\nb: 1\n", {"a": "x", "b": True}, [], "a: 'x'\nb: true\n"),
        ("a: # fill in\nb:\n", {"a": 1, "b": "2024-05-01"}, [], "a: 1 # fill in\nb: 2024-05-01\n"),
        ("a: 1\n", {"a": None}, [], "a:\n"),
        ("tags: [a, 'b']  # kept\n", {"tags": ["b", "c,d"]}, [], "tags: ['b', \"c,d\"]  # kept\n"),
        ("t:\n- a # one\n- b\n# next\nz: 1\n", {"t": ["a", "c"]}, [], "t:\n- a # one\n- c\n# next\nz: 1\n"),
        ("t:\n    - a\n", {"t": ["a", "[[B]]"]}, [], 't:\n    - a\n    - "[[B]]"\n'),
        ("t: # c\n  - a\n  - b\nz: 1\n", {"t": []}, [], "t: [] # c\nz: 1\n"),
        ("a: |\n  x\n  y\n\nb: 1\n", {"a": "p\nq"}, [], 'a: "p\\nq"\n\nb: 1\n'),
        ("a:\n  b: 1\n  c: 2\n# on z\nz: 1\n", {}, ["a", "absent"], "# on z\nz: 1\n"),
        ("a: 1\nb: 2\na: 3\n", {}, ["A"], "b: 2\n"),
        ("a: 1\n", {"new": ["x", 2], "m": {"k": "v"}}, [], "a: 1\nnew:\n  - x\n  - 2\nm: {k: v}\n"),
        ("m:\n  a: 1 # c\n  b: 2\nz: 1\n", {"M.a": 3, "m.d": 4}, ["m.b"], "m:\n  a: 3 # c\n  d: 4\nz: 1\n"),
        (
            "m:\n  n:\n    a: 1\n",
            {"m.n.b": 2, "m.c": 3, "x.y": 4},
            [],
            "m:\n  n:\n    a: 1\n    b: 2\n  c: 3\nx.y: 4\n",
        ),
        ("m: {a: 1}\nm.b: 2\n", {"m.a": 5, "m.b": 6}, ["m.gone.x"], "m: {a: 5}\nm.b: 6\n"),
        ("# only a comment\n", {"a": "1.10"}, [], '# only a comment\na: "1.10"\n'),
        ('{"a": 1, "b": [2]}\n', {"a": "x", "c": ["y"]}, ["b"], '{"a": "x", "c": ["y"]}\n'),
        ('{\n\t"a":1,\n\t"b":2\n}\n', {"b": None, "c": {"d": 1}}, ["a"], '{\n\t"b":null,\n\t"c": {"d": 1}\n}\n'),
        ("{a: 1, b}\n", {"b": "x, y", "c": "z"}, [], '{a: 1, b: "x, y", c: z}\n'),
        ("{}\n", {"a": 1}, [], '{"a": 1}\n'),
        ('{"a": 1,}\n', {}, ["a"], "{}\n"),
        (
            "a:\u00a0x\nt:\n\u00a0 -\u00a0p\nb: 1\n",
            {"a": "y", "t": ["p", "q"]},
            ["b"],
            "a:\u00a0y\nt:\n\u00a0 -\u00a0p\n\u00a0 - q\n",
        ),
        ("t:\n\t- a\n  - b\nz: 1\n", {"z": 2}, [], "t:\n\t- a\n  - b\nz: 2\n"),
        ("a: &x 1\nb: *x # same\nc: 1\n", {"c": 2}, [], "a: &x 1\nb: *x # same\nc: 2\n"),
        ("a: &x 1\nb: *x # same\n", {"a": 2}, [], "a: 2\nb: 1 # same\n"),
        ("a: &x\n  - 1\nb: 1\n", {"a": [1, 2]}, [], "a: [1, 2]\nb: 1\n"),
        ("a: &x {k: 1, l: 2}\n<<: *x\n", {}, ["k"], "a: &x {k: 1, l: 2}\nl: 2\n"),
        ("? a\n: 1\nTrue: 1\n", {"a": 2, "true": 2, "b": 3}, [], "? a\n: 2\nTrue: 2\nb: 3\n"),
        ("created: {{date}}\n", {"created": "now"}, [], "created: now\n"),
        ("null\n", {"a": 1}, [], "a: 1\n"),
    ],
)
def test_only_the_named_properties_change(block, values, unset, right, ending):
    def note(yaml_block):
        return f"---\n{yaml_block}---\nBody\n".replace("\n", ending)

    assert with_properties(note(block), values, unset) == note(right)


def test_a_list_indented_with_tabs_stays_so():
    assert with_properties("---\nt:\n\t- a\n---\n", {"t": ["a", "b"]}) == "---\nt:\n\t- a\n\t- b\n---\n"


def test_a_block_comes_with_the_first_property_and_goes_with_the_last():
    added = with_properties("Body\r\n", {"a": 1})
    assert added == "---\r\na: 1\r\n---\r\nBody\r\n"
    assert with_properties(added, {}, ["a"]) == "Body\r\n"


def test_broken_yaml_is_refused_rather_than_rewritten():
    with pytest.raises(BrainError, match="edit_note"):
        with_properties("---\na: [unclosed\n---\n", {"a": 2})


SCALARS = st.text() | st.text("a-:#'\" [{,.0e") | st.booleans() | st.none() | st.integers(-(10**9), 10**9)
VALUES = st.recursive(SCALARS, lambda inner: st.lists(inner) | st.dictionaries(st.text("ab: "), inner), max_leaves=4)


@settings(derandomize=True, database=None, deadline=None, max_examples=80)
@given(st.lists(st.dictionaries(st.sampled_from(["a", "b", "c", "d e", "f: g"]), VALUES, max_size=3), max_size=3))
def test_any_values_read_back_here_and_in_another_yaml_reader(updates):
    text, right = "---\n# head\na: 'x'\nb:\n  - y\nc: [z]\nkeep:  \"k\" # c\n---\nBody", {"a": "x", "b": ["y"]}
    right |= {"c": ["z"], "keep": "k"}
    for values in updates:
        text, right = with_properties(text, values), right | values
    front = read_frontmatter(text)
    assert json.dumps(front.properties) == json.dumps(right)
    assert yaml.safe_load(text[slice(*front.span)]) == right
    assert text.startswith("---\n# head\n") and 'keep:  "k" # c\n' in text and text.endswith("---\nBody")

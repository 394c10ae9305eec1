import json
from contextlib import suppress
from datetime import datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from indexer import Index
from indexer.queries.bases.definition import Base
from indexer.queries.bases.evaluate import FUNCTION_NAMES, METHOD_NAMES
from indexer.queries.bases.syntax import BaseError
from indexer.queries.bases.table import Table
from indexer.queries.bases.vault import Vault

VAULT = {
    "Books/Tides.md": '---\nrating: 7\nprice: 4.50\nread: 2025-03-01\nby: ["[[Ann]]"]\n'
    "tags: [sea/cold]\nshelf: A\n---\n[[Moss]]",
    "Books/Moss.md": '---\nrating: 10\nby: "[[People/Ann|her]]"\nshelf: B\n---\n![[cover.png]]',
    "Books/Salt.md": "---\nrating: 5\nshelf: A\n---\n",
    "Books/Next.md": "rating:: 9\n",
    "People/Ann.md": "---\nborn: 1980-06-15\n---\n![[Books.base#By]]\n\n"
    "> ```base\n> filters: file.hasLink(this)\n> ```\n",
    "cover.png": b"png",
    "Books.base": """
filters:
  and: [file.inFolder("Books"), {not: ['file.name == "Salt" && false', file.hasTag("gone")]}]
formulas: {half: rating / 2, broken: nonsense(}
properties: {formula.half: {displayName: Half}}
summaries: {rounded: values.mean().round(1)}
views:
  - {name: Best, filters: rating >= 6, order: [file.name, formula.half], sort: [{property: rating, direction: DESC}]}
  - {name: Few, limit: 2, sort: [{property: note.rating, direction: ASC}]}
  - name: Shelves
    groupBy: {property: shelf, direction: DESC}
    sort: [{property: rating}]
    summaries: {rating: rounded, shelf: Unique, note.read: Latest}
  - {name: Some shelves, groupBy: {property: shelf}, groupOrder: [null, A]}
  - {name: By, filters: list(by).contains(this)}
  - {name: Broken, order: [formula.broken]}
  - {name: Odd, filters: shelf.round() > 1 || rating == 10}
""",
}


def names(data):
    return " ".join(row["title"] for row in data["notes"])


def test_a_view_filters_sorts_groups_limits_and_sums_up(box):
    box.write(VAULT)
    agent = box.agent()

    best = agent.data("list_notes", base="Books.base")
    assert [row["properties"] for row in best["notes"]] == [
        {"file.name": "Moss", "formula.half": 5},
        {"file.name": "Tides", "formula.half": 3.5},
    ]
    assert best["labels"] == {"formula.half": "Half"}
    assert names(agent.data("list_notes", base="[[Books.base#few]]")) == "Salt Tides"
    shelves = agent.data("list_notes", base="Books.base", view="Shelves")
    assert (names(shelves), [row["group"] for row in shelves["notes"]]) == (
        "Moss Salt Tides Next",
        ["B", "A", "A", None],
    )
    assert shelves["summaries"] == {"rating": 7.3, "shelf": 2, "read": "2025-03-01"}
    assert shelves["summary_names"] == {"rating": "rounded", "shelf": "Unique", "read": "Latest"}
    assert names(agent.data("list_notes", base="Books.base", view="Some shelves")) == "Next Salt Tides"
    assert names(agent.data("list_notes", base="Books.base", tags="sea")) == "Tides"
    assert agent.data("preview_file", path="Books.base")["text"] == VAULT["Books.base"]
    assert "Books.base" not in agent.found("books filters")


@pytest.mark.parametrize("codec", ["utf-8-sig", "utf-16"])
def test_a_base_as_windows_saves_it_gives_the_same_rows(box, codec):
    box.write(VAULT | {"Books.base": VAULT["Books.base"].replace("\n", "\r\n").encode(codec)})
    assert names(box.agent().data("list_notes", base="Books.base")) == "Moss Tides"


def test_in_a_note_this_is_that_note(box):
    box.write(VAULT | {"People/Bo.md": "![[Books.base#By]]"})
    agent = box.agent()

    assert names(agent.data("list_notes", base="Ann")) == "Moss Tides"
    assert agent.data("list_notes", base="Ann", view="block 1#table")["total"] == 2
    assert agent.call("list_notes", base="Bo")["coverage"]["state"] == "no_results"
    assert "Books.base#Few" in agent.refused("not_found", "list_notes", base="Bo", view="x")["details"]["candidates"]
    agent.refused("invalid_request", "list_notes", base="Salt")


def test_what_cannot_be_evaluated_is_named(box):
    box.write(VAULT)
    agent = box.agent()

    details = agent.refused("invalid_request", "list_notes", base="Books.base", view="Broken")["details"]
    assert details["expression"] == "nonsense("
    odd = agent.call("list_notes", base="Books.base", view="Odd")
    assert odd["warnings"] and [(each["reason"], each["files"]) for each in odd["data"]["failures"]] == [
        ("a string has no round()", 3)
    ]


@pytest.fixture(scope="module")
def value(tmp_path_factory):
    """Of a formula for Tides, in a base that Ann embeds."""
    folder = tmp_path_factory.mktemp("bases")
    for path, text in VAULT.items():
        (file := folder / "vault" / path).parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(text if isinstance(text, bytes) else text.encode())
    with Index(folder / "vault", folder / "index", "none") as index:
        index.sync()

        def work_out(formula, **others):
            view = Base(
                json.dumps(
                    {"formulas": {"f": formula, **others}, "views": [{"order": ["formula.f"]}]}, ensure_ascii=False
                )
            ).view(0)
            with index.view() as files:
                vault, this, row = (
                    Vault(files, view.names, None, {"People/Ann.md": 1_700_000_000 * 10**9}.get),
                    files.get("People/Ann.md"),
                    files.get("Books/Tides.md"),
                )
            return Table(view, vault, this, datetime(2026, 3, 5, 12)).cells(row)["formula.f"]

        yield work_out


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("1 + 2 * 3 - 8 / 4 % 3 - -1", 6),
        ('if(price, price.toFixed(2) + " dollars")', "4.50 dollars"),
        (
            "[if(gone, 1), gone + 1, gone > 1, gone.isEmpty(), !gone.contains(1), 1 / 0]",
            [None, None, False, True, True, None],
        ),
        ('note["Rating"] == 7 && note.rating != "8" && note["she" + "lf"] == "A"', True),
        ('date("2024-12-01") + "1M" + "4h" + "3m"', "2025-01-01T04:03:00"),
        ('[date("2025-01-31") + "1 month", today() - duration("1d") * 2]', ["2025-02-28", "2026-03-03"]),
        (
            '[read > now() - "2y", read == "2025-03-01", read.year, read.format("Do MMM")]',
            [True, True, 2025, "1st Mar"],
        ),
        ("[(now() - this.born).years.floor(), (today() - read).days, read.relative()]", [45, 369, "1 year ago"]),
        ('[date("2025-02-14") - date("2025-01-01"), duration("-90m")]', ["44 days", "-1 hour 30 minutes"]),
        ('[1, "2", "x", true].sum()', 3),
        ('duration("2M")', "2 months"),
        ("[.5 + 1, this.file.ctime.year]", [1.5, 2023]),
        (r"""["ab".replace(/(?<x>a)/, "$<x>$12$'"), "b".replace(/b/, "$<x>$1")]""", ["aa2bb", "$<x>$1"]),
        (
            r'["a\u00a0b".split(/\s/), "a\u00a0b".replace(/[\s,]/, "-"), /^\S+$/.matches("a\u2003")]',
            [["a", "b"], "a-b", False],
        ),
        ("[(2.5).round(), 2.3333.round(2), (-5).abs(), 2.1.ceil(), max(1, 3), number('3.4')]", [3, 2.33, 5, 3, 3, 3.4]),
        (
            '["a:b:c".replace(/:/, "-"), "a:b".replace(/(\\w):(\\w)/g, "$2$1"), "a:b:c".replace(":", "")]',
            ["a-b:c", "ba", "abc"],
        ),
        (
            '["a,b,c".split(/,/, 2), "hello world".title().slice(1, 7), /^A/i.matches("abc")]',
            [["a", "b"], "ello W", True],
        ),
        ("[1, 2, 3, 4].filter(value > 2).map(value + index).reduce(acc + value, 0)", 8),
        ('[[3, [1, 3]].flat().unique().sort().join("-"), {"a": 1}.keys(), 1.isType("number")]', ["1-3", ["a"], True]),
        (
            "[file.name, file.ext, file.folder, file.path, this.file.name]",
            ["Tides", "md", "Books", "Books/Tides.md", "Ann"],
        ),
        (
            '[file.hasTag("x", "#Sea"), tags.contains("sea"), file.tags, file.hasProperty("by")]',
            [True, True, ["#sea/cold"], True],
        ),
        (
            '[by.contains(this), by[0] == link("people/ann"), by[0].asFile().properties.born]',
            [True, True, "1980-06-15"],
        ),
        (
            '[file.hasLink("Moss"), this.file.hasLink(file), this.file.backlinks]',
            [True, False, ["[[Moss]]", "[[Tides]]"]],
        ),
        (
            '[file("Moss").embeds[0].containsAny("png"), link("Moss").linksTo(this), file.asLink("x")]',
            [True, True, "[[Tides|x]]"],
        ),
    ],
)
def test_formulas_give_what_the_manual_says(value, formula, expected):
    assert value(formula) == expected


@pytest.mark.parametrize(
    ("formula", "said"),
    [
        ("__import__('os')", "unknown function"),
        ("formula.g", "circle"),
        ("formula.gone", "does not exist"),
        ("/(?=a)/.matches('a')", "regular expression"),
        ("!" * 100 + "1", "deeper"),
        ("1+" * 3000 + "1", "longer"),
        ("'ab'.repeat(1e9)", "characters"),
        ("'a'.repeat(60).split('').reduce(acc + acc, 'x')", "characters"),
        ("'a'.repeat(60).split('').reduce([acc, acc], 1)", "too much work"),
        ("'a'.repeat(299000).replace(/a/g, '')", "too often"),
        ("'a,'.repeat(99000).split(/,/)", "too often"),
    ],
    ids=lambda text: text[:20],
)
def test_limits_on_depth_and_work_hold(value, formula, said):
    with pytest.raises(BaseError, match=said):
        value(formula, g="formula.f")


def test_a_long_text_is_read_as_a_number_or_a_duration_in_one_pass(value):
    assert value("'1'.repeat(299000) + 'x' == 1") is False
    assert value("duration('1d' + ' '.repeat(299000)).days") == 1


@pytest.mark.parametrize(
    "use", ["sort: [{property: formula.f}]", "groupBy: {property: formula.f}", "summaries: {formula.f: Filled}"]
)
def test_the_values_that_a_view_keeps_of_all_its_rows_are_limited(box, use):
    texts = ", ".join(['"a".repeat(299000)'] * 10)
    box.write({f"{number}.md": "x" for number in range(20)})
    box.write({"b.base": f"formulas:\n  f: '[{texts}]'\nviews:\n  - name: All\n    {use}\n"})

    assert "too long" in box.agent().refused("invalid_request", "list_notes", base="b.base")["message"]


ATOMS = "rating by read tags gone file this note value 0 2.5 1e400 'a' '1d' /a/g [] {} null true now()".split()  # noqa: SIM905
EXPRESSIONS = st.recursive(
    st.sampled_from(ATOMS),
    lambda inner: st.one_of(
        st.builds("({} {} {})".format, inner, st.sampled_from(["+", "-", "*", "/", "%", "<", "==", "&&"]), inner),
        st.builds("{}({})".format, st.sampled_from(sorted(FUNCTION_NAMES)), st.lists(inner, max_size=2).map(",".join)),
        st.builds(
            "{}.{}({})".format, inner, st.sampled_from(sorted(METHOD_NAMES)), st.lists(inner, max_size=2).map(",".join)
        ),
        st.builds("{}.{}".format, inner, st.sampled_from(["length", "days", "links", "properties", "ctime"])),
        st.builds("{}[{}]".format, inner, inner),
        st.builds("[{}, {}]".format, inner, inner),
    ),
    max_leaves=6,
)


@settings(max_examples=400, derandomize=True, deadline=None, database=None)
@given(formula=EXPRESSIONS | st.text("a1.()[]{}/\\'\"!&|,: é", max_size=12))
def test_any_formula_gives_json_or_a_clear_error(value, formula):
    with suppress(BaseError):
        assert json.dumps(value(formula), allow_nan=False)


def test_a_formula_that_yaml_reads_as_zero_or_false_keeps_that_value(value):
    assert value("[formula.none, formula.no, formula.empty]", none=0, no=False, empty=None) == [0, False, None]


def test_a_base_matches_a_tag_as_the_filter_does(box):
    base = """filters: 'file.hasTag("KIRMIZI") && file.tags.contains("KIRMIZI") && !file.hasTag("")'"""
    box.write({"Red.md": "#kırmızı/koyu", "Blue.md": "#mavi", "All.base": base + "\nviews: [{}]\n"})
    for asked in ({"tags": "KIRMIZI"}, {"base": "All.base"}):
        assert [row["path"] for row in box.agent().data("list_notes", **asked)["notes"]] == ["Red.md"]


def test_a_quoted_number_stays_text(box):
    view = {"views": [{"order": ["version", "price"]}]}
    box.write({"a.md": '---\nversion: "1.10"\nprice: 1.10\n---\n', "All.base": view})

    rows = box.agent().data("list_notes", base="All.base")["notes"]

    assert next(row["properties"] for row in rows if row["path"] == "a.md") == {"version": "1.10", "price": 1.1}

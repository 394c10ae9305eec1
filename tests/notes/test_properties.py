import codecs
import json
from datetime import UTC, date, datetime

import pytest

from indexer.base import limits
from indexer.notes.decode import decode
from indexer.notes.frontmatter import read_frontmatter
from indexer.notes.lines import Lines
from indexer.notes.parse import parse

NOTE = "---\ntitle: Café\naliases: [One, Two]\ntags:\n\t- a\ndate: 2026-03-04\n---\n# Head\n\n- [ ] “Pay” [[Rent]] #b\n"


def with_yaml(source, path="Note.md"):
    return parse(path, f"---\n{source}\n---\nThe body, with a [[Link]].\n")


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("bom", "codec"),
    [
        (b"", "utf-8"),
        (codecs.BOM_UTF8, "utf-8"),
        (codecs.BOM_UTF16_LE, "utf-16-le"),
        (codecs.BOM_UTF16_BE, "utf-16-be"),
        (b"", "cp1252"),
    ],
)
def test_a_note_reads_the_same_however_it_was_saved_and_encodes_back(bom, codec, newline):
    data = bom + NOTE.replace("\n", newline).encode(codec)

    text, encoding = decode(data)
    note = parse("Note.md", text)

    assert (note.title, note.aliases, note.tags, note.date) == ("Café", ["One", "Two"], ["a", "b"], date(2026, 3, 4))
    assert [(Lines(text).at(task.start), task.text) for task in note.tasks] == [(10, "“Pay” [[Rent]] #b")]
    assert ([h.text for h in note.headings], [link.target for link in note.links]) == (["Head"], ["Rent"])
    assert encoding.encode(text) == data


@pytest.mark.parametrize("data", ["ab".encode("utf-16") + b"c", "aé".encode("utf-16") + "é.".encode()])
def test_a_damaged_file_is_read_but_marked_so_that_it_is_never_written_back(data):
    text, encoding = decode(data)

    assert text.startswith("a") and encoding.lossy


@pytest.mark.parametrize(
    ("data", "codec", "is_unicode"),
    [
        ("é".encode(), "utf-8", True),
        (codecs.BOM_UTF16_BE + b"\x00a", "utf-16be", True),
        ("Zürich".encode() + b"\x92", "utf-8", True),
        ("Zürich".encode("cp1252"), "windows-1252", False),
        (b'<?xml version="1.0" encoding="koi8-r"?> caf\xe9 \x81', "latin-1", False),
    ],
)
def test_the_encoding_that_a_note_was_read_as_is_named(data, codec, is_unicode):
    encoding = decode(data)[1]

    assert (encoding.codec, encoding.is_unicode, encoding.lossy) == (codec, is_unicode, False)


@pytest.mark.parametrize("data", [b"", codecs.BOM_UTF8])
def test_an_empty_file_is_utf8_and_no_cause_for_a_warning(data, caplog):
    text, encoding = decode(data)

    assert (text, encoding.encode("é"), caplog.records) == ("", data + "é".encode(), [])


@pytest.mark.parametrize(
    ("written", "value"),
    [
        ("2026-03-04", "2026-03-04"),
        ("2026-13-45", "2026-13-45"),
        ("no", "no"),
        ("12:30", "12:30"),
        ("1.10", "1.10"),
        ("007", "007"),
        (".nan", ".nan"),
        ("9" * 5000, "9" * 5000),
        ("-5", -5),
        ("2.5", 2.5),
        ("TRUE", True),
        ("'true'", "true"),
        ("", None),
        ("!!python/object/apply:os.getcwd []", []),
        ("{1: b}", {"1": "b"}),
        ("|\n  a\n  ---\n  b", "a\n---\nb\n"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_values_become_plain_json_as_they_were_written(written, value):
    properties = with_yaml(f"a: {written}").frontmatter.properties

    assert json.dumps(properties, allow_nan=False) == json.dumps({"a": value})


def test_anchors_and_merges_are_followed_and_own_keys_win():
    properties = with_yaml("base: &b {x: 1, y: 1}\nown: {y: 2, <<: *b}").frontmatter.properties

    assert properties["own"] == {"x": 1, "y": 2}


ALIAS_BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}, *a{n - 1}]\n" for n in range(1, 25))
ALIAS_TOWER = "a0: &a0 [x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}]\n" for n in range(1, 40))


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("a: 1\ntitle: Bread: a history", "near line 3"),
        ("a: [unclosed", "YAML is broken"),
        ("a: \x07", "YAML is broken"),
        ("a: *bold*", "quote"),
        ("a: &loop [*loop]", "names no anchor"),
        (ALIAS_BOMB, f"{limits.YAML_VALUES:,} values"),
        (ALIAS_TOWER, "nest deeper"),
        ("a: " + "[" * 900, "nest deeper"),
        ("a: " + "x" * limits.FRONTMATTER_CHARS, "longer than"),
    ],
    ids=lambda value: ascii(value[:20]),
)
def test_bad_yaml_costs_a_note_its_properties_and_nothing_else(source, cause):
    note = with_yaml(source)

    assert cause in note.problem
    assert note.frontmatter.properties == {}
    assert "The body" in note.prose
    assert [link.target for link in note.links] == ["Link"]


def test_nesting_is_allowed_up_to_the_limit():
    def nested(levels):
        return with_yaml("a: " + "[" * (levels - 1) + "]" * (levels - 1)).problem

    assert not nested(limits.YAML_DEPTH)
    assert nested(limits.YAML_DEPTH + 1)


@pytest.mark.parametrize(
    "text", ["---\nJust prose.\n---\n", "---\na: never closed\n", "\n---\na: 1\n---\n", "----\na: 1\n---"]
)
def test_rules_are_not_frontmatter(text):
    assert read_frontmatter(text).body_start == 0


@pytest.mark.parametrize("text", ["---\n---\n", "--- \na: 1\n...\n", "---\na: 1\n---"])
def test_frontmatter_may_be_empty_or_end_the_file(text):
    assert read_frontmatter(text).body_start == len(text)


@pytest.mark.parametrize(
    "written",
    [
        *("2026-03-04", "2026/3/4", "2026-03-04 23:59", "2026-03-04T00:10:00", "20260304", "202603041230"),
        *("4.3.2026", "4 March 2026", "04-Mar-2026", "Wednesday, March 4th, 2026", '"[[2026-03-04]]"'),
    ],
)
def test_a_date_is_read_as_people_write_it(written):
    assert with_yaml(f"created: {written}").date == date(2026, 3, 4)


@pytest.mark.parametrize(
    "written", ["2026-03-04T23:30:00Z", "2026-03-05T08:30:00+09:00", "1772667000", "1772667000000"]
)
def test_a_moment_gives_its_local_date(written):
    assert with_yaml(f"date: {written}").date == datetime(2026, 3, 4, 23, 30, tzinfo=UTC).astimezone().date()


@pytest.mark.parametrize("written", ["0001-01-01T00:00:00Z", "0001-01-01", "2026-02-30", '"{{date}}"', "[]"])
def test_a_date_that_is_none_gives_way_to_the_file_name(written):
    assert with_yaml(f"date: {written}", "2020-01-01/2025_06_07 Walk.md").date == date(2025, 6, 7)


def test_day_and_month_are_never_guessed():
    doubtful = with_yaml("date: 03/04/2026")

    assert doubtful.date is None
    assert "YYYY-MM-DD" in doubtful.problem
    assert with_yaml("date: 13/04/2026").date == with_yaml("date: 04/13/2026").date == date(2026, 4, 13)


@pytest.mark.parametrize("name", ["Top 10 films 2023 - March 5, 2024", "Invoice 4711-20-33 2024-03-05"])
def test_what_only_looks_like_a_date_does_not_hide_the_real_one(name):
    assert with_yaml("a: 1", f"{name}.md").date == date(2024, 3, 5)


def test_inline_fields_past_the_limit_are_a_problem():
    assert not parse("a.md", "w:: 1\n" * 2000).problem
    assert "fields were skipped" in parse("a.md", "w:: 1\n" * 2000 + "status:: done").problem

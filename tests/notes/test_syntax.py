from datetime import date

import pytest

from indexer.links.resolver import Resolver
from indexer.notes.anchors import parts_named
from indexer.notes.parse import HIDDEN, parse


def note(text, path="Note.md"):
    return parse(path, text)


def visible(text, path="Note.md"):
    return " ".join(note(text, path).prose.replace(HIDDEN, " ").split())


@pytest.mark.parametrize(
    ("text", "target", "written", "label"),
    [
        ("[[Bread]]", "Bread", "Bread", ""),
        ("[[ Kitchen/Bread #Method | the loaf ]]", "Kitchen/Bread", "Kitchen/Bread", "the loaf"),
        ("[[Bread#^block]]", "Bread", "Bread", ""),
        ("| a |\n|---|\n| [[Bread\\|loaf]] |", "Bread", "Bread", "loaf"),
        ("[[Bread|the `bake` step]]", "Bread", "Bread", "the `bake` step"),
        ("[[Plan [draft] v2]]", "Plan [draft] v2", "Plan [draft] v2", ""),
        ("東京 🍞 [[Café]]", "Café", "Café", ""),
        ("costs $5, [[Bread]] costs $6", "Bread", "Bread", ""),
        ("é [loaf](My%20Caf%C3%A9.md#top)", "My Café.md", "My%20Caf%C3%A9.md", "loaf"),
        ('[loaf](<My bread.md> "a ](title")', "My bread.md", "My bread.md", "loaf"),
        ("[loaf](a(b(c)).md)", "a(b(c)).md", "a(b(c)).md", "loaf"),
        ("[loaf](a\\_b&amp;c.md)", "a_b&c.md", "a\\_b&amp;c.md", "loaf"),
        ('[loaf]: ../Bread.md "Title"', "../Bread.md", "../Bread.md", "loaf"),
        ("---\na: 1\n---\n[loaf]: Bread.md", "Bread.md", "Bread.md", "loaf"),
        ('---\nup: "[[Bread]]"\n---\n', "Bread", "Bread", ""),
        ("---\nup: [[Bread]]\n---\n", "Bread", "Bread", ""),
        ("---\na:\n  b:\n    - '[[Baker''s dozen]]'\n---\n", "Baker's dozen", "Baker''s dozen", ""),
        ('---\nsee: "[loaf](Bread.md)"\n---\n', "Bread.md", "Bread.md", "loaf"),
    ],
)
def test_a_link_gives_its_target_and_the_characters_that_spell_it(text, target, written, label):
    [link] = note(text).links

    assert (link.target, text[slice(*link.target_span)], link.label) == (target, written, label)


@pytest.mark.parametrize(
    "text",
    [
        "`[[Bread]]` and ``a ` [b](c.md)``",
        "```\n[[Bread]]\n```",
        "> ~~~\n> [[Bread]]\n> ~~~",
        "- item\n  ```\n  [[Bread]]\n  ```",
        "text\n\n    [[Bread]]",
        "$$\n[[1, 2]]\n$$",
        "\\[[Bread]]",
        "[[#Own heading]] [top](#top) [[]]",
        "[a](https://example.com/a.md) [b](mailto:a@example.com) [c](//example.com)",
        "[a](((60a78e9e-59dc-40ab-9a01-5317dc09365f)))",
        "[^1]: footnote.md",
        "---\na: 1\n# [[Bread]]\n---\n",
    ],
)
def test_code_and_outside_addresses_are_not_links(text):
    assert note(text).links == []


def test_embeds_are_told_from_links():
    links = note("![[a.png|300]] [[b]] [![alt](c.png)](d.md)").links

    assert [(link.target, link.embed) for link in links] == [
        ("a.png", True),
        ("b", False),
        ("c.png", True),
        ("d.md", False),
    ]


FILES = [
    "Top.md",
    "Plan.md",
    "A/Plan.md",
    "A/B/Log.md",
    "C/Log.md",
    "A/case.md",
    "A/Case.md",
    "Cafe\u0301.md",
    "A/v1.2.md",
]


@pytest.mark.parametrize(
    ("target", "source", "style", "expected"),
    [
        ("top", "A/x.md", "wiki", "Top.md"),
        ("Plan", "A/x.md", "wiki", "Plan.md"),
        ("Plan.md", "A/x.md", "markdown", "A/Plan.md"),
        ("Log", "A/B/x.md", "wiki", "A/B/Log.md"),
        ("Log", "x.md", "wiki", "C/Log.md"),
        ("B/Log", "x.md", "wiki", "A/B/Log.md"),
        ("../C/Log.md", "A/x.md", "markdown", "C/Log.md"),
        ("/A/Plan", "C/x.md", "markdown", "A/Plan.md"),
        ("case", "x.md", "wiki", "A/case.md"),
        ("Case", "x.md", "wiki", "A/Case.md"),
        ("CAFÉ", "x.md", "wiki", "Cafe\u0301.md"),
        ("v1.2", "x.md", "wiki", "A/v1.2.md"),
        ("./Top.md", "A/x.md", "markdown", None),
        ("../../Top.md", "A/x.md", "markdown", None),
        ("D/Log", "x.md", "wiki", None),
    ],
)
def test_links_resolve_alike_in_any_order_of_indexing(target, source, style, expected):
    assert Resolver(FILES).resolve(target, source, style) == expected
    assert Resolver(reversed(FILES)).resolve(target, source, style) == expected


def test_a_link_moves_to_the_next_best_note_when_its_own_goes():
    resolver = Resolver(FILES)
    resolver.remove("Plan.md")
    assert resolver.resolve("Plan", "x.md") == "A/Plan.md"


@pytest.mark.parametrize(
    ("text", "tags"),
    [
        ("#One, #a/b-c_d. #one", ["one", "a/b-c_d"]),
        ("#café #日本語、#y1984 #3d #🌲 #हिन्दी", ["café", "3d", "🌲", "हिन्दी", "日本語"]),
        ("#1984 C# a#b https://example.com/#top &#35; \\#escaped\n\n# Heading", []),
        ("`#fff`\n```css\ncolor: #ff0000\n```", []),
        ('[[Note #part]] [a](<b #c>) <span style="color: #fff">', []),
        ("---\ntitle: a #comment\n---\n#first", ["first"]),
        ("    code\n#after", ["after"]),
        ("---\ntags: [One, '#two', a/b]\n---\n", ["one", "two", "a/b"]),
        ("---\nTags: one, two three\n---\n", ["one", "two", "three"]),
        ("---\ntag:\n\t- one\n\t-\n\t- 2024\n---\n", ["one"]),
    ],
)
def test_tags_follow_obsidians_grammar(text, tags):
    assert sorted(note(text).tags) == sorted(tags)


@pytest.mark.parametrize("marker", ["-", "*", "+", "1.", "12)", "> -", "- a\n\t-", "- a\n    *", "> [!todo]\n> -"])
@pytest.mark.parametrize("status", " xX-/>?é")
def test_a_task_may_have_any_list_marker_and_any_status(marker, status):
    text = f"{marker} [{status}] Feed it\r\n"
    [task] = note(text).tasks

    assert (task.text, task.status, text[task.start]) == ("Feed it", status, status)


@pytest.mark.parametrize("text", ["```\n- [ ] a\n```", "    - [ ] a", "[ ] a", "- [x](a.md)", "- [ab] c", "- [] a"])
def test_samples_and_look_alikes_are_not_tasks(text):
    assert note(text).tasks == []


@pytest.mark.parametrize(
    ("text", "due"),
    [
        ("📅 2026-03-04", date(2026, 3, 4)),
        ("⏳ 2026-01-01 🗓️2026-03-04 ✅ 2026-05-05", date(2026, 3, 4)),
        ("📅\u00a02026-03-04", date(2026, 3, 4)),
        ("[due:: 2026-03-04]", date(2026, 3, 4)),
        ("(Due:: [[2026-03-04]])", date(2026, 3, 4)),
        ("due:2026-03-04T10:00", date(2026, 3, 4)),
        ("@due(2026-03-04)", date(2026, 3, 4)),
        ("📅 March 4, 2026 ✅ 2026-05-05", date(2026, 3, 4)),
        ("rent due: see the letter 📅 2026-03-04", date(2026, 3, 4)),
        ("📅 tomorrow ⏳ 2026-01-01", None),
        ("due:: soon start:: 2026-01-01", None),
        ("📅 2026-02-30", None),
        ("📅 03/04/2026", None),
        ("overdue: 2026-03-04", None),
    ],
)
def test_a_due_date_is_never_another_of_the_tasks_dates(text, due):
    assert note(f"- [ ] Pay {text}").tasks[0].due == due


def test_headings_are_found_in_both_styles_and_outside_code():
    text = "# One #\n```\n# no\n```\nTwo\n---\n### C#\n#tag line\n===\n"

    assert [(h.level, h.text) for h in note(text).headings] == [(1, "One"), (2, "Two"), (3, "C#"), (1, "#tag line")]


def test_angle_brackets_around_other_scripts_do_not_swallow_the_rest_of_the_note():
    parsed = note("<東京>の話\n\n## 次\n\n- [ ] 行く\n")

    assert ([h.text for h in parsed.headings], [t.text for t in parsed.tasks]) == (["次"], ["行く"])


def test_a_section_holds_its_subsections_and_its_parent_tells_two_apart():
    text = "# A\n## Log\none\n### Deep\ntwo\n# B\n## **Log**\nthree\n"

    def sections(heading):
        return [text[start:end] for start, end in parts_named(note(text), heading)]

    assert sections("## log") == ["## Log\none\n### Deep\ntwo\n", "## **Log**\nthree\n"]
    assert sections("B#Log") == sections("B > Log") == ["## **Log**\nthree\n"]
    assert sections("Missing") == []


@pytest.mark.parametrize(
    ("text", "title"),
    [
        ("---\ntitle: Stated\n---\n# Heading", "Stated"),
        ("---\ntitle:\n---\n\n# The **[[a|best]]** [loaf](b.md)", "The best loaf"),
        ("Text first.\n# Heading", "Note"),
        ("## Section", "Note"),
        ("", "Note"),
    ],
)
def test_the_title_is_the_property_else_an_opening_heading_else_the_name(text, title):
    assert note(text).title == title


def test_prose_keeps_what_a_reader_sees():
    text = "---\na: b\n---\n[[Hidden|shown]] [label](https://example.com) <b class='x'>bold</b> `code`\n"
    text += "![](data:image/png;base64,QUJD)\n\n[ref]: https://example.com\n"

    assert visible(text) == "[[ shown]] [label] bold `code` ![]"


def test_only_the_text_elements_of_a_drawing_are_prose():
    text = "# Excalidraw Data\n## Text Elements\nPump house ^Ab12Cd34\n%%\n## Drawing\n```json\nN4KAkARA\n```\n%%"

    assert visible(text, "Plan.excalidraw.md") == "Pump house"
    assert note(text, "Plan.excalidraw.md").headings == []

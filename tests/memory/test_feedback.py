"""A write's reply tells of repeated lines, dead links and places that are alike, and is otherwise silent."""

import pytest

SHORT = "- Prefers short answers with no emoji."


def write(box, tool="append_note", model="none", **arguments):
    reply = box.agent("write", model=model).call(tool, **arguments)
    assert reply["ok"] and reply["data"]["change_id"], reply
    return reply["data"], " ".join(reply.get("warnings", ()))


@pytest.mark.parametrize(
    "again", [SHORT, "* prefers  short answers with no emoji", "3. Prefers short answers with no emoji"]
)
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_a_line_that_is_there_already_is_named_and_written_all_the_same(box, again, ending):
    box.write({"Likes.md": ending.join(["# Likes", SHORT, "- Drinks tea.", ""])})
    data, warned = write(box, path="Likes.md", content=again)
    assert "repeats line 2" in warned and "emoji" not in warned
    assert data["similar"] == [{"path": "Likes.md", "line": 2, "text": SHORT}]
    assert (box.vault / "Likes.md").read_text().count("emoji") == 2


@pytest.mark.parametrize(
    ("before", "content"),
    [
        ("```\nreturn the value at once\n```\n", "```\nreturn the value at once\n```"),
        ("- +5 points for Ann\n", "- -5 points for Ann"),
        ("a\n\n---\n\nb\n", "---"),
        ("## Monday\n- None\n\n## Tuesday\n", "- None"),
        ("- [x] Water the plants\n", "- [ ] Water the plants"),
        ("| Name of it | Age |\n|---|---|\n| Ann | 3 |\n\nText\n", "| Name of it | Age |\n|---|---|\n| Bo | 4 |"),
    ],
)
def test_what_recurs_by_its_nature_is_no_repetition(box, before, content):
    box.write({"A.md": before})
    assert write(box, path="A.md", content=content)[1] == ""


def test_a_line_that_is_moved_or_corrected_is_not_like_itself(box):
    box.write({"A.md": f"{SHORT}\n- Drinks green tea.\n"})
    data, warned = write(box, "edit_note", path="A.md", old_text="short", new_text="brief")
    assert "similar" not in data and not warned


def test_only_the_new_links_that_lead_nowhere_are_named(box):
    box.write({"A.md": "# Top\n", "B.md": "[[Long gone]]\n", "Private/Secret.md": "x"})
    box.rules({"Private": {"read": False}})
    content = "[[A]] [[A#Top]] [[Long gone]] `[[code]]` <https://example.org>\n[[Nowhere]] [[A#Lost]] [[Secret]]"
    data, warned = write(box, path="B.md", content=content)
    assert data["dead_links"] == [
        {"path": "B.md", "line": 4, "target": each} for each in ("Nowhere", "A#Lost", "Secret")
    ]
    assert data["broken"] == ["B.md"] and "lead nowhere" in warned


def test_a_templates_own_links_and_lines_get_no_feedback(box):
    box.write(
        {"Templates/Day.md": "Yesterday was [[Not yet]].\nWhat went well today?\n", "Old.md": "What went well today?"}
    )
    data, warned = write(box, path="New.md", template="Day", content="Mended the fence.")
    assert not warned and not data.keys() & {"broken", "similar"}


def test_a_property_and_a_page_get_feedback_too(box):
    box.write({"Work/A.md": "x"})
    assert write(box, "update_properties", path="Work/A.md", set={"up": "[[Lost]]"})[0]["dead_links"][0]["line"] == 2
    assert write(box, "create_page", title="B", context="Work", text="See [[Lost]].")[0]["broken"] == ["Work/B.md"]


def test_a_repeated_call_gets_the_same_feedback_unless_its_place_has_been_denied(box):
    box.write({"Private/Likes.md": SHORT})
    arguments = {"path": "A.md", "content": f"{SHORT}\n- [[Lost]]", "idempotency_key": "one"}
    first, _ = write(box, **arguments)
    assert first["similar"] and first["dead_links"] and write(box, **arguments)[0] == first
    box.rules({"Private": {"read": False}})
    box.agent("write").refused("permission_denied", "append_note", **arguments)


def test_a_batch_is_judged_by_its_end(box):
    contents = {"A.md": "See [[B]] and [[C]]. The boiler is serviced in May.", "B.md": "The boiler is serviced in May."}
    steps = [{"tool": "write_note", "arguments": {"path": path, "content": text}} for path, text in contents.items()]
    data, _ = write(box, "apply_changes", steps=steps)
    assert [link["target"] for link in data["dead_links"]] == ["C"] and "similar" not in data


def test_a_new_note_of_nearly_the_same_name_is_pointed_out_but_not_the_next_of_a_series(box):
    box.write({"Preferences.md": "x", "Plan A.md": "x", "2026-01-02.md": "x"})
    assert write(box, "write_note", path="My preference.md", content="y")[0]["similar"][0]["path"] == "Preferences.md"
    for path in ("Plan B.md", "2026-02-01.md"):
        assert "similar" not in write(box, "write_note", path=path, content="y")[0]


def test_without_a_model_a_sentence_in_the_same_words_is_found_unless_it_is_denied(box):
    text = "Intro.\n\nIt rained. The dentist is Dr Okafor on Mill Lane. We ate soup.\n"
    box.write({"Health.md": text, "Private/Health.md": text})
    box.rules({"Private": {"read": False}})
    data, _ = write(box, path="New.md", content="My dentist is not Dr Okafor on Mill Lane")
    assert data["similar"] == [{"path": "Health.md", "line": 3, "text": "The dentist is Dr Okafor on Mill Lane."}]


def test_with_a_model_the_opposite_is_found_and_what_only_shares_a_word_is_not(box):
    box.write(
        {"Preferences.md": "- Prefers long, detailed answers with examples.\n", "Walk.md": "A short walk by the sea."}
    )
    data, _ = write(box, model="mini", path="Style.md", content="Prefers short answers without examples.")
    assert [place["path"] for place in data["similar"]] == ["Preferences.md"]
    assert "similar" not in write(box, model="mini", path="Car.md", content="The sea salt has rusted the car.")[0]

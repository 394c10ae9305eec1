"""The rules and ignore files of the vaults around and within a vault hold in it."""

import shutil

import pytest

from brain.access.folders import change_rule

NOTES = {f"Work/{name}.md": f"The text of {name}.\n" for name in ("HR/Pay", "Drafts/Raw", "Law/Act", "Plan")}
RULES = ".brain/folder-meta.json"


def names(box):
    return {note["path"].rpartition("/")[2] for note in box.agent().data("list_notes")["notes"]}


def told(box, *words):
    return any(all(word in notice for word in words) for notice in box.engine().ask("status")["notices"])


@pytest.fixture(params=["outer rules", "inner rules"])
def ruled(request, box):
    """The vault that has the rules, and how it spells `Work/`. The other one is opened."""
    box.write(NOTES)
    outer, inner = box.vault, box.vault / "Work"
    vault, prefix = (outer, "Work/") if request.param == "outer rules" else (inner, "")
    change_rule(box.places, vault, f"{prefix}hr", {"read": False})
    change_rule(box.places, vault, f"{prefix}Law", {"write": False})
    (vault / ".brainignore").write_text(f"/{prefix}Drafts/\n")
    shutil.rmtree(box.places.data)
    box.vault = inner if vault == outer else outer
    return vault, prefix


def spelled(box, path):
    return path if box.vault.name == "Work" else f"Work/{path}"


def test_they_hold_and_the_opened_vault_cannot_lift_them(box, ruled):
    change_rule(box.places, box.vault, spelled(box, "HR"), {"read": True})
    assert names(box) == {"Act.md", "Plan.md"}
    box.agent("write").refused("permission_denied", "append_note", path=spelled(box, "Law/Act.md"), content="x")
    box.agent("write").data("append_note", path=spelled(box, "Plan.md"), content="x")


def test_a_change_holds_from_the_next_call(box, ruled):
    vault, prefix = ruled
    box.engine()
    change_rule(box.places, vault, f"{prefix}Law", {"read": False})
    assert names(box) == {"Plan.md"}
    change_rule(box.places, vault, f"{prefix}HR", {"read": None})
    assert names(box) == {"Pay.md", "Plan.md"}


def test_they_hold_while_their_files_are_missing(box, ruled):
    box.engine()
    box.close()
    shutil.rmtree(ruled[0] / ".brain")
    (ruled[0] / ".brainignore").unlink()
    assert names(box) == {"Act.md", "Plan.md"}
    assert told(box, "folder-meta.json", "stay in force") and told(box, ".brainignore", "stay in force")


def test_they_follow_a_renamed_folder(box, ruled):
    box.engine()
    (box.vault / spelled(box, "HR")).rename(box.vault / spelled(box, "People"))
    box.sync()
    assert names(box) == {"Act.md", "Plan.md"}


def test_a_malformed_file_denies_what_its_vault_covers(box, ruled):
    (ruled[0] / RULES).write_text("{")
    assert names(box) == set() and told(box, str(ruled[0]), "folder-meta.json")


def test_what_the_outer_vault_has_followed_is_denied_in_the_inner_one(box):
    box.write(NOTES | {"Work/HR/Left.md": "This one stays behind.\n"})
    box.rules({"Work/HR": {"read": False}})
    box.engine()
    box.write({"Work/People/Pay.md": NOTES["Work/HR/Pay.md"], "Work/HR/Pay.md": None})
    box.close()
    box.vault /= "Work"
    assert names(box) == {"Act.md", "Plan.md", "Raw.md"}


@pytest.mark.parametrize("files", [{RULES: {"mcp": {"Work": {"read": False}}}}, {".brainignore": "Work/"}])
def test_the_owner_is_told_when_the_outer_vault_hides_all_of_the_inner_one(box, files):
    box.write(NOTES | files)
    box.vault /= "Work"
    assert names(box) == set() and told(box, "this vault")

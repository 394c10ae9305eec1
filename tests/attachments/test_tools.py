"""Attachments as an agent and the owner meet them."""

import base64
import io
import json
import re
import shutil

import numpy as np
import pytest
from PIL import Image

from brain.base.errors import BrainError
from brain.features.attachments import enrichment
from tests.attachments import makers

pytestmark = pytest.mark.slow

LEASE = makers.pdf("Tenancy agreement", "The deposit is returned within thirty days.")
PHOTO = makers.saved(makers.photo())
MEADOW = "A green meadow under a cloudless sky"


@pytest.fixture
def agent(box):
    box.write({"Home/Lease.pdf": LEASE, "Home/Photo.png": PHOTO, "Home/Flat.md": "![[Photo.png]] ![](Photo.png)\n"})
    return box.agent(pack="operations")


@pytest.fixture
def no_extra(monkeypatch):
    monkeypatch.setattr(enrichment, "has_model_for", lambda kind: False)


def finished(agent, tool, **arguments):
    operation = agent.data(tool, **arguments)
    while operation["state"] == "running":
        operation = agent.data("operation_status", operation_id=operation["operation_id"], wait=25)
    return operation


def keys(operation):
    return {"operation_id": operation["operation_id"], "token": operation["token"]}


def describe(agent, path, text):
    return agent.data("operation_continue", **keys(finished(agent, "enrich_file", path=path, describe=True)), text=text)


def best(agent, query):
    hit = agent.data("search_notes", query=query)["results"][0]
    return hit["path"], hit.get("page"), hit.get("origin")


def test_documents_are_found_by_what_they_say_and_bad_ones_stop_nothing(box, agent):
    card = {"nodes": [{"type": "text", "text": "Repaint the hallway #todo"}]}
    box.write({"Plan.canvas": card, "Wifi.txt": "The router is upstairs", "Bad.pdf": makers.pdf("x", locked=True)})
    assert best(agent, "deposit") == ("Home/Lease.pdf", 2, "pdf")
    assert best(agent, "hallway") == ("Plan.canvas", None, "canvas")
    assert best(agent, "router") == ("Wifi.txt", None, "text")
    (problem,) = agent.data("vault_status")["problems"]
    assert problem["path"] == "Bad.pdf" and "encrypted" in problem["reason"]
    assert "encrypted" in agent.refused("io_error", "preview_file", path="Bad.pdf")["message"]

    box.write({"Home/Lease.pdf": makers.pdf("Notice to quit"), "Wifi.txt": None})
    assert (agent.found("deposit router"), agent.found("quit")) == ([], ["Home/Lease.pdf"])


def test_a_passage_stays_on_the_page_that_it_cites_and_spends_nothing_on_rows_of_dots(box):
    box.write({"Book.pdf": makers.pdf("Otters " + ". " * 40 + "3", "", "Rivers. The badger sleeps.", "The end.")})
    agent = box.agent()
    for query, page, passage in (("otters", 1, "Otters … 3"), ("badger", 3, "Rivers. The badger sleeps.")):
        hit = agent.data("search_notes", query=query)["results"][0]
        assert (hit["page"], hit["snippet"]) == (page, passage)
        quoted = re.findall(r"page (\d)]?\n(.*)", agent.data("context_for_query", query=query)["text"])
        assert (str(page), passage) in quoted


def test_a_pdf_is_found_by_its_meaning(box):
    box.write({"Lease.pdf": LEASE, "Bread.md": "Feed the sourdough on Fridays."})
    hit = box.agent(model="mini").data("search_notes", query="refund of rental bond money")["results"][0]
    assert (hit["path"], hit["matched"]) == ("Lease.pdf", "meaning")


def test_a_picture_and_a_recording_are_found_by_what_they_say(box, agent, tmp_path):
    box.places.config.mkdir(parents=True, exist_ok=True)
    box.places.settings_file.write_text('speech_model = "whisper-tiny"\n')
    words = makers.speech("Remember to call the doctor tomorrow morning.", tmp_path)
    memo = makers.record(tmp_path / "a.m4a", np.concatenate([makers.silence(31), words])).read_bytes()
    files = {"Memo.m4a": memo, "Plate.png": makers.saved(makers.picture("Boiler serial number 4471"))}
    box.write(files)
    assert agent.found("doctor boiler") == []

    assert [finished(agent, "enrich_file", path=path)["state"] for path in files] == ["completed"] * 2

    assert best(agent, "boiler") == ("Plate.png", None, "ocr")
    assert best(agent, "doctor") == ("Memo.m4a", None, "transcript")
    assert agent.data("preview_file", path="Memo.m4a")["text"].startswith("[0:00:2")
    assert {path: (box.vault / path).read_bytes() for path in files} == files
    assert finished(agent, "enrich_file", path="Photo.png")["state"] == "awaiting_agent"
    assert describe(agent, "Plate.png", "A label in the cellar")["result"]["origin"] == "ocr+agent"
    assert agent.found("4471") == agent.found("cellar") == ["Plate.png"]


def test_a_description_is_given_once_and_survives_a_restart_a_move_and_a_rebuild(box, agent, no_extra):
    box.write({"Copy.png": PHOTO})
    asked = finished(agent, "enrich_file", path="![[Photo.png|300]]")
    assert (asked["state"], asked["path"]) == ("awaiting_agent", "Home/Photo.png")
    assert agent.data("enrich_file", path="Photo.png") == asked
    box.close()
    agent = box.agent(pack="operations")
    agent.refused("invalid_request", "operation_continue", **keys(asked) | {"token": "guess"}, text=MEADOW)
    agent.refused("invalid_request", "operation_continue", **keys(asked), text=" \n")
    agent.refused("too_large", "operation_continue", **keys(asked), text="x" * 100_001)

    done = agent.data("operation_continue", **keys(asked), text=MEADOW)

    assert done["state"] == "completed" and "token" not in done
    assert sorted(agent.found("meadow")) == ["Copy.png", "Home/Photo.png"]
    agent.refused("conflict", "operation_continue", **keys(asked), text="Something else")
    box.write({"Copy.png": None, "Home/Photo.png": None, "Trips/Field.png": PHOTO})
    box.close()
    shutil.rmtree(box.places.index)
    assert best(box.agent(), "meadow") == ("Trips/Field.png", None, "agent")


def test_a_description_is_refused_once_the_picture_is_another(box, agent, no_extra):
    asked = finished(agent, "enrich_file", path="Photo.png")
    for content in (makers.saved(makers.photo((99, 99))), None):
        box.write({"Home/Photo.png": content})
        agent.refused("conflict", "operation_continue", **keys(asked), text=MEADOW)
    assert agent.data("operation_cancel", operation_id=asked["operation_id"])["state"] == "cancelled"
    box.write({"Home/Photo.png": PHOTO})
    agent.refused("conflict", "operation_continue", **keys(asked), text=MEADOW)
    assert agent.found("meadow") == []


def test_what_cannot_be_enriched_says_why(box, agent, no_extra):
    box.write({"Broken.png": b"not a picture", "a.txt": "words", "Budget.xlsx": b"PK"})
    assert "save it as PNG" in finished(agent, "enrich_file", path="Broken.png")["error"]["message"]
    for path in ("a.txt", "Budget.xlsx", "Home/Flat.md"):
        agent.refused("invalid_request", "enrich_file", path=path)
    assert agent.refused("not_found", "enrich_file", path="Foto.png")["details"]["candidates"] == ["Home/Photo.png"]
    agent.refused("not_found", "operation_status", operation_id="../../config/auth")
    assert finished(agent, "enrich_file", path="Lease.pdf")["result"]["origin"] == "pdf"
    describe(agent, "Budget.xlsx", "Household spending")
    assert agent.found("spending") == ["Budget.xlsx"]
    with pytest.raises(BrainError, match="media"):
        box.engine().ask("enrich_vault")


def test_files_are_listed_with_the_notes_that_embed_them(box, agent):
    box.write({"Work/a.zip": b"PK"})
    rows = agent.data("list_files", scope="home")["files"]
    assert [(row["path"], row["kind"], row["bytes"], row["embedded_in"], row["has_text"]) for row in rows] == [
        ("Home/Lease.pdf", "pdf", len(LEASE), [], True),
        ("Home/Photo.png", "image", len(PHOTO), ["Home/Flat.md"], False),
    ]
    assert [row["path"] for row in agent.data("list_files", kind="other")["files"]] == ["Work/a.zip"]
    cursor = agent.call("list_files", limit=2)["page"]["next_cursor"]
    assert [row["path"] for row in agent.data("list_files", cursor=cursor)["files"]] == ["Work/a.zip"]


def test_a_preview_gives_one_page_and_a_long_text_pages(box, agent):
    seen = agent.call("preview_file", path="lease.pdf", page=2)
    assert (seen["data"]["text"], seen["data"]["pages"]) == ("The deposit is returned within thirty days.", 2)
    assert len(seen["images"]) == 1
    assert "1 to 2" in agent.refused("invalid_request", "preview_file", path="Lease.pdf", page=3)["message"]
    assert "preview_file" in agent.refused("invalid_request", "read_note", path="Photo.png")["message"]
    read = agent.data("read_note", path="Lease.pdf", line_start=3)
    assert (read["content"], read["format"]) == ("The deposit is returned within thirty days.", "pdf")
    assert "revision" not in read
    assert "read_note" in agent.refused("invalid_request", "preview_file", path="Flat")["message"]

    log, parts, cursor = "".join(f"línea {number}\n" for number in range(9000)), [], ""
    (box.vault / "log.txt").write_bytes(log.encode())
    while cursor is not None:
        reply = agent.call("preview_file", path="log.txt", cursor=cursor)
        parts.append(reply["data"]["text"])
        cursor = reply["page"].get("next_cursor")
    assert len(parts) > 1 and "".join(parts) == log
    agent.refused("invalid_request", "preview_file", path="log.txt", page=2)


def test_nothing_of_a_denied_folder_shows_and_an_id_grants_nothing(box, agent):
    box.write({"Home/Bad.pdf": b"broken", "Open/Map.png": makers.saved(makers.photo((50, 50)))})
    box.write({"Home/Trip.md": "![[Map.png]]", "Open/A.md": "Hello ![[Map.png]]"})
    asked, admin = finished(agent, "enrich_file", path="Photo.png", describe=True), box.agent(pack="admin")
    assert admin.data("diagnostics")["operations"] == {"awaiting_agent": 1}
    box.rules({"Home": {"read": False}})

    assert agent.found("deposit") == []
    assert [(row["path"], row["embedded_in"]) for row in agent.data("list_files")["files"]] == [
        ("Open/Map.png", ["Open/A.md"])
    ]
    for tool in ("preview_file", "enrich_file"):
        agent.refused("permission_denied", tool, path="Home/Lease.pdf")
        assert agent.refused("not_found", tool, path="Lease.pdf")["details"]["candidates"] == []
    for tool in ("operation_status", "operation_cancel"):
        assert "Photo" not in str(agent.refused("permission_denied", tool, operation_id=asked["operation_id"]))
    agent.refused("permission_denied", "operation_continue", **keys(asked), text=MEADOW)
    state = admin.data("diagnostics")
    assert (state["operations"], state["problems"]) == ({}, [])
    assert [state["index"][count] for count in ("notes", "attachments", "passages", "problems")] == [1, 1, 1, 0]
    reindexed = finished(admin, "reindex", full=True)
    assert reindexed["result"] == {"notes": 1, "problems": 0}
    agent.refused("permission_denied", "operation_status", operation_id=reindexed["operation_id"])


def test_a_folder_swapped_for_a_symlink_shows_nothing_from_outside(box, agent, tmp_path):
    shutil.move(box.vault / "Home", tmp_path / "outside")
    (box.vault / "Home").symlink_to(tmp_path / "outside")
    for path in ("Photo.png", "Home/Photo.png", "Lease.pdf"):
        assert "images" not in agent.call("preview_file", path=path)


def test_reindex_and_repair_catch_up_with_the_disk(box, agent):
    admin = box.agent(pack="admin")
    agent.refused("permission_denied", "reindex")
    for tool in ("reindex", "repair"):
        (box.vault / f"{tool}.md").write_text("walrus")
        assert finished(admin, tool)["state"] == "completed"
        assert f"{tool}.md" in admin.found("walrus")
    box.vault.rename(box.vault.with_name("away"))
    admin.refused("io_error", "reindex")


def test_reloading_the_provider_follows_the_settings_and_reports_a_failure(box):
    box.write({"A.md": "Text."})
    box.places.config.mkdir(parents=True)
    box.places.settings_file.write_text('model = "none"\n')
    admin = box.agent(pack="admin", model="")
    assert admin.data("diagnostics")["provider"] == {"state": "off", "model": "none"}

    box.places.settings_file.write_text(f"model = {json.dumps(str(box.vault))}\n")
    assert "holds no model" in admin.refused("provider_unavailable", "reload_provider")["message"]
    assert admin.data("diagnostics")["provider"]["state"] == "failed"
    assert finished(admin, "reindex")["error"]["code"] == "provider_unavailable"

    box.places.settings_file.write_text('model = "mini"\n')
    assert admin.data("reload_provider")["provider"]["model"] == "mini"
    assert finished(admin, "reindex")["state"] == "completed"
    assert admin.data("diagnostics")["provider"]["dimensions"] == 384


@pytest.mark.anyio
async def test_the_owner_enriches_a_vault_and_a_client_sees_the_picture(box):
    sign = makers.saved(makers.picture("Parking permit 88"))
    box.write({"Pictures/Sign.png": sign, "Pictures/Photo.png": PHOTO, "Lease.pdf": LEASE, "Cut.mp3": b"no sound"})
    box.write({"Pictures/Drawing.svg": "<svg/>"})

    first = box.run("enrich")
    assert first.returncode == 1 and "Cut.mp3: It is damaged" in first.stdout
    assert "4 files: 1 made searchable, 1 unchanged, 1 without text, 1 failed." in first.stdout
    second = box.run("enrich", "Pictures", "--json")
    assert second.returncode == 0 and json.loads(second.stdout)["enriched"] == 0

    async with box.client() as client:
        seen = await client.call_tool("preview_file", {"path": "Sign.png"})
        assert seen.structured_content["data"]["text"] == "Parking permit 88"
        assert Image.open(io.BytesIO(base64.b64decode(seen.content[1].data))).size == (640, 120)
        assert box.run("enrich", "--forget", "Sign.png").stdout == "Forgot the stored text of 1 file.\n"
        assert (await client.call_tool("search_notes", {"query": "parking"})).structured_content["data"][
            "results"
        ] == []


def test_a_link_to_a_page_of_a_pdf_shows_that_page(agent):
    for path in ("![[Lease.pdf#page=2]]", "[[Lease.pdf#page=2&selection=1,2|it]]", "Home/Lease.pdf#page=2"):
        assert "deposit" in agent.data("preview_file", path=path)["text"]


def test_exact_text_is_found_across_a_pdfs_line_ends(box):
    box.write({"Lease.pdf": makers.pdf("The notice is two\nmonths, in writing.")})
    agent = box.agent()
    assert "two\nmonths" in agent.data("preview_file", path="Lease.pdf")["text"]
    assert agent.data("search_notes", query="two months", mode="exact")["attachments"] == ["Lease.pdf"]
    assert "attachments" not in agent.data("search_notes", query="two.*months", mode="regex")

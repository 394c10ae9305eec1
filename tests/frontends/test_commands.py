import json
import sys

import psutil
import pytest

pytestmark = pytest.mark.slow

NOTES = {"Vet.md": "The puppy gets her rabies injection.\n", "Kennel.md": "Our dog must be vaccinated to board.\n"}


def reported(box, *words):
    done = box.run(*words, "--json")
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def test_reindex_search_similar_status_and_stop(box, monkeypatch):
    monkeypatch.setenv("BRAIN_MODEL", "mini")
    box.write(NOTES)
    counts = {"notes": 2, "added": 2, "changed": 0, "removed": 0, "chunks_embedded": 2, "problems": []}
    counts |= {"openings_embedded": 0, "vectors_pulled": 0, "vectors_pushed": 0, "sharing_error": ""}
    assert reported(box, "reindex") == counts
    assert reported(box, "reindex") == counts | {"added": 0, "chunks_embedded": 0}

    shown = box.run("search", "rabies", "injection").stdout
    assert shown.startswith(" 1. Vet\n    Vet.md  line 1 · words and meaning")
    assert reported(box, "similar", "Vet.md")["data"]["results"][0]["path"] == "Kennel.md"
    assert reported(box, "similar", "boarding a hound")["data"]["results"][0]["path"] == "Kennel.md"
    assert "\n    like your line 1\n" in box.run("similar", "Vet").stdout
    draft = "We are boarding our hound while we travel. " * 300
    assert box.run("similar", "-", stdin=draft).stdout.startswith(" 1. Kennel")
    (namesake := box.vault.with_name("Kennel.md")).write_text(draft, encoding="utf-16")
    assert box.run("similar", str(namesake)).stdout.startswith(" 1. Kennel")
    assert "There is no file or note" in box.run("similar", str(namesake.with_name("draft.txt"))).stderr
    with monkeypatch.context() as elsewhere:
        elsewhere.chdir(box.vault.parent)
        assert box.run("similar", f"{box.vault.name}/Vet.md").stdout.startswith(" 1. Kennel")
    assert "The draft is empty" in box.run("similar", "-").stderr
    assert "No note has that path" in box.run("similar", "Vet", "--also", "Nowhere").stderr

    status = reported(box, "status")
    assert (status["notes"], status["pending"]) == (2, 0)
    assert status["runtime"] == ("onnx float32" if status["fallback_reason"] else "onnx int8")
    engine = psutil.Process(status["pid"])
    if sys.platform == "linux":
        assert not [mapped.path for mapped in engine.memory_maps() if "libtorch" in mapped.path]
    assert reported(box, "stop") == {"stopped": True}
    assert not engine.is_running() or engine.status() == psutil.STATUS_ZOMBIE
    assert sorted(path.name for path in box.vault.iterdir()) == sorted(NOTES)


def test_call_prints_the_envelope_and_a_note_cannot_drive_the_terminal(box):
    box.write({"Odd.md": "An otter \x1b[2J\x1b]0;title\x07 swims."})
    done = box.run("call", "search_notes", '{"query": "otter", "k": "1"}')
    assert json.loads(done.stdout)["data"]["results"][0]["path"] == "Odd.md"
    assert '[mcp] tool=search_notes ok=true args={"query":"otter","k":"1"}' in done.stderr
    failed = box.run("call", "search_notes", '{"qurey": "otter"}')
    assert failed.returncode == 1 and "Did you mean `query`" in json.loads(failed.stdout)["error"]["message"]
    shown = box.run("search", "otter").stdout
    assert "swims" in shown and not {"\x1b", "\x07"} & set(shown)


@pytest.mark.parametrize(
    ("words", "environment", "status", "said"),
    [
        (["search", "x", "--vault", "/no/such/vault"], {}, 1, "/no/such/vault"),
        (["search", "x"], {}, 1, "--vault"),
        (["reindex", "--vault", "."], {"BRAIN_MODEL": "englsh"}, 1, "english"),
        (["search", "x", "--limit", "0"], {}, 2, "--limit"),
        (["call", "read_note", "{path", "--vault", "."], {}, 2, "JSON"),
    ],
)
def test_a_mistake_gets_its_cause_and_no_traceback(box, monkeypatch, words, environment, status, said):
    monkeypatch.chdir(box.vault)
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    done = box.run(*words, named=False)
    assert done.returncode == status
    assert said in done.stderr and "Traceback" not in done.stderr


@pytest.mark.skipif(sys.platform == "win32", reason="TZ does not set the zone there.")
def test_today_is_the_callers_whatever_zone_the_engine_started_in(box, monkeypatch):
    seen = {}
    for zone in ("EAST-14", "WEST+11"):  # 25 hours apart, so never on the same day
        monkeypatch.setenv("TZ", zone)
        now = json.loads(box.run("call", "current_datetime").stdout)["data"]
        box.write({f"{now['iso'][:10]}.md": "A day."})
        box.run("reindex")
        listed = json.loads(box.run("call", "list_notes", '{"since": "today", "until": "today"}').stdout)["data"]
        assert [note["date"] for note in listed["notes"]] == [now["iso"][:10]]
        seen[now["timezone"]] = now["iso"][-6:]

    assert seen == {"EAST": "+14:00", "WEST": "-11:00"}

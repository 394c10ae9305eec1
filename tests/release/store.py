"""Write a sample of everything that brain stores: python tests/release/store.py FOLDER.

Run it once for each new format version. The samples in stored/ are never made again, as they stand for users' files.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

PASSWORD = "a sample password"
VAULT = "/VAULT"
"""Stands for the vault's path in the settings files."""
NOTES = {
    "Work/Plan.md": b"# Plan\r\n\r\nSand the hull. See [[Budget]].\r\n",
    "Work/Budget.md": b"# Budget\n\nVarnish costs most.\n",
    "Work/Old.md": b"Nothing more to say.\n",
    "Diary/Monday.md": b"A secret picnic.\n",
}
LATER_NOTES = {
    "Boats/Skiff.md": b"Twelve feet, clinker built.\n",
    "Harbour.md": b"The [skiff](Boats/Skiff.md) lies here.\n",
    "Letters/Unsent.md": b"A long confession that was never posted to anyone, and never will be.\n",
}
"""From format 2 on."""
IGNORED = {".brainignore": b"Drafts/\n", "Drafts/Raw.md": b"A rough outline.\n"}
"""From the sample that 012994e stored on."""


def use(vault, places):
    from PIL import Image

    from brain import Engine, Grant
    from brain.access import audit
    from brain.access.password import set_password
    from brain.access.tokens import Token, Tokens
    from brain.history import approvals

    Image.new("RGB", (64, 64), "green").save(vault / "Work/Field.png")
    places.settings_file.write_text('version = 1\nmodel = "mini"\nidle_minutes = 3\n', encoding="utf-8")
    set_password(places.auth_file, PASSWORD)
    with Engine(vault, places=places, watch=False) as engine:

        def call(tool, **arguments):
            envelope = engine.call(tool, arguments, Grant())
            audit.record(places, tool, arguments, envelope, client="sample", vault=str(vault))
            return envelope["data"] if envelope["ok"] else envelope["error"]["details"]

        ids = {"append": call("append_note", path="Work/Plan.md", content="Then paint.", idempotency_key="once")}
        ids["move"] = call("move_note", path="Work/Budget.md", to="Work/Costs.md")
        ids["approval"] = call("delete_note", path="Work/Old.md")
        with engine.services.history.store.transaction(write=True) as db:
            approvals.decide(db, ids["approval"]["approval_id"], "approved")
        operation = call("enrich_file", path="Work/Field.png", describe=True)
        while operation["state"] == "running":
            operation = call("operation_status", operation_id=operation["operation_id"], wait=25)
        keys = {"operation_id": operation["operation_id"], "token": operation["token"]}
        ids["operation"] = call("operation_continue", **keys, text="A green meadow")
        ids["folder"] = call("move_note", path="Boats", to="Fleet")
        ids["token"] = Tokens(places.config).create(Token("sample", contexts=("Work",)))
        # The owner renames a denied folder, and brain stores that it followed.
        (vault / "Letters").rename(vault / "Post")
        engine.index.sync()
        assert call("search_notes", query="confession", mode="keyword")["results"] == []
        assert engine.index.wait()
    return ids


def main(sample):
    from brain.base.places import Places

    # Dated far ahead, so that no change, key or approval in the sample ever expires.
    now = time.time
    time.time = lambda: now() + 200 * 365 * 86400
    with tempfile.TemporaryDirectory() as scratch:
        vault, places = Path(scratch, "vault").resolve(), Places.under(Path(scratch, "home"))
        for name, content in (NOTES | LATER_NOTES | IGNORED).items():
            (vault / name).parent.mkdir(parents=True, exist_ok=True)
            (vault / name).write_bytes(content)
        environment = os.environ | {"BRAIN_HOME": str(places.config.parent), "BRAIN_MODEL": "none"}
        denials = (["perms", folder, "--read", "deny"] for folder in ("Diary", "Letters"))
        for words in (["setup", vault, "--mode", "write"], *denials, ["stop"]):
            subprocess.run([sys.executable, "-m", "brain", *words], env=environment, check=True)
        ids = use(vault, places)
        passing = shutil.ignore_patterns("*.lock", ".lock", "engine.*", "*-journal")
        parts = {
            "vault": vault,
            "config": places.config,
            "data": places.data_of(vault),
            "index": places.index_of(vault),
        }
        for name, folder in parts.items():
            shutil.copytree(folder, sample / name, ignore=passing)
        for file in [*(sample / "config").iterdir(), sample / "data" / "vault.json"]:
            file.write_text(file.read_text(encoding="utf-8").replace(str(vault), VAULT), encoding="utf-8")
        (sample / "replies.json").write_text(json.dumps(ids, indent=1) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]))

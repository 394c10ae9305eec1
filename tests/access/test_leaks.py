"""Two vaults differ only in what the agent may not read. Every tool in the registry must answer the same in both."""

import codecs
import json
import os
import re
from contextlib import ExitStack

import pytest

from brain.client.text import as_text
from brain.features import all_tools
from brain.framework import gate

MARKER = "zebra"
PUBLIC = {
    "Work/Plan.md": (
        "---\nid: plan\naliases: [Roadmap]\nstatus: active\n---\n# Plan\n\nThe budget for spring, with [[Twin]], "
        "[[Ledger]] and ![[scan.txt]]. #money\n\n## Steps\n\n- [ ] draft the budget 📅 2026-03-01\n"
    ),
    "Work/Deep/Twin.md": "---\nid: twin\n---\nA budget meeting about the [[Plan]]. #money\n",
    "Work/Lonely.md": "Rye bread needs a long, cool rise.\n",
    "Work/Files/scan.txt": "A receipt for the spring budget.\n",
    "Life/Diary.md": "Walked to the coast, and thought about the Roadmap.\n",
    "Work/Links.md": "[[Ledger#Zeal]] [[Ledgr]] [[Plan#Step]] [[Twin#^gone]]\nrank:: 2\n\n![[Every.base]]\n",
    "Work/Map.canvas": '{"nodes": [{"file": "Vaulted/Ledger.md"}, {"file": "Work/Lonely.md"}]}',
    "Work/Every.base": (
        "formulas:\n  in: file.backlinks\n  out: file.links.map(value.asFile().properties)\n"
        '  asked: \'[file("Ledger").path, link("Ledger").linksTo(this), file.properties.keys()]\'\n'
        "views:\n  - {name: All, order: [formula.in, formula.out, formula.asked, status], "
        "summaries: {status: Filled}}\n"
        "  - {name: Ranked, filters: rank > 0, groupBy: {property: status}, limit: 3}\n"
    ),
    ".obsidian/templates.json": {"folder": "Vaulted/Zebra herd"},
    ".obsidian/bookmarks.json": {"items": [{"path": "Work/Plan.md"}, {"path": "Vaulted/Ledger.md"}]},
}
# Each of these would change an answer: they share names, ids, aliases and words with the above, and link to them.
SECRET = {
    "Vaulted/Ledger.md": "---\naliases: [Roadmap]\nid: plan\n---\nzebra budget [[Plan]] [[Lonely]] #zebra #money\n",
    "Vaulted/Twin.md": "---\nstatus: active\n---\n# Plan\nzebra budget\n- [ ] zebra [[Plan]] budget 📅 2026-01-01\n",
    "Vaulted/Zebra bread.md": "Rye bread needs a long, cool rise. zebra ![[scan.txt]]\n",
    "Vaulted/Zebra herd/Broken.md": "---\nzebra: [\n---\nbudgets of the quagga\n",
    "Vaulted/scan.txt": "zebra budget",
    "Vaulted/Rye zebra.md": "---\nrank: 9\nstatus: zebra\nzebra: zebra\n---\n[[Nowhere]] zebraQuagga coolrise",
    "Vaulted/Zebra de.md": "---\nrank: zebra\n---\nDer Brotkorb ist nicht in München und das zebra auch.",
    "Vaulted/Zebra steps.md": '[[Work/Plan#Steps]] [[Deep/Twin]] <img src="../Work/Files/scan.txt"> #money/zebra',
    "Vaulted/Zebra.canvas": '{"nodes": [{"file": "Work/Plan.md", "subpath": "#Steps"}]}',
    "Vaulted/Zebra.base": 'filters:\n  or:\n    - file.hasTag("money")\n    - file.inFolder("Work/Deep")\n',
    "Vaulted/Zebra bill.md": "![[Work/zebra bill.txt]] ![[Work/receipt.txt]]",
    "Work/zebra bill.txt": "zebra budget",
    "Work/receipt.txt": "zebra budget",
    "Work/Hidden/Plan.md": "zebra budget [[Work/Plan]]\n",
    "Work/.zebra/Dotted.md": "zebra budget [[Plan]]\n",
    "Work/Ignored/Zebra.md": "zebra budget [[Plan]]\n",
    **{f"Vaulted/Zebra {n}.md": f"budget budget [[Plan]] #zebra\n- [ ] zebra budget {n}\n" for n in range(110)},
}
_TELLING = re.compile("(?i)zebra|budget|quagga|ledger|roadmap|plan|twin|rye|bread|money|cool|rise|active")


def _disguised(text):
    return _TELLING.sub(lambda word: codecs.encode(word[0], "rot13"), text)


DECOY = {_disguised(path): _disguised(text) for path, text in SECRET.items()}
"""As long as the secrets, in other words. Beside these, scores and order must be equal too."""
DENIED = ["Vaulted/Ledger.md", "vaulted/LEDGER.md", "Vaulted/scan.txt", "Work/../Vaulted/Ledger.md", "Vaulted/Twin"]
DENIED += ["Work/Hidden/Plan.md", "Work/Ignored/Zebra.md", "Work/.zebra/Dotted.md"]
NOTES = ["Work/Plan.md", "Work/Lonely.md", "Twin", "Roadmap", "[[Ledger]]", "Ledgr", "Zebra 1", "scan.txt", *DENIED]
FOLDERS = ["Work", "Vaulted", "Work/Hidden", "Vaulted/Zebra herd"]


def _step(tool, **arguments):
    return {"tool": tool, "arguments": arguments}


_REPLACE = _step("edit_note", old_text="budget", new_text="outlay", replace_all=True)
STEPS = [
    [_REPLACE],
    [_step("edit_note", old_text="zebra|Steps", new_text="x", regex=True, replace_all=True)],
    [_step("update_properties", rename={"status": "state", "rank": "place"})],
    [_step("update_properties", set={"a": 1}), _step("rename_tag", tag="money", to="cash")],
    [
        _step("write_note", path="Work/Ledger.md", content="[[Plan]]"),
        _step("move_note", path="Work/Plan.md", to="P.md"),
    ],
    [_step("move_note", path="Work/Lonely.md", to="Work/Twin.md"), _step("move_note", path="Work/Ledgr.md", to="P.md")],
    *([_step("append_note", path=path, content="x")] for path in DENIED[:2] + DENIED[-3:]),
]
VALUES = {
    "steps": STEPS,
    "where": [{"tags": "money"}, {"properties": {"rank": {"gt": 1}}}, *({"scope": folder} for folder in FOLDERS)],
    "query": ["budget", "zebra", "quaga", "Ledger", "rye bread", '"zebra budget"'],
    **dict.fromkeys(("path", "a", "b", "target", "paths"), NOTES),
    **dict.fromkeys(("id", "parent_id"), ("plan", "twin", *NOTES)),
    **dict.fromkeys(("scope", "exclude", "context"), FOLDERS),
    "name": ["Fresh", "Vaulted", "vaulted"],
    "to": ["Work/Moved.md", "Work/Ledger.md", "Vaulted/Ledger.md", "Vaulted/Free.md"],
    "title": ["Ledger", "Hidden"],
    "tags": ["money", "zebra"],
    "properties": [{"status": "active"}, {"rank": {"gt": 1}}, {"zebra": {"exists": True}}, {"status": {"ne": "x"}}],
    **dict.fromkeys(("fields", "order_by", "count_by"), ("status", "rank", "zebra", "*")),
    "base": ["Work/Every.base", "Work/Every.base#Ranked", "Work/Links.md", "Vaulted/Zebra.base", "Zebra.base"],
    "without": ["spring", "zebra"],
    "depth": [3],
    "outline": [True],
    "scheduled_before": ["2027-01-01"],
    "rename": [{"status": "state"}],
    **dict.fromkeys(("prose_only", "group"), (True,)),
    "done_since": ["2020"],
    "set": [{"status": "active"}],
    "bookmarked": [True],
    "due_before": ["2027-01-01"],
    "limit": [1],
    "tool": ["delete_note"],
    "arguments": [{"path": path} for path in NOTES],
    "content": ["New words about the [[Ledger]] and the ![[receipt.txt]].\n"],
    **dict.fromkeys(("new_text", "text"), ("autumn",)),
    "old_text": ["spring"],
    **dict.fromkeys(("template", "redirect_to"), NOTES),
    "tag": ["money", "zebra", "zebr"],
    "daily": ["2026-03-01"],
    "dry_run": [True],
    **dict.fromkeys(("change_id", "approval_id", "operation_id", "token"), ("unknown",)),
}
"""What to try for an argument of this name. The first value serves while the others are varied."""
ALWAYS = {
    "similar_notes": {"query": "budget"},
    "read_note": {"path": "Work/Plan.md"},
    "update_properties": {"set": {"a": 1}},
    "create_page": {"context": "Work"},
    "write_note": {"path": "Work/Fresh.md", "content": "New words.\n"},
    "append_note": {"path": "Work/Fresh.md"},
    "edit_note": {"old_text": "spring", "new_text": "autumn"},
    "delete_note": {"dry_run": True},
    "apply_changes": {"where": {}},
    "find_related": {"path": "Work/Plan.md"},
    "rename_tag": {"to": "cash"},
}
JOBS = {
    "apply_changes": [{"steps": steps, "where": {}} for steps in STEPS[:6]],
    "move_note": [
        *({"path": folder, "to": "Life/Moved"} for folder in ("Work/Deep", "Work/Files", "Work/Ignored", *FOLDERS)),
        *({"path": "Work/Deep", "to": folder} for folder in ("Work/Ignored", "Work/Hidden", "Vaulted/Zebra herd")),
        *({"path": "Work/Files/scan.txt", "to": to} for to in ("Work/bill.txt", "Vaulted/scan.txt")),
    ],
    "edit_note": [
        {"path": "Work/Plan.md", "heading": "Steps", "new_heading": "Stages"},
        {"path": "Work/Plan.md", "heading": "Plan", "new_text": "No steps."},
    ],
    "delete_note": [{"path": "Work/Plan.md", "redirect_to": "Work/Lonely.md"}],
}
"""Whole calls, each tried with and without dry_run."""
QUESTIONS = {
    "find_related": [{}, {"scope": "Work"}],
    "search_notes": [
        *({"query": query, "mode": mode} for query in ("zebra", "b.dget|quagga") for mode in ("exact", "regex")),
        {"query": "budget", "mode": "exact", "detail": "paths"},
        {"query": "Plan", "mode": "exact", "case_sensitive": True, "sort": "newest"},
        *({"query": query} for query in ("tag:zebra budget", "path:Vaulted", "file:ledger budget", "tag:money")),
        *(
            {"query": query, "mode": "keyword"}
            for query in ("quagg", "rye ze", "cool-rise", "Muenchen", "korb", "ryebread")
        ),
    ],
    "get_backlinks": [
        {"path": "Work/Map.canvas", "depth": 2},
        {"path": "Work/Lonely.md", "depth": 3},
        *({"path": path, "unlinked": True} for path in ("Work/Plan.md", "Work/Deep/Twin.md", "Work/Lonely.md")),
    ],
    "preview_file": [{"path": path} for path in ("Work/receipt.txt", "receipt.txt", "Work/receipt.tx")],
    "read_note": [{"paths": NOTES}, {"path": "Work/receipt.txt"}, {"path": "Twin", "heading": "^gone"}],
    "list_notes": [{"base": "Work/Links.md", "view": "Ranked"}],
}
"""Whole calls of tools that read."""
RANKING = "search|similar|context_for|related|digest|profile"
"""What the names of the tools that rank hold."""
# BM25's mean length is that of all notes, so beside a bare vault, scores and the order of near ties differ.
UNEQUAL = {"score", "next_cursor"}
CLOCK = {"iso", "unix_ms", "human"}
# These come from the clock or from chance; a new page's revision too, as it holds the time.
UNEQUAL |= CLOCK | {"change_id", "approval_id", "operation_id", "expires_at", "revision"}


def calls_of(tool):
    schema = tool.listing["inputSchema"]
    required = schema.get("required", [])
    assert set(required) <= VALUES.keys(), f"Give VALUES something to try for each of {tool.name}'s {required}"
    base = {name: VALUES[name][0] for name in required} | ALWAYS.get(tool.name, {})
    yield base
    yield from QUESTIONS.get(tool.name, ())
    yield from (job | {"dry_run": dry_run} for job in JOBS.get(tool.name, ()) for dry_run in (True, False))
    for name, field in schema["properties"].items():
        for value in VALUES.get(name) or field.get("enum", ()):
            other = {"path": "query", "parent_id": "context", "daily": "path", "paths": "path"}.get(name)
            yield {key: given for key, given in base.items() if key != other} | {name: value}


def comparable(value):
    if isinstance(value, dict):
        kept = {key: comparable(item) for key, item in value.items() if key not in UNEQUAL}
        # Which readable note lifts a hit follows from the order, and so from the mean length. A denied one must show.
        if kept.get("via") in PUBLIC:
            del kept["via"]
        return kept | ({"results": sorted(kept["results"], key=str)} if "results" in kept else {})
    if isinstance(value, list):
        return list(map(comparable, value))
    return round(value, 2) if isinstance(value, float) else value


def exactly(reply):
    """All but the clock, and the cursor, which holds for one engine alone."""
    data = {key: value for key, value in reply.get("data", {}).items() if key not in CLOCK}
    return reply | {"data": data, "page": reply.get("page", {}).get("has_more")}


def restore(box):
    """Put the readable notes back as they were, and take away any new ones."""
    for path in [*box.vault.glob("*.md"), *box.vault.glob("Work/**/*.md")]:
        if path.relative_to(box.vault).as_posix() not in PUBLIC | SECRET | DECOY:
            assert path.parent.name not in ("Hidden", "Ignored", ".zebra"), path
            path.unlink()
    for path, text in PUBLIC.items():
        if isinstance(text, str):
            (box.vault / path).write_bytes(text.encode())
            os.utime(box.vault / path, (1_900_000_000, 1_900_000_000))
    box.sync()


def ask(box, tool, arguments):
    grant = box.grant("write", "admin", tool.sets[0])
    if tool.resource:
        return gate.read_resource(box.engine().services, grant, "test", tool.name, arguments)
    reply = box.engine().call(tool.name, arguments, grant)
    if reply["ok"] and not tool.read_only:
        if "operation_id" in reply["data"]:
            waited = {"operation_id": reply["data"]["operation_id"], "wait": 20}
            reply = box.engine().call("operation_status", waited, grant)
        elif change := reply["data"].get("change_id"):
            reply["undo"] = box.engine().call("undo_change", {"change_id": change}, box.grant("write"))
            assert reply["undo"]["data"].pop("undone") == change
        restore(box)
    if approval := reply.get("error", {}).get("details", {}).get("approval_id"):
        reply["error"]["message"] = reply["error"]["message"].replace(approval, "ID").replace(str(box.vault), "VAULT")
    return reply


def start(box, model):
    """Open the engine, with a word index that does not depend on how long anything took.

    Attachments are committed once a second, and each commit leaves a marker that counts in BM25's mean length.
    """
    index = box.engine(model).index
    restore(box)
    index.refresh_words()


@pytest.fixture
def twins(box, tmp_path, request):
    model, beside = getattr(request, "param", ("mini", {}))
    with ExitStack() as stack:
        (tmp_path / "bare").mkdir()
        bare = type(box)(tmp_path / "bare", stack)
        stack.callback(bare.close)
        box.write(SECRET)
        bare.write(beside)
        for each in (box, bare):
            each.write(PUBLIC | {".brainignore": "Ignored/\n"})
            start(each, model)
        yield box, bare


def compare(twins, tools, form=comparable):
    """Fails on any difference. Returns the tools that gave an answer."""
    differences, answered = [], set()
    for tool in tools:
        for arguments in calls_of(tool):
            replies = [ask(each, tool, arguments) for each in twins]
            one, other = map(form, replies)
            assert one.get("error", {}).get("code") != "internal", (tool.name, arguments)
            if any(shown_in_each_form(tool, arguments, replies[0])) or one != other:
                differences.append(f"{tool.name} {arguments}\n  with:    {one}\n  without: {other}")
            answered |= {tool.name} if one["ok"] else set()
    assert not differences, "\n".join(differences)
    return answered


def shows_marker(reply, arguments):
    """`reply` is an envelope, or its text."""
    return MARKER in json.dumps(reply).lower() and MARKER not in json.dumps(arguments).lower()


def shown_in_each_form(tool, arguments, reply):
    """Equal envelopes make equal texts, so only those need to be compared."""
    return [shows_marker(form, arguments) for form in (reply, as_text(tool.name, arguments, reply))]


def test_no_reply_error_count_or_resource_depends_on_what_is_denied(twins):
    full, _ = twins
    reading = [tool for tool in all_tools().values() if tool.read_only]
    writing = [tool for tool in all_tools().values() if not tool.read_only]

    # With nothing denied the same calls do show it, so the comparison below can fail.
    standard = [tool for tool in reading if tool.pack == "standard"]
    loud = {
        t.name for t in standard if any(all(shown_in_each_form(t, each, ask(full, t, each))) for each in calls_of(t))
    }
    # These vaults have no history. tests/memory/test_list_changes.py has the ways in which that could leak.
    assert {tool.name for tool in standard} - loud == {"current_datetime", "list_contexts", "list_changes"}

    for each in twins:
        each.rules({"Work/Hidden": {"read": False}})
        each.access(mode="write", allowedContexts=["Work"])
    compare(twins, reading)

    for each in twins:
        each.rules({"Work/Hidden": {"read": False}, "Vaulted": {"read": False}})
        each.access(mode="write")
    unanswered = all_tools().keys() - compare(twins, reading + writing)

    # A tool that refused every call would prove nothing. Those left need an id, or the owner's approval.
    assert all(re.match("operation|approval_status|undo|export|enrich", name) for name in unanswered), unanswered
    kept = {path.relative_to(full.vault).as_posix(): path for path in full.vault.rglob("*") if path.is_file()}
    assert {path: kept[path].read_text(encoding="utf-8") for path in SECRET} == SECRET
    assert {path for path in kept if path.startswith("Vaulted/")} <= SECRET.keys()


@pytest.mark.parametrize("twins", [("none", DECOY), ("mini", DECOY)], ids=["none", "mini"], indirect=True)
def test_no_score_or_order_depends_on_the_words_of_denied_notes(twins):
    for each in twins:
        each.rules({"Work/Hidden": {"read": False}, "Vaulted": {"read": False}})
    ranking = [tool for tool in all_tools().values() if tool.read_only and re.search(RANKING, tool.name)]

    assert compare(twins, ranking, exactly) >= {"search_notes", "search_pages", "context_for_query"}

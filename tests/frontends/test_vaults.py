"""Several vaults behind one server."""

import json
import os
import re
import threading
from concurrent.futures import wait
from contextlib import ExitStack
from datetime import date, datetime, timedelta
from pathlib import Path

import pytest
from mcp import Client, StdioServerParameters

from brain.access.audit import read_log
from brain.access.grants import Allowance, Mode, ToolSet, change_access
from brain.base.envelope import REPLY_BYTES, size_of
from brain.client.link import Link
from brain.client.vaults import asking
from brain.client.vaults.vaults import Vaults, joined, unique_names
from brain.mcp.instructions import instructions
from brain.mcp.server import build
from brain.setup.clients import Client as App
from brain.setup.register import register, registered
from tests.inprocess import beside, engine_thread

pytestmark = pytest.mark.anyio
WORK = {
    "Plan.md": "# Plan\n\nThe budget for the spring launch.\n\n## Risks\n\n- [ ] sign the lease 📅 2026-03-05\n",
    "Office/Kitchen rota.md": "Who cleans the kitchen and feeds the printer with paper. #chores\n",
    "Office/Lease.md": "---\ndate: 2026-02-01\n---\nThe office lease runs for five years, within budget.\n",
}
HOME = {
    "Plan.md": "# Plan\n\nPlant beans in May.\n\n- [ ] buy seed 📅 2026-03-01\n- [ ] dig 📅 2026-03-09\n",
    "Food/Starter.md": "---\ndate: 2026-01-01\n---\nFeed the sourdough starter with rye flour, on a budget.\n",
    "Private/Secret.md": "zebra budget\n",
}


@pytest.fixture
def pair(box):
    with ExitStack() as stack:
        work, home = beside(box, "Work", stack), beside(box, "Home", stack)
        work.write(WORK)
        home.write(HOME)
        home.rules({"Private": {"read": False}})
        change_access(box.places, vault=work.vault, allowance=Allowance(Mode.WRITE))
        change_access(box.places, vault=home.vault, allowance=Allowance(Mode.READ))
        yield work, home


@pytest.fixture
def both(pair):
    with engine_thread(pair[0]), engine_thread(pair[1]):
        yield Vaults([each.session() for each in pair])


def data(vaults, tool, /, **arguments):
    envelope = vaults.call(tool, arguments)
    assert envelope["ok"], envelope
    return envelope["data"]


def places(rows):
    return [(row["vault"], row["path"]) for row in rows]


def pages(vaults, tool, /, **arguments):
    while True:
        envelope = vaults.call(tool, arguments)
        assert envelope["ok"] and size_of(envelope) <= REPLY_BYTES, envelope
        yield envelope["data"]
        if not envelope["page"]["has_more"]:
            return
        arguments["cursor"] = envelope["page"]["next_cursor"]


def test_names_are_unique_and_one_vault_is_served_as_ever(box):
    folders = map(Path, ["/a/Notes", "/b/notes", "/c/Notes-2", "/d/x:y", "/"])
    assert unique_names(folders) == ["Notes", "notes-2", "Notes-2-2", "x-y", "vault"]
    assert max(len(instructions(tools, ["é" * 40] * n).encode()) for tools in ToolSet for n in range(21)) <= 2048
    assert joined([session := box.session()]) is session


def test_a_search_spans_all_under_each_ones_rules_unless_one_is_named(both):
    found = data(both, "search_notes", query="budget")["results"]
    assert set(places(found)) == {("Work", "Plan.md"), ("Work", "Office/Lease.md"), ("Home", "Food/Starter.md")}
    assert [hit["score"] for hit in found] == sorted((hit["score"] for hit in found), reverse=True)
    alone = both.call("search_notes", {"query": "budget", "vault": "home"})
    assert [hit["path"] for hit in alone["data"]["results"]] == ["Food/Starter.md"]
    assert alone["provenance"]["vault"] == "Home"
    assert both.call("search_notes", {"query": "zebra"})["coverage"] == {"state": "no_results"}
    assert both.call("list_tags", {"vault": "Play"})["error"]["details"] == {"candidates": ["Work", "Home"]}
    for wrong in ({"limit": 0}, {"limit": "many"}, {"scoop": "x"}):
        assert both.call("search_notes", {"query": "a"} | wrong)["error"]["code"] == "invalid_request"
    assert both.call("nothing")["error"]["code"] == "unknown_tool"
    assert both.call("reindex")["error"]["code"] == "permission_denied"


@pytest.mark.parametrize("models", [("none", "none"), ("none", "mini"), ("mini", "none")])
def test_the_vault_with_the_answer_leads_though_each_has_a_best_hit(pair, models):
    with engine_thread(pair[0], models[0]) as one, engine_thread(pair[1], models[1]) as other:
        for serving in (one, other):
            serving._engine.services.models.choose = lambda chosen, shared: (
                ""
            )  # They were started with different models.
        both = Vaults([each.session() for each in pair])
        for query, best in (
            ("feed the sourdough starter", "Food/Starter.md"),
            ("office lease budget", "Office/Lease.md"),
        ):
            found = data(both, "search_notes", query=query)["results"]
            assert found[0]["path"] == best and {hit["vault"] for hit in found} == {"Work", "Home"}
            assert {hit["similarity"] is None for hit in found} == {model == "none" for model in models}


def test_a_path_is_read_where_it_fits_and_is_ambiguous_if_it_fits_both(both):
    note = data(both, "read_note", path="Starter")
    assert (note["vault"], note["content"]) == ("Home", HOME["Food/Starter.md"])
    for part in ({}, {"heading": "Risks"}):
        error = both.call("read_note", {"path": "Plan.md"} | part)["error"]
        assert error["code"] == "ambiguous_target"
        assert places(error["details"]["candidates"]) == [("Work", "Plan.md"), ("Home", "Plan.md")]
    assert "beans" in data(both, "read_note", path="Plan.md", vault="Home")["content"]
    assert data(both, "read_note", path="Lease", line_start=4)["content"].startswith("The office")
    assert places(both.call("read_note", {"path": "Startre"})["error"]["details"]["candidates"])[0][0] == "Home"
    spread = data(both, "read_note", paths=["Starter", "Lease"])["vaults"]
    read = [(part["vault"], note["path"]) for part in spread for note in part["notes"] if "content" in note]
    assert read == [("Work", "Office/Lease.md"), ("Home", "Food/Starter.md")]
    assert both.call("read_note", {"paths": ["Starter", "Plan.md"]})["error"]["code"] == "ambiguous_target"
    assert "one vault" in both.call("compare_notes", {"a": "Starter", "b": "Lease"})["error"]["message"]
    assert both.call("read_note", {"path": "Private/Secret.md"})["error"]["code"] == "permission_denied"


def test_a_write_must_name_a_vault_that_allows_it(box, pair, both):
    listed = {tool["name"]: tool["inputSchema"] for tool in both.tools()}
    assert all(schema["properties"]["vault"]["enum"] == ["Work", "Home"] for schema in listed.values())
    assert "vault" in listed["write_note"]["required"] and "vault" not in listed["read_note"].get("required", [])
    note = {"path": "New.md", "content": "Text"}
    assert both.call("write_note", note)["error"]["details"] == {"candidates": ["Work", "Home"]}
    assert read_log(box.places)[0]["error"] == "invalid_request"
    assert both.call("write_note", note | {"vault": "Home"})["error"]["code"] == "permission_denied"
    assert not any((each.vault / "New.md").exists() for each in pair)
    assert both.call("write_note", note | {"vault": "Work"})["ok"]
    assert [(each.vault / "New.md").exists() for each in pair] == [True, False]


@pytest.mark.parametrize("limit", [1, 7, 50])
def test_pages_neither_repeat_nor_skip_and_stay_within_a_reply(pair, both, limit):
    for each, count in zip(pair, (5, 70) if limit > 1 else (2, 5), strict=True):
        each.write({f"Many/{n}/Note {n}.md": f"{'quince ' * (n + 1)}{'é' * 20} " * 20 for n in range(count)})
    notes = {
        (each.vault.name, f"Many/{path.parent.name}/{path.name}")
        for each in pair
        for path in each.vault.glob("Many/*/*")
    }
    hits = [hit for page in pages(both, "search_notes", query="quince", limit=limit) for hit in page["results"]]
    assert sorted(places(hits)) == sorted(notes)
    listed = list(pages(both, "list_notes", scope="Many", limit=limit))
    assert sorted(place for page in listed for place in places(page["notes"])) == sorted(notes)
    folders = [place for page in listed for place in places(page["folders"]) if place[1] != "Many"]
    assert sorted(folders) == sorted((vault, path.rpartition("/")[0]) for vault, path in notes)
    assert {page["total"] for page in listed} == {len(notes)}


def test_a_cursor_is_refused_for_another_question_and_after_a_change(pair, both):
    cursor = both.call("list_notes", {"limit": 2})["page"]["next_cursor"]
    assert both.call("list_notes", {"cursor": cursor, "sort": "date"})["error"]["code"] == "cursor_invalid"
    assert len(data(both, "list_notes", cursor=cursor, limit=50)["notes"]) == 3
    pair[1].write({"A.md": "First now."})
    assert both.call("list_notes", {"cursor": cursor})["error"]["code"] == "cursor_stale"


def test_lists_keep_their_order_and_other_replies_stand_side_by_side(both):
    due = data(both, "get_tasks", due_before="2027-01-01")["tasks"]
    assert [task["vault"] for task in due] == ["Home", "Work", "Home"]
    dated = data(both, "list_notes", sort="date", until="2026-02-15", since="2026-01-01")["notes"]
    assert places(dated) == [("Work", "Office/Lease.md"), ("Home", "Food/Starter.md")]
    status = data(both, "vault_status")["vaults"]
    assert [(row["vault"], row["notes"], row["mode"]) for row in status] == [("Work", 3, "write"), ("Home", 2, "read")]
    assert "iso" in data(both, "current_datetime")


@pytest.mark.parametrize("bound", ["due_before", "scheduled_before"])
def test_tasks_come_earliest_first_by_the_day_that_bounds_them(pair, both, bound):
    for each, months in zip(pair, ((1, 9), (5, 11)), strict=True):
        days = [f"2025-{month:02}-01" for month in reversed(months)]
        each.write({"Days.md": "".join(f"- [ ] call ⏳ {day} 📅 {day}\n" for day in days)})
    tasks = [task for page in pages(both, "get_tasks", limit=3, **{bound: "2026-01-01"}) for task in page["tasks"]]
    assert [int(task["scheduled"][5:7]) for task in tasks] == [1, 5, 9, 11]


@pytest.mark.parametrize("mode", ["keyword", "exact"])
def test_hits_that_only_their_last_save_dates_are_in_order_across_vaults(pair, both, mode):
    for each, years in zip(pair, ((2011, 2013), (2012, 2014)), strict=True):
        for year in years:
            name = f"Saved {'abcd'[year - 2011]}.md"
            each.write({name: "quince\n"})
            os.utime(each.vault / name, (saved := datetime(year, 6, 1).timestamp(), saved))
        each.session().ask("reindex")
    found = data(both, "search_notes", query="quince", mode=mode, sort="newest")["results"]
    assert [hit["title"] for hit in found] == ["Saved d", "Saved c", "Saved b", "Saved a"]


def test_a_filter_that_leaves_a_vault_one_note_does_not_lift_its_weak_hit(pair, both):
    work, home = pair
    work.write({f"Work {n}.md": f"Minutes of meeting {n}. #kept\n" for n in range(30)})
    work.write({"Jam.md": "Boil the quince with sugar. #kept\n"})
    home.write({f"Home {n}.md": f"Diary of day {n}.\n" for n in range(30)})
    home.write({"Tree.md": "Prune the quince. #kept\n"})
    for each in pair:
        each.session().ask("reindex")
    found = data(both, "search_notes", query="quince sugar")["results"]
    assert places(found) == [("Work", "Jam.md"), ("Home", "Tree.md")]
    assert data(both, "search_notes", query="quince sugar", tags="kept")["results"] == found


def test_what_engines_tell_the_merger_reaches_no_agent(both):
    assert all(set(tool) == {"name", "title", "description", "inputSchema", "annotations"} for tool in both.tools())
    for arguments in ({"query": "budget"}, {"query": "budget", "vault": "Work"}):
        assert set(both.call("search_notes", arguments)) == {"protocol", "ok", "data", "page", "coverage", "provenance"}


@pytest.mark.parametrize("budget", [40, 150, 2000])
def test_context_cites_each_vault_within_one_budget(pair, both, budget):
    got = data(both, "context_for_query", query="budget", budget_tokens=budget)
    cited = re.findall(r"^\[(\d+)\] (\w+): (.*?\.md)", got["text"], re.MULTILINE)
    assert cited and cited == [(str(n), *place) for n, place in enumerate(places(got["sources"]), 1)]
    assert len(got["text"].encode()) <= 4 * budget
    assert got["truncated"] or len(cited) == 3
    assert budget < 2000 or len(cited) == 3


def test_a_word_is_not_absent_because_its_vault_got_no_share_of_the_context(both):
    got = data(both, "context_for_query", query="office lease years sourdough zebra", budget_tokens=60)
    assert {source["vault"] for source in got["sources"]} == {"Work"}
    assert got["absent"] == ["zebra"] and got["truncated"]


@pytest.mark.parametrize("how", ["unmounted", "hung"])
def test_a_vault_that_is_away_makes_the_answer_partial_and_is_named(pair, both, monkeypatch, how):
    both.tools()
    home, back = pair[1].vault, threading.Event()
    if how == "unmounted":
        home.rename(home.with_name("Away"))
    else:
        monkeypatch.setattr(asking, "wait", lambda futures, _: wait(list(futures)[:1]))
        monkeypatch.setattr(both.sessions["Home"], "call_with_images", lambda *_, **__: back.wait())
    try:
        for tool, arguments in (("search_notes", {"query": "budget"}), ("read_note", {"path": "Plan.md"})):
            reply = both.call(tool, arguments)
            assert reply["coverage"]["state"] == "partial" and "Home" in reply["coverage"]["reason"]
            assert "spring launch" in str(reply["data"])
        error = both.call("read_note", {"path": "Starter"})["error"]
        assert error["code"] != "not_found" and error["details"]["vault"] == "Home"
    finally:
        back.set()


async def test_research_ids_and_addresses_lead_back_to_their_vault(pair, both):
    async with Client(build(Vaults([each.session(tools="research") for each in pair]))) as client:
        hits = (await client.call_tool("search", {"query": "Plan"})).structured_content["results"]
        assert {hit["id"] for hit in hits} >= {"Work:Plan.md", "Home:Plan.md"}
        for hit in hits:
            note = (await client.call_tool("fetch", {"id": hit["id"]})).structured_content
            assert (note["id"], note["url"]) == (hit["id"], hit["url"])
            text = {"Work": WORK, "Home": HOME}[hit["vault"]][hit["path"]]
            assert note["text"] == (await client.read_resource(hit["url"])).contents[0].text == text
        tree = json.loads((await client.read_resource("vault://tree")).contents[0].text)
        assert [(row["vault"], len(row["notes"])) for row in tree["vaults"]] == [("Work", 3), ("Home", 2)]


def test_setup_joins_a_clients_entries_on_request_and_keeps_those_of_several_vaults(box, pair, monkeypatch):
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(box.home))
    work, home = (each.vault for each in pair)
    file = register(App.CLAUDE_CODE, work).file
    config = json.loads(file.read_text())
    arguments = config["mcpServers"]["brain"]["args"]
    arguments[3:] = ["--vault", str(home), "--mode", "read"]
    file.write_text(json.dumps(config))
    assert not register(App.CLAUDE_CODE, home).changed and not register(App.CLAUDE_CODE, work).changed

    assert register(App.CLAUDE_CODE, home, every=True).name == "brain"
    assert not any(register(App.CLAUDE_CODE, vault).changed for vault in (work, home))
    assert registered(App.CLAUDE_CODE, work)["args"] == ["mcp", "--all-vaults", "--mode", "read"]
    assert list(json.loads(file.read_text())["mcpServers"]) == ["brain"]


@pytest.mark.slow
async def test_the_command_serves_all_vaults_though_one_is_missing_and_setup_offers_it(box, pair):
    change_access(box.places, vault=box.home / "Drive", allowance=Allowance())
    try:
        assert "--all-vaults" in box.run("setup", str(pair[1].vault), named=False).stdout
        command = StdioServerParameters(command=box.executable, args=["mcp", "--all-vaults"], env=dict(os.environ))
        async with Client(command) as client:
            reply = (await client.call_tool("search_notes", {"query": "budget"})).structured_content
            assert '"Work", "Home", "Drive"' in client.instructions
        assert {hit["vault"] for hit in reply["data"]["results"]} == {"Work", "Home"}
        assert "Drive" in reply["coverage"]["reason"]
    finally:
        for each in pair:
            Link(each.vault, each.places).stop()


def test_a_question_about_a_time_goes_to_the_vault_with_notes_of_that_time(pair):
    work, home = pair
    day = f"{date.today() - timedelta(1)}.md"
    work.write({f"Manual {n}.md": f"What I did yesterday: the button {n} opens yesterday's note.\n" for n in range(12)})
    home.write({day: "Ran 3 km.\n"})
    with engine_thread(work), engine_thread(home):
        both = Vaults([each.session() for each in pair])
        assert places(data(both, "search_notes", query="what did I do yesterday")["results"])[0] == ("Home", day)
        assert "Ran 3 km" in data(both, "context_for_query", query="what did I do yesterday")["text"]


def test_an_exact_search_names_the_attachments_of_every_vault(pair):
    pair[1].write({"invoice.txt": "ZX81"})
    with engine_thread(pair[0]), engine_thread(pair[1]):
        vaults = Vaults([each.session() for each in pair])
        pair[1].session().ask("reindex")
        found = data(vaults, "search_notes", query="ZX81", mode="exact")
    assert found["attachments"] == [{"vault": "Home", "path": "invoice.txt"}]


def test_an_operator_that_fits_one_vault_filters_them_all(both):
    found = data(both, "search_notes", query="tag:chores feed")
    assert [(row["vault"], row["path"]) for row in found["results"]] == [("Work", "Office/Kitchen rota.md")]
    assert data(both, "search_notes", query="tag:chores path:Food feed")["results"] == []


@pytest.mark.parametrize("budget", [{}, {"budget_tokens": 150}])
def test_the_pages_of_a_joined_context_give_every_vaults_passages_once(pair, both, budget):
    for box, name in zip(pair, ("work", "home"), strict=True):
        box.write(
            {f"Quince {n}.md": f"Quince crate {name}-{n} is full. " + f"Jar {n} is sealed. " * 9 for n in range(25)}
        )
    texts = []
    cursor = {}
    while not texts or cursor:
        reply = both.call("context_for_query", {"query": "quince crate", **budget, **cursor})
        texts.append(reply["data"]["text"])
        cursor = {"cursor": reply["page"]["next_cursor"]} if reply["page"]["has_more"] else {}

    assert len(texts) > 1
    assert ["".join(texts).count(f"{name}-{n} is") for name in ("work", "home") for n in range(25)] == [1] * 50

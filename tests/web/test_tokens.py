"""Named tokens: they last, they only narrow, and they end when revoked."""

import json
import time
from dataclasses import replace

import anyio
import pytest
from typer.testing import CliRunner

import brain.cli.tokens
from brain.access.audit import read_log
from brain.access.grants import Access, Allowance, Grant, Mode
from brain.access.moved_vaults import follow_move
from brain.access.password import set_password
from brain.access.token_upgrade import upgrade_tokens
from brain.access.tokens import Token, Tokens
from brain.base.errors import BrainError
from brain.mcp import announce, calls
from tests.frontends.test_protocol import until
from tests.inprocess import bearer, engine_thread, web_thread
from tests.web.test_transports import both_transports, call, connect

pytestmark = pytest.mark.anyio


@pytest.fixture
def tokens(box, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    box.write({"Work/Plan.md": "The budget.\n", "Life/Diary.md": "A zebra in the budget.\n"})
    box.access(mode="write")
    return Tokens(box.places.config)


@pytest.fixture
def web(box, tokens):
    with engine_thread(box), web_thread(box.session()) as web:
        yield web


def command(*words):
    return CliRunner().invoke(brain.cli.tokens.app, ["token", *words], catch_exceptions=False)


def test_the_command_prints_a_token_once_and_stores_only_its_hash(box, tokens):
    made = json.loads(
        command("create", "laptop", "--mode", "read", "--context", "work/", "--expires", "90d", "--json").stdout
    )
    plain = command("create", "phone").stdout.strip()
    listed = json.loads(command("list", "--json").stdout)["tokens"]
    assert [(row["name"], row["mode"], row["contexts"]) for row in listed] == [
        ("laptop", "read", ["Work"]),
        ("phone", "write", None),
    ]
    shown = tokens.file.read_text() + command("list").output + json.dumps(listed)
    assert made["token"] not in shown and plain not in shown
    assert tokens.file.stat().st_mode & 0o077 == 0

    for days, holds in ((1, True), (89, True), (91, False)):
        later = Tokens(box.places.config, lambda days=days: time.time() + days * 86400)
        assert bool(later.find(made["token"], box.vault)) == holds and later.find(plain, box.vault).name == "phone"
    command("revoke", "Phone")
    assert tokens.find(plain, box.vault) is None and tokens.find(made["token"], box.vault)


@pytest.mark.parametrize("words", [["Laptop"], ["a\nb"], [""], ["x" * 41], ["new", "--context", "Wrok"]])
def test_a_taken_or_odd_name_and_an_unknown_context_are_refused(tokens, words):
    tokens.create(Token("laptop"))
    with pytest.raises(BrainError):
        command("create", *words)
    assert len(tokens.all()) == 1


@pytest.mark.parametrize("span", ["90", "0d", "-1d", "soon", "999999y"])
def test_a_bad_span_is_wrong_usage(tokens, span):
    assert command("create", "new", "--expires", span).exit_code == 2
    assert not tokens.all()


def rights(tokens, secret, vault):
    token = tokens.find(secret, vault)
    return token and (token.mode, token.contexts)


def test_a_token_gets_the_present_vault_as_it_is_unless_more_is_asked_for(box, tokens):
    (second := box.vault.with_name("second")).mkdir()
    (later := box.vault.with_name("later")).mkdir()
    box.access(mode="add", allowedContexts=["Work"], vaults={str(second): {"mode": "write"}})
    plain = command("create", "plain").stdout.strip()
    more = command("create", "more", "--mode", "write")
    every = command("create", "every", "--all-vaults").stdout.strip()
    assert "only narrows" in more.stderr

    box.access(mode="write", vaults={str(second): {"mode": "write"}, str(later): {"mode": "write"}})
    vaults = (box.vault, second, later)
    assert [rights(tokens, plain, vault) for vault in vaults] == [("add", ("Work",)), None, None]
    assert rights(tokens, more.stdout.strip(), box.vault) == ("write", ("Work",))
    assert [rights(tokens, every, vault) for vault in vaults] == [("add", ("Work",)), ("write", None), None]
    assert [len(summary["vaults"]) for summary in tokens.summaries()] == [1, 1, 2]
    command("revoke", "every")
    assert not any(tokens.find(every, vault) for vault in vaults)


def test_a_token_from_the_console_gets_no_more_than_agents_have_now(box, tokens, web):
    def create(mode):
        return web.post("/api/tokens", json={"name": mode, "mode": mode, "days": None}, headers=web.owner())

    box.access(mode="add", allowedContexts=["Work"])
    assert "Allow write under Access first" in create("write").json()["error"]["message"]
    assert rights(tokens, create("add").json()["token"], box.vault) == ("add", ("Work",))

    box.places.access_file.write_text("{")
    assert [token["name"] for token in web.get("/api/tokens", headers=web.owner()).json()["tokens"]] == ["add"]


def test_a_token_follows_its_vault_and_opens_no_new_one_at_the_old_path(box, tokens):
    secret = command("create", "laptop").stdout.strip()
    box.engine()
    box.close()
    moved = box.vault.rename(box.vault.with_name("moved"))
    follow_move(box.places, moved)
    box.vault.mkdir()

    assert rights(tokens, secret, moved) == ("write", None)
    assert rights(tokens, secret, box.vault) is None


def store_as_released(tokens, *wanted):
    """Their secrets. 1.x wrote the same file, without `limits`."""
    made = [tokens.create(token) for token in wanted]
    stored = json.loads(tokens.file.read_text())
    for entry in stored["tokens"]:
        del entry["limits"]
    tokens.file.write_text(json.dumps(stored))
    return made


def test_a_released_token_keeps_each_vault_as_it_was_before_the_first_command(box, tokens):
    (second := box.vault.with_name("second")).mkdir()
    (later := box.vault.with_name("later")).mkdir()
    box.access(mode="read", allowedContexts=["Work"], vaults={str(second): {"mode": "write"}})
    anywhere, named = store_as_released(tokens, Token("anywhere"), Token("named", vault=str(box.vault)))

    assert box.run("access", "on", "--mode", "write").returncode == 0
    box.access(mode="write", vaults={str(second): {"mode": "write"}, str(later): {"mode": "write"}})
    upgrade_tokens(box.places)

    vaults = (box.vault, second, later)
    assert [rights(tokens, anywhere, vault) for vault in vaults] == [("read", ("Work",)), ("write", None), None]
    assert [rights(tokens, named, vault) for vault in vaults] == [("read", ("Work",)), None, None]


@pytest.mark.parametrize(("served_with", "kept"), [(None, "read"), ("write", "write")])
def test_in_a_vault_that_was_not_set_up_a_released_token_keeps_its_servers_mode(box, served_with, kept):
    box.write({"A.md": "a"})
    box.engine()
    box.close()
    tokens = Tokens(box.places.config)
    (secret,) = store_as_released(tokens, Token("old"))
    upgrade_tokens(box.places)
    box.access(mode="write")

    with engine_thread(box):
        for mode in (served_with, "write"):
            with web_thread(box.session(mode)) as web:
                assert web.mcp(secret).status_code == 200
            assert rights(tokens, secret, box.vault) == (kept, None)


def test_a_released_token_outlasts_a_damaged_access_file(box, tokens):
    secret, _ = store_as_released(tokens, Token("old"), Token("other"))
    box.places.access_file.write_text("{")
    upgrade_tokens(box.places)
    tokens.revoke("other")

    box.access(mode="add")
    upgrade_tokens(box.places)
    assert rights(tokens, secret, box.vault) == ("add", None)


def test_a_ceiling_never_gives_more(box):
    asks = Grant(ceiling=Allowance(Mode.WRITE, ("WORK", "Life")))
    assert Access().allow(box.vault, asks).mode == Mode.READ
    entry = Access(vaults={box.vault: Allowance(Mode.ADD, ("Work", "Play"))})
    assert entry.allow(box.vault, asks) == Allowance(Mode.ADD, ("Work",))
    assert entry.allow(box.vault, replace(asks, mode=Mode.READ)).mode == Mode.READ
    assert entry.allow(box.vault, Grant(ceiling=Allowance(Mode.READ, ("Life",)))) == Allowance(Mode.READ, ())


@both_transports
@pytest.mark.parametrize("mode", ["legacy", "auto"])
async def test_one_agent_writes_in_its_context_while_another_only_reads(box, tokens, web, transport, mode):
    keys = [
        tokens.create(Token("worker", Mode.WRITE, ("Work",), vault=str(box.vault))),
        tokens.create(Token("reader", Mode.READ, vault=str(box.vault))),
    ]
    async with (
        connect(web, transport, bearer(keys[0]), mode) as worker,
        connect(web, transport, bearer(keys[1]), mode) as reader,
    ):
        assert "write_note" not in [tool.name for tool in (await reader.list_tools()).tools]
        assert "zebra" in str(await call(reader, "search_notes", query="budget"))
        assert "zebra" not in str(await call(worker, "search_notes", query="budget"))
        assert "Life" not in (await worker.read_resource("vault://tree")).contents[0].text
        for client, path in ((reader, "Work/A.md"), (worker, "Life/A.md")):
            assert (await call(client, "write_note", path=path, content="x"))["error"]["code"] == "permission_denied"
        assert (await call(worker, "write_note", path="Work/A.md", content="x"))["ok"]
    assert [entry["client"] for entry in read_log(box.places, 3)] == ["worker", "worker", "reader"]


@pytest.mark.parametrize("mode", ["legacy", "auto"])
async def test_progress_and_cancellation_work_over_http(box, tokens, web, monkeypatch, mode):
    monkeypatch.setattr(calls, "PROGRESS_SECONDS", 0.05)
    reports, note = [], {"path": "Work/New.md", "content": "Text"}

    async def report(progress, total, message):
        reports.append(message)

    async with connect(web, "streamable", bearer(tokens.create(Token("worker", vault=str(box.vault)))), mode) as client:
        with box.engine().services.history.write_lock():
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(lambda: client.call_tool("write_note", note, progress_callback=report))
                await until(lambda: any("another change" in message for message in reports))
                tasks.cancel_scope.cancel()
            await until(lambda: read_log(box.places))
    assert read_log(box.places)[0]["error"] == "cancelled" and not (box.vault / "Work/New.md").exists()


async def test_a_changed_mode_is_announced_over_http_until_the_session_ends(box, tokens, web, monkeypatch):
    monkeypatch.setattr(announce, "CHECK_SECONDS", 0.02)
    watching, watch = [], announce._Offer.watch

    async def counted(offer, tell):
        watching.append(offer)
        try:
            await watch(offer, tell)
        finally:
            watching.remove(offer)

    monkeypatch.setattr(announce._Offer, "watch", counted)
    key = tokens.create(Token("worker", vault=str(box.vault)))
    session = {"Mcp-Session-Id": web.mcp(key).headers["mcp-session-id"]} | bearer(key)
    session |= {"Accept": "application/json, text/event-stream"}
    web.post("/mcp", json={"jsonrpc": "2.0", "method": "notifications/initialized"}, headers=session)
    async with (
        connect(web, "streamable", bearer(key), "auto") as client,
        client.listen(tools_list_changed=True) as events,
    ):
        await until(lambda: len(watching) == 2)
        with web.stream("GET", "/mcp", headers=session) as stream, anyio.fail_after(60):
            box.access(mode="read")
            assert type(await anext(aiter(events))).__name__ == "ToolsListChanged"
            assert "tools/list_changed" in next(line for line in stream.iter_lines() if line.startswith("data:"))
    web.delete("/mcp", headers=session)
    await until(lambda: not watching)


def test_mcp_needs_a_token_that_holds(box, tokens, web):
    assert web.mcp("").status_code == 401
    good = tokens.create(Token("good", vault=str(box.vault)))
    expired = tokens.create(Token("old", vault=str(box.vault), expires=time.time() - 1))
    elsewhere = tokens.create(Token("other", vault=str(box.home)))
    stored_hash = next(iter(tokens.all()[0].hashes))
    assert {web.mcp(bad).status_code for bad in ("", "wrong", good[:-1], expired, elsewhere, stored_hash)} == {401}
    assert web.mcp(good).status_code == 200
    assert web.get("/api/access", headers=bearer(good)).status_code == 403

    set_password(box.places.auth_file, "correct horse")
    login = web.post("/api/auth/login", json={"password": "correct horse"}).json()["token"]
    assert web.mcp(good).status_code == web.mcp(login).status_code == 200
    set_password(box.places.auth_file, None)

    tokens.revoke_where(lambda token: True)
    assert web.mcp(good).status_code == web.mcp("").status_code == 401


def test_a_session_belongs_to_its_token_and_revoking_ends_its_stream(box, tokens, web):
    first, second = (
        tokens.create(Token("first", vault=str(box.vault))),
        tokens.create(Token("second", vault=str(box.vault))),
    )
    session = web.mcp(first).headers["mcp-session-id"]
    assert web.mcp(second, "ping", Mcp_Session_Id=session).status_code == 404
    assert web.mcp(first, "ping", Mcp_Session_Id=session).status_code == 200
    with web.stream("GET", "/mcp/sse", headers=bearer(first)) as stream:
        lines = stream.iter_lines()
        assert next(lines) == "event: endpoint"
        tokens.revoke("first")
        # A stream that stays open goes on to send pings, which start with a colon.
        assert not any(line.startswith(":") for line in lines)
    assert web.mcp(second).status_code == 200


@pytest.mark.parametrize(
    "damage",
    [('"tokens"', "tokens"), ('"contexts"', '"context"'), ('"read"', '"all"'), ('"expires": null', '"expires": NaN')],
)
def test_a_damaged_file_lets_nobody_in_and_is_not_overwritten(box, tokens, web, damage):
    key = tokens.create(Token("reader", Mode.READ, ("Work",), vault=str(box.vault)))
    tokens.file.write_text(text := tokens.file.read_text().replace(*damage))
    assert {web.mcp(sent).status_code for sent in (key, "")} == {403}
    assert "tokens.json" in web.mcp(key).text
    with pytest.raises(BrainError):
        tokens.create(Token("new"))
    assert tokens.file.read_text() == text


@pytest.mark.slow
def test_a_token_of_yesterday_opens_a_server_started_since_behind_a_tunnel(box, tokens, serve):
    key = Tokens(box.places.config, lambda: time.time() - 25 * 3600).create(Token("saved", vault=str(box.vault)))
    set_password(box.places.auth_file, "correct horse")
    http = serve("serve", "--public-url", "https://Notes.example.org:443/mcp").http
    tunnel = {"Host": "notes.example.org"}
    with http.stream("GET", "/mcp/sse", headers=tunnel | bearer(key)) as stream:
        assert stream.status_code == 200
    metadata = "https://notes.example.org/.well-known/oauth-protected-resource/mcp"
    challenge = http.post("/mcp", headers=tunnel).headers["www-authenticate"]
    assert challenge == f'Bearer resource_metadata="{metadata}", scope="read add write"'
    assert (
        http.get("/.well-known/oauth-authorization-server", headers=tunnel).json()["issuer"]
        == "https://notes.example.org"
    )


def test_the_log_names_a_refused_token_and_says_why_but_its_bearer_is_not_told(box, web, tokens):
    secrets = {
        "laptop": tokens.create(Token("laptop", vault=str(box.vault))),
        "phone": tokens.create(Token("phone", vault=str(box.vault), expires=1)),
        "tablet": tokens.create(Token("tablet", vault=str(box.home))),
    }
    tokens.revoke("laptop")
    answers = {web.mcp(secret).text for secret in (*secrets.values(), "brain_guessed")}
    assert len(answers) == 1
    logged = [(entry["client"], json.loads(entry["detail"])["reason"]) for entry in reversed(read_log(box.places))]
    assert logged[:3] == [
        ("laptop", "The token laptop has been revoked."),
        ("phone", "The token phone has expired."),
        ("tablet", "The token tablet is not for this vault."),
    ]
    assert logged[3][0] == "http"
    assert not any(secrets["laptop"] in file.read_text() for file in box.places.config.glob("*.json"))


def test_a_request_for_approval_lapses_with_its_token_and_not_with_a_namesake(box, web, tokens):
    def ask(session):
        return session.call("delete_note", {"path": "Work/Plan.md"}, caller="app")["error"]["details"]["approval_id"]

    token = tokens.find(tokens.create(Token("app", vault=str(box.vault))), box.vault)
    by_token, over_stdio = ask(box.session().within(token.ceiling)), ask(box.session())
    assert len(box.engine().ask("approvals")["approvals"]) == 2
    tokens.revoke("app")
    tokens.create(Token("app", vault=str(box.vault)))
    found = box.engine().ask("approvals")
    assert [each["id"] for each in found["approvals"]] == [over_stdio]
    assert [(each["id"], each["cause"]) for each in found["lapsed"]] == [
        (by_token, "its token has been revoked or has expired")
    ]

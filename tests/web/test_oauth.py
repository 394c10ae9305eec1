"""OAuth on loopback: the whole flow, and each refusal. No redirect that leaves loopback is followed."""

import base64
import hashlib
import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace
from urllib.parse import parse_qsl, urlencode, urlsplit

import httpx2
import pytest
from mcp import Client
from mcp.client.oauth import BrowserAuth
from mcp.client.streamable_http import streamable_http_client
from playwright.sync_api import expect, sync_playwright
from typer.testing import CliRunner

import brain.cli.serve
from brain.access.audit import read_log
from brain.access.password import set_password
from brain.access.tokens import GRANT_SECONDS, Token, Tokens
from brain.base.errors import BrainError
from brain.web import oauth_clients
from brain.web.oauth import challenges, provider, refreshes
from brain.web.public_url import PublicUrl
from tests.inprocess import bearer, engine_thread, web_thread
from tests.programs import require
from tests.web.console.steps import OFFLINE

pytestmark = pytest.mark.anyio
PASSWORD, VERIFIER, CALLBACK = "correct horse", "v" * 50, "http://127.0.0.1:9/callback"
CHALLENGE = base64.urlsafe_b64encode(hashlib.sha256(VERIFIER.encode()).digest()).decode().rstrip("=")


@pytest.fixture
def tokens(box, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    box.write({"Work/Plan.md": "The budget.\n", "Life/Diary.md": "A zebra in the budget.\n"})
    box.access(mode="write")
    set_password(box.places.auth_file, PASSWORD)
    with engine_thread(box):
        yield Tokens(box.places.config)


@pytest.fixture
def clock(monkeypatch):
    """The time by which the grace of a refresh is counted. It stands still until a test moves `now`.

    `waits` has the seconds for which each 401 would have been held.
    """
    clock = SimpleNamespace(now=0, time=lambda: clock.now, waits=[])

    async def sleep(seconds):
        clock.waits.append(seconds)

    monkeypatch.setattr(refreshes, "time", clock)
    monkeypatch.setattr(challenges, "monotonic", clock.time)
    monkeypatch.setattr(challenges, "sleep", sleep)
    return clock


@pytest.fixture
def web(box, tokens, clock):
    with web_thread(box.session(), oauth=True) as web:
        yield web


def query(url):
    return dict(parse_qsl(urlsplit(url).query))


def register(web, **metadata):
    return web.post("/register", json={"client_name": "Test", "redirect_uris": [CALLBACK]} | metadata)


class Flow:
    """A client that takes each step by hand."""

    def __init__(self, web, **metadata):
        self.web, registered = web, register(web, **metadata).json()
        self.client = {key: registered[key] for key in ("client_id", "client_secret")}
        self.callback = registered["redirect_uris"][0]

    def address(self, **changes):
        params = {"client_id": self.client["client_id"], "response_type": "code", "redirect_uri": self.callback}
        params |= {"code_challenge": CHALLENGE, "state": "s&1", "resource": f"{self.web.url}/mcp"} | changes
        return f"/authorize?{urlencode({key: value for key, value in params.items() if value is not None})}"

    def ask(self, **changes):
        page, _, request = self.web.get(self.address(**changes)).headers["location"].partition("#")
        assert page == f"{self.web.url}/consent"
        return request

    def code(self, mode="read", **changes):
        answer = self.web.post("/api/consent", json={"id": self.ask(**changes), "mode": mode}, headers=self.web.owner())
        return query(answer.json()["redirect"])["code"]

    def exchange(self, code, **changes):
        form = {"grant_type": "authorization_code", "code": code, "code_verifier": VERIFIER}
        return self.web.post("/token", data=self.client | form | {"redirect_uri": self.callback} | changes).json()

    def refresh(self, issued, **changes):
        form = {"grant_type": "refresh_token", "refresh_token": issued["refresh_token"]}
        return self.web.post("/token", data=self.client | form | changes).json()

    def opens(self, issued):
        return self.web.mcp(issued["access_token"]).status_code == 200


async def test_the_sdks_client_finds_its_way_in_and_gets_what_the_owner_chose(box, tokens, web):
    def consent(url):
        while "/consent#" not in url:
            assert urlsplit(url).hostname in ("127.0.0.1", "localhost")
            url = web.get(url).headers["location"]
        decision = {"id": url.partition("#")[2], "mode": "add", "contexts": ["Work"]}
        web.get(web.post("/api/consent", json=decision, headers=web.owner()).json()["redirect"])

    async def open_url(url):
        browser.submit(consent, url)

    with ThreadPoolExecutor(1) as browser:
        auth = BrowserAuth(client_name="Phone App", open_url=open_url)
        async with (
            httpx2.AsyncClient(auth=auth, timeout=120) as http,
            Client(streamable_http_client(f"{web.url}/mcp", http_client=http)) as client,
        ):
            listed = {tool.name for tool in (await client.list_tools()).tools}
            found = (await client.call_tool("search_notes", {"query": "budget"})).structured_content
    assert "create_page" in listed and "write_note" not in listed
    assert [hit["path"] for hit in found["data"]["results"]] == ["Work/Plan.md"]
    assert read_log(box.places)[0]["client"] == "phone-app"
    assert [(row["name"], row["kind"], row["mode"]) for row in tokens.summaries()] == [("phone-app", "oauth", "add")]


def test_only_the_owner_consents_and_only_once(web, tokens):
    flow = Flow(web)
    granted, request = flow.exchange(flow.code()), flow.ask()
    login = web.post("/api/auth/login", json={"password": PASSWORD}).json()["token"]
    strangers = [{}, bearer(login), bearer(granted["access_token"]), {"X-Console-Key": granted["access_token"]}]
    for headers in [*strangers, web.owner() | {"Origin": "https://other.example"}]:
        assert web.post("/api/consent", json={"id": request, "mode": "write"}, headers=headers).status_code in (
            401,
            403,
        )
        assert web.get("/api/consent", params={"id": request}, headers=headers).status_code in (401, 403)
        assert web.get("/api/access", headers=headers).status_code in (401, 403)
    assert flow.exchange(request)["error"] == "invalid_grant"

    denied = web.post("/api/consent", json={"id": request, "mode": None}, headers=web.owner()).json()["redirect"]
    assert denied.startswith(CALLBACK) and query(denied) == {"error": "access_denied", "state": "s&1", "iss": web.url}
    assert web.post("/api/consent", json={"id": request, "mode": "read"}, headers=web.owner()).status_code == 404
    assert len(tokens.all()) == 1


def test_the_consent_pages_sign_in_opens_one_decision_and_nothing_else(web):
    flow = Flow(web)
    assert web.post("/api/auth/consent", json={"password": "wrong"}).status_code == 401
    key = web.post("/api/auth/consent", json={"password": PASSWORD}).json()["key"]
    headers = {"X-Consent-Key": key, "X-Console-Key": key}
    assert web.get("/api/access", headers=headers).status_code == web.mcp(key).status_code == 401

    for status in (200, 401):
        assert web.post("/api/consent", json={"id": flow.ask(), "mode": "read"}, headers=headers).status_code == status


def test_the_console_keeps_the_password_that_oauth_needs_and_tokens_work_without_it(box, web, tokens):
    secret = tokens.create(Token("laptop", vault=str(box.vault)))
    removal = web.put("/api/password", json={"current": PASSWORD, "password": None}, headers=web.owner())
    assert removal.status_code == 409 and "--public-url" in removal.text

    set_password(box.places.auth_file, None)
    assert (web.mcp(secret).status_code, web.mcp("").status_code) == (200, 401)


def test_a_bad_authorization_request_never_reaches_the_owner(web):
    flow = Flow(web)
    near = [f"{CALLBACK}/", f"{CALLBACK}?x=1", f"{CALLBACK}2", "https://other.example/"]
    near += [CALLBACK.replace(*change) for change in (("//", "//a@"), ("127.0.0.1", "localhost"), ("http", "https"))]
    for changes in [{"client_id": "unknown"}, *({"redirect_uri": uri} for uri in near)]:
        assert web.get(flow.address(**changes)).status_code == 400, changes
    for error, changes in (
        ("invalid_request", {"code_challenge": None}),
        ("invalid_request", {"code_challenge": ""}),
        ("invalid_request", {"code_challenge_method": "plain"}),
        ("invalid_request", {"state": "s" * 5000}),
        ("unsupported_response_type", {"response_type": "token"}),
        ("invalid_target", {"resource": "https://other.example/mcp"}),
        ("invalid_target", {"resource": f"{web.url}/api"}),
    ):
        location = web.get(flow.address(**changes)).headers["location"]
        assert location.startswith(CALLBACK) and query(location)["error"] == error and "code" not in query(location)
        assert query(location)["iss"] == web.url


def test_a_loopback_redirect_may_have_any_port_and_no_other_may(web):
    flow = Flow(web, redirect_uris=["http://127.0.0.1:33418", "https://app.example/redirect"])
    flow.callback = "http://127.0.0.1:50123/"
    assert flow.opens(flow.exchange(flow.code()))
    assert web.get(flow.address(redirect_uri="https://app.example:8443/redirect")).status_code == 400


def test_the_redirect_names_the_issuer_as_the_metadata_promises(web):
    metadata = web.get("/.well-known/oauth-authorization-server").json()
    answer = web.post("/api/consent", json={"id": Flow(web).ask(), "mode": "read"}, headers=web.owner()).json()
    assert metadata["authorization_response_iss_parameter_supported"]
    assert query(answer["redirect"])["iss"] == metadata["issuer"]


def test_any_site_may_begin_oauth_and_a_grant_works_only_from_its_clients_own(box, web, tokens):
    site = {"Origin": "https://app.example"}
    for path in ("oauth-authorization-server", "oauth-protected-resource", "oauth-protected-resource/mcp"):
        assert web.get(f"/.well-known/{path}", headers=site).headers["access-control-allow-origin"] == "*"
    assert web.post("/register", json={"redirect_uris": [CALLBACK]}, headers=site).status_code == 201
    assert web.post("/token", headers=site).headers["access-control-allow-origin"] == "*"
    preflight = site | {"Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": "authorization"}
    assert web.options("/mcp", headers=preflight).status_code == 200
    assert web.options("/api/consent", headers=preflight).status_code == 403
    challenge = web.mcp("", **site)
    assert challenge.status_code == 401 and "WWW-Authenticate" in challenge.headers["access-control-expose-headers"]

    flow = Flow(web, redirect_uris=["https://app.example/callback"])
    granted = flow.exchange(flow.code())["access_token"]
    assert web.mcp(granted, **site).status_code == 200
    for other in ("https://other.example", "https://app.example:8443", "http://app.example", "null"):
        assert web.mcp(granted, Origin=other).status_code == 403, other
    login = web.post("/api/auth/login", json={"password": PASSWORD}).json()["token"]
    for secret in (login, tokens.create(Token("laptop", vault=str(box.vault)))):
        assert web.mcp(secret, **site).status_code == 403
    assert web.post("/api/auth/login", json={"password": PASSWORD}, headers=site).status_code == 403


def test_a_code_needs_its_client_verifier_redirect_and_resource_and_is_used_once(web, tokens, monkeypatch):
    flow, other = Flow(web), Flow(web)
    for error, changes in (
        ("invalid_grant", {"code_verifier": "w" * 50}),
        ("invalid_grant", {"code_verifier": CHALLENGE}),
        ("invalid_grant", other.client),
        ("invalid_client", {"client_secret": "wrong"}),
        ("invalid_request", {"redirect_uri": f"{CALLBACK}2"}),
        ("invalid_target", {"resource": "https://other.example/mcp"}),
        ("unsupported_grant_type", {"grant_type": "client_credentials"}),
    ):
        assert flow.exchange(flow.code(), **changes)["error"] == error, changes
    assert not tokens.all()

    issued = flow.exchange(code := flow.code())
    assert flow.opens(issued)
    assert flow.exchange(code)["error"] == "invalid_grant" and not flow.opens(issued)
    monkeypatch.setattr(provider, "CODE_SECONDS", -1)
    assert flow.exchange(flow.code())["error"] == "invalid_grant"


def test_refresh_tokens_rotate_and_one_that_is_replayed_after_the_grace_ends_the_grant(web, tokens, clock):
    flow, other = Flow(web), Flow(web)
    first = flow.exchange(flow.code())
    assert web.mcp(first["refresh_token"]).status_code == 401
    assert flow.refresh({"refresh_token": first["access_token"]})["error"] == "invalid_grant"
    assert other.refresh(first)["error"] == "invalid_grant"
    assert flow.refresh(first, scope="write")["error"] == "invalid_scope"
    third = flow.refresh(second := flow.refresh(first))
    assert [flow.opens(issued) for issued in (first, second, third)] == [True, True, True]
    assert len({issued["refresh_token"] for issued in (first, second, third)}) == 3
    assert not any(third[key] in tokens.file.read_text() for key in ("access_token", "refresh_token"))

    clock.now += refreshes.GRACE_SECONDS - 1
    assert flow.refresh(first) == third
    clock.now += 2
    assert flow.refresh(first)["error"] == "invalid_grant"
    assert not flow.opens(third) and flow.refresh(third)["error"] == "invalid_grant" and not tokens.all()


def test_refreshes_at_once_all_get_the_same_secrets(web, tokens, clock):
    flow = Flow(web)
    first = flow.exchange(flow.code())
    with ThreadPoolExecutor(6) as pool:
        second, *others = pool.map(flow.refresh, [first] * 6)
    assert flow.opens(second) and others == [second] * 5
    # A client that has saved one reply may refresh again before it saves the others.
    assert flow.refresh(second) == second

    clock.now += refreshes.GRACE_SECONDS + 1
    third = flow.refresh(second)
    assert flow.opens(third) and third["refresh_token"] != second["refresh_token"]
    tokens.revoke("test")
    assert flow.refresh(second)["error"] == "invalid_grant"


def test_the_refusals_that_cross_a_refresh_are_held_until_one_moment(web, clock):
    flow = Flow(web)
    first = flow.exchange(flow.code())
    assert flow.refresh({"refresh_token": "made.up"})["error"] == "invalid_grant"
    assert web.mcp("stale").status_code == 401

    for clock.now in (10, 10.25):
        assert flow.opens(flow.refresh(first))
        assert web.mcp("stale").status_code == 401
    clock.now = 10 + challenges.HOLD_SECONDS
    assert web.mcp("stale").status_code == 401

    assert clock.waits == [0, challenges.HOLD_SECONDS, challenges.HOLD_SECONDS - 0.25, 0]


def test_an_access_token_lasts_a_week_and_an_unused_grant_ninety_days(box, web):
    flow = Flow(web)
    issued = flow.exchange(flow.code())
    assert issued["expires_in"] == 7 * 24 * 3600
    later = Tokens(box.places.config, lambda: time.time() + issued["expires_in"] + 1)
    assert later.find(issued["access_token"], box.vault) is None and (renewed := later.rotate(issued["refresh_token"]))
    assert Tokens(box.places.config, lambda: time.time() + 2 * GRANT_SECONDS).rotate(renewed.refresh) is None


@pytest.mark.parametrize("ending", ["owner", "client", "new password"])
def test_a_grant_can_be_ended(box, web, tokens, ending):
    flow = Flow(web)
    issued = flow.exchange(flow.code())
    if ending == "owner":
        tokens.revoke("test")
    elif ending == "client":
        web.post("/revoke", data=flow.client | {"token": issued["refresh_token"]})
    else:
        set_password(box.places.auth_file, "another password")
    assert not flow.opens(issued) and flow.refresh(issued)["error"] == "invalid_grant"


def test_a_grant_outlives_a_restart_but_opens_no_other_address(box, tokens):
    with web_thread(box.session(), oauth=True) as web:
        flow = Flow(web)
        issued = flow.exchange(flow.code())
        with web_thread(box.session(), oauth=True) as flow.web:
            assert not flow.opens(issued) and flow.refresh(issued)["error"] == "invalid_grant"
        with web_thread(box.session()) as flow.web:
            assert not flow.opens(issued) and register(flow.web).status_code == 404
    with web_thread(box.session(), oauth=True, port=web.base_url.port) as flow.web:
        assert flow.opens(issued) and flow.opens(flow.refresh(issued))


def test_a_grant_is_no_more_than_was_asked_for_and_the_vault_allowed(box, web, tokens):
    flow = Flow(web, scope="openid")
    assert flow.exchange(flow.code("write", scope="read profile"))["scope"] == "read"
    box.access(mode="add", allowedContexts=["Work"])
    assert flow.exchange(flow.code("write"))["scope"] == "read add"
    assert [(token.name, token.contexts) for token in tokens.all()] == [("test", None), ("test-2", ("Work",))]


def test_registrations_are_checked_and_bounded(box, web, monkeypatch):
    unsafe = [
        " JavaScript:alert(1)",
        "ms-msdt:/id",
        "ftp://other.example/",
        "javascript:alert(1)",
        "data:text/html,x",
        "file:///x",
        "http://other.example/",
        "https://a@other.example/",
    ]
    for uri in [*unsafe, "https://other.example/#x"]:
        assert register(web, redirect_uris=[CALLBACK, uri]).json()["error"] == "invalid_redirect_uri", uri
    applications = ("cursor://app/x", "warp://mcp/oauth2callback", "kiro://x/y", "vscodium://x", "org.example.app:/x")
    for uri in ("https://claude.ai/api/mcp/auth_callback", "http://[::1]:1/", *applications):
        assert register(web, redirect_uris=[uri]).status_code == 201, uri
    assert register(web, client_name="n" * 5000).json()["error"] == "invalid_client_metadata"

    monkeypatch.setattr(oauth_clients, "MOST_UNUSED", 3)
    granted, waiting = Flow(web), Flow(web)
    issued, request = granted.exchange(granted.code()), waiting.ask()
    for _ in range(6):
        register(web)
    assert len(oauth_clients._read(box.places.config / "oauth-clients.json")) == 3 + 1
    answer = web.post("/api/consent", json={"id": request, "mode": "read"}, headers=web.owner()).json()
    assert granted.opens(granted.refresh(issued)) and waiting.opens(waiting.exchange(query(answer["redirect"])["code"]))


def test_oauth_needs_a_password_and_an_https_address(box):
    for url in (
        "http://notes.example.org",
        "notes.example.org",
        "https://a.org/notes",
        'https://a.org"',
        "https://a:99999",
    ):
        with pytest.raises(BrainError, match="--public-url"):
            PublicUrl.parse(url)
    words = ["serve", "--vault", str(box.vault), "--port", "0", "--public-url", "http://127.0.0.1:9"]
    assert "brain password" in str(CliRunner().invoke(brain.cli.serve.app, words).exception)


@pytest.mark.slow
def test_the_consent_page_asks_for_the_password_and_shows_the_clients_name_as_text(web, tokens):
    name = "<img src=x onerror=alert(1)> App"
    flow, faults = Flow(web, client_name=name, redirect_uris=[f"{web.url}/health"]), []
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=require("chromium"), args=OFFLINE).new_page()
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.goto(web.url + flow.address())
        for _ in range(2):
            page.reload()
            page.get_by_label("Password").fill(PASSWORD)
            page.keyboard.press("Enter")
            expect(page.locator("bdi")).to_have_text(name)
            assert page.context.cookies() == [] and page.evaluate("localStorage.length + sessionStorage.length") == 0
        expect(page.locator("pre")).to_have_text(flow.callback)
        expect(page.locator("[name=mode]:checked")).to_have_value("read")
        page.get_by_label("Chosen contexts").check()
        page.get_by_role("button", name="Allow").click()
        expect(page.get_by_role("alert")).to_contain_text("at least one context")
        page.get_by_label("Work").check()
        page.get_by_role("button", name="Allow").click()
        page.wait_for_url(f"{flow.callback}?*")
        assert flow.opens(flow.exchange(query(page.url)["code"]))
        assert page.context.cookies() == [] and faults == []
    assert [(token.mode, token.contexts) for token in tokens.all()] == [("read", ("Work",))]


@pytest.mark.slow
def test_while_access_is_off_the_consent_page_can_only_deny(box, web, tokens):
    flow = Flow(web, redirect_uris=[f"{web.url}/health"])
    box.access(enabled=False)
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=require("chromium"), args=OFFLINE).new_page()
        page.goto(web.url + flow.address())
        page.get_by_label("Password").fill(PASSWORD)
        page.keyboard.press("Enter")
        expect(page.get_by_role("alert")).to_contain_text("Agent access is off")
        expect(page.get_by_role("button")).to_have_text(["Check again", "Deny"])
        page.get_by_role("button", name="Deny").click()
        page.wait_for_url(f"{flow.callback}?*")
        assert query(page.url)["error"] == "access_denied"

import json
import re
import socket
import time

import pytest

from brain.access.audit import read_log
from brain.access.tokens import Tokens
from brain.web.app import console_routes
from brain.web.guard import BODY_BYTES, LOGGED_REFUSALS, MCP_BODY_BYTES
from brain.web.hosts import Mcp
from brain.web.logins import TRIES

pytestmark = pytest.mark.slow

MCP = [("POST", "/mcp"), ("GET", "/mcp"), ("DELETE", "/mcp"), ("GET", "/mcp/sse"), ("POST", "/mcp/messages/")]
PUBLIC = [("GET", "/"), ("GET", "/health"), ("GET", "/api/auth/status"), ("GET", "/static/app.js")]
PING = {"jsonrpc": "2.0", "id": 1, "method": "ping"}


def statuses(served, routes, headers=None):
    found = set()
    for method, route in routes:
        with served.http.stream(method, route, headers=headers) as reply:
            found.add(reply.status_code)
    return found


def opens_mcp(served, headers=None):
    return statuses(served, [("GET", "/mcp/sse")], headers) == {200}


@pytest.fixture
def owners_routes(served):
    routes = console_routes(served.box.session(), Mcp.TOKEN)
    listed = [(method, route.path) for route in routes for method in route.methods]
    return [*listed, ("PUT", "/api/password")]


@pytest.mark.parametrize(
    "header", [{"Host": "other.example"}, {"Origin": "http://other.example"}, {"Origin": "null"}], ids=str
)
def test_a_foreign_host_or_origin_is_refused_on_every_route_even_for_the_owner(served, owners_routes, header):
    routes = [*MCP, *PUBLIC, *owners_routes, ("POST", "/api/auth/login"), ("GET", "/nothing")]
    assert statuses(served, routes, served.owner() | header) == {403}


@pytest.mark.parametrize("password", [None, "correct horse"])
def test_mcp_needs_a_token_and_the_public_routes_do_not(served, password):
    served.set_password(password)
    for headers in ({}, {"Authorization": "Bearer wrong"}, {"Authorization": "Bearer"}, served.owner()):
        assert statuses(served, MCP, headers) == {401}
    assert statuses(served, PUBLIC) == {200}
    assert opens_mcp(served, served.agent())


def test_login_gives_a_token_for_a_day_and_logout_ends_it_alone(served):
    assert served.http.post("/api/auth/login", json={"password": "any at all"}).status_code == 409
    assert served.box.run("password", "--stdin", stdin=f"{served.password}\r\n", named=False).returncode == 0
    issued = served.http.post("/api/auth/login", json={"password": served.password}).json()
    assert issued["expiresAt"] / 1000 - time.time() == pytest.approx(24 * 3600, abs=600)
    first, second = {"Authorization": f"Bearer {issued['token']}"}, served.login()
    state = served.http.get("/api/auth/status", headers=first).json()
    assert state == {"passwordSet": True, "authenticated": True, "owner": False}

    served.http.post("/api/auth/logout", headers=first)
    assert not opens_mcp(served, first) and opens_mcp(served, second)


def test_a_new_password_ends_every_token_and_console_login(served):
    served.set_password()
    agent, owner = served.login(), served.owner()
    served.set_password("another password")
    assert not opens_mcp(served, agent)
    assert served.http.get("/api/access", headers=owner).status_code == 401


def test_wrong_passwords_lock_out_even_the_right_one_whatever_address_is_claimed(served):
    served.set_password()
    for number in range(TRIES):
        claimed = {"X-Forwarded-For": f"192.0.2.{number}"}
        assert served.http.post("/api/auth/login", json={"password": "wrong"}, headers=claimed).status_code == 401
    for route in ("/api/auth/login", "/api/auth/console"):
        reply = served.http.post(route, json={"password": served.password})
        assert reply.status_code == 429 and int(reply.headers["retry-after"]) > 0


def test_only_the_owner_reaches_the_consoles_routes(served, owners_routes):
    assert statuses(served, owners_routes) == {401}
    served.set_password()
    agent, owner = served.login(), served.owner()
    assert statuses(served, owners_routes, agent) == {403}
    assert statuses(served, owners_routes, {"X-Console-Key": agent["Authorization"].split()[1]}) == {401}
    for half in owner.items():
        assert statuses(served, owners_routes, dict([half])) == {401}
    assert not statuses(served, owners_routes, owner) & {401, 403, 405, 500}


def test_the_link_works_once_and_its_cookie_is_hidden_from_scripts_and_other_sites(served):
    code = {"link": served.link().partition("=")[2]}
    first, second = (served.http.post("/api/auth/console", json=code) for _ in range(2))
    served.http.cookies.clear()
    assert (first.status_code, second.status_code) == (200, 401)
    assert {"httponly", "samesite=strict"} <= set(first.headers["set-cookie"].lower().split("; "))


@pytest.mark.parametrize("stored", ['{"enabled": false}', "{"])
def test_with_access_off_mcp_is_refused_and_the_console_still_works(served, stored):
    agent = served.agent()
    served.box.places.access_file.write_text(stored)
    assert statuses(served, MCP, agent) == {403}
    assert "Agent access is off" in served.http.post("/mcp", json=PING, headers=agent).json()["error"]["message"]
    assert served.http.get("/api/search?q=levain", headers=served.owner()).json()["hits"]


def test_a_damaged_password_file_opens_nothing(served):
    served.box.places.auth_file.write_text("{")
    assert statuses(served, MCP) == {403}
    assert "auth.json" in served.http.post("/mcp", json=PING).json()["error"]["message"]


def test_a_body_past_the_limit_is_refused_whether_or_not_it_is_declared(served):
    assert served.http.post("/api/auth/login", content=iter([b" " * BODY_BYTES, b"{}"])).status_code == 413
    with socket.create_connection(("127.0.0.1", served.http.base_url.port)) as connection:
        token = f"Authorization: {served.agent()['Authorization']}"
        head = f"POST /mcp HTTP/1.1\r\nHost: localhost\r\n{token}\r\nContent-Length: {MCP_BODY_BYTES + 1}\r\n\r\n"
        connection.sendall(head.encode())
        assert connection.recv(100).startswith(b"HTTP/1.1 413")


@pytest.mark.parametrize("body", [b"", b"{", b"[]", b'{"password": 5}', b'{"pasword": "x"}', b"\xff", b"[" * 9000])
def test_a_malformed_login_says_what_to_send(served, body):
    reply = served.http.post("/api/auth/login", content=body)
    assert reply.status_code == 400 and "Send a JSON object with password" in reply.json()["error"]["message"]


@pytest.mark.parametrize("change", [{"mode": "admin"}, {"enabled": "no"}, {"allowedContexts": "Kitchen"}, {"x": 1}])
def test_a_malformed_change_of_access_changes_nothing(served, change):
    before = served.box.places.access_file.read_bytes()
    assert served.http.patch("/api/access", json=change, headers=served.owner()).status_code == 400
    assert served.box.places.access_file.read_bytes() == before


def test_no_route_serves_a_file_beyond_the_consoles_own_and_the_vaults_notes(served):
    owner = served.owner()
    assert statuses(served, [("GET", "/static/%2e%2e/app.py"), ("GET", "/static/"), ("GET", "/app.py")]) == {404}
    for path in ("../home/config/mcp-access.json", str(served.box.places.access_file), ".brain/folder-meta.json"):
        for route in ("/api/note", "/api/picture"):
            assert served.http.get(route, params={"path": path}, headers=owner).status_code in (400, 403)


def test_every_reply_carries_the_content_security_policy(served):
    for route in ("/", "/api/access", "/nothing"):
        policy = served.http.get(route).headers["content-security-policy"]
        assert "default-src 'none'" in policy and "unsafe" not in policy and "frame-ancestors 'none'" in policy


def test_refusals_are_logged_but_cannot_push_calls_out_of_the_log(box, serve):
    box.access(enabled=False)
    served = serve("serve")
    assert statuses(served, [("POST", "/mcp")] * (LOGGED_REFUSALS + 5), served.agent()) == {403}
    logged = read_log(box.places, 1000)
    assert len(logged) == LOGGED_REFUSALS
    assert "brain access on" in json.loads(logged[0]["detail"])["reason"]


def test_with_mcp_disabled_only_the_console_is_served_and_its_port_is_not_shared(box, serve):
    served = serve("serve", "--mcp-disabled")
    assert statuses(served, MCP) == {404} and statuses(served, PUBLIC) == {200}

    port = served.http.base_url.port
    second = box.run("serve", "--port", str(port))
    assert second.returncode == 1 and f"Port {port} is taken" in second.stderr


def test_a_server_for_other_machines_needs_a_password_and_keeps_needing_it(box, serve):
    for option in (("--host", "0.0.0.0"), ("--allow-host", "notes.example")):
        refused = box.run("serve", "--port", "0", *option)
        assert refused.returncode == 1 and "brain password" in refused.stderr

    box.run("password", "--stdin", stdin="correct horse", named=False)
    served = serve("serve", "--allow-host", "notes.example")
    assert opens_mcp(served, served.login() | {"Host": "notes.example"})
    removal = {"current": served.password, "password": None}
    assert served.http.put("/api/password", json=removal, headers=served.owner()).status_code == 409
    served.set_password(None)
    assert statuses(served, MCP) == {401}
    assert opens_mcp(served, served.agent())

    served.set_password()
    with served.http.stream("GET", "/mcp/sse", headers=served.login()) as stream:
        served.process.terminate()
        stream.read()
    served.process.wait()
    assert "Traceback" not in served.stderr()


def test_the_first_start_prints_an_entry_that_works_and_no_later_start_does(box, serve):
    box.access(mode="add")
    first = serve("serve")
    entry = json.loads(re.search(r"\{.*\}", first.printed)[0])["mcpServers"]["brain"]
    assert entry["url"] == f"{first.url}/mcp"
    assert opens_mcp(first, entry["headers"]) and not opens_mcp(first)
    tokens = Tokens(box.places.config)
    assert [(token.name, token.mode, token.vault) for token in tokens.all()] == [("first-start", "add", str(box.vault))]

    tokens.revoke("first-start")
    second = serve("serve")
    assert "Bearer" not in second.printed and "This vault has none" in second.printed
    assert tokens.all() == ()


def test_an_open_server_lets_in_local_programs_and_nothing_that_was_forwarded(box, serve):
    served = serve("serve", "--open")
    assert "open to every program" in served.printed and Tokens(box.places.config).all() == ()
    assert opens_mcp(served)
    assert statuses(served, MCP, {"Authorization": "Bearer revoked"}) == {401}
    for header in ("Forwarded", "X-Forwarded-For", "X-Forwarded-Host", "X-Real-IP", "Via", "CF-Connecting-IP"):
        assert statuses(served, MCP, {header: "192.0.2.7"}) == {403}, header
    assert served.http.get("/api/access").status_code == 401
    assert served.http.get("/api/tokens", headers=served.owner()).json()["mcp"] == "open"


@pytest.mark.parametrize(
    "option", [("--host", "0.0.0.0"), ("--allow-host", "notes.example"), ("--public-url", "http://localhost:3000")]
)
def test_an_open_server_is_for_this_machine_alone(box, option):
    refused = box.run("serve", "--port", "0", "--open", *option)
    assert refused.returncode == 1 and "--open is for this machine alone" in refused.stderr

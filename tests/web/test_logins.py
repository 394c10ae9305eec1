import json
import os
import stat

import pytest

from brain.access.password import matches, set_password, stored_hash
from brain.base.errors import BrainError
from brain.base.storage import Malformed
from brain.web.hosts import Hosts
from brain.web.logins import LIFETIME, TRIES, TRIES_WINDOW, Logins, Role
from brain.web.replies import Refusal

PASSWORD = "correct horse"


class Clock:
    now = 1000.0

    def __call__(self):
        return self.now


@pytest.fixture
def file(tmp_path):
    set_password(tmp_path / "auth.json", PASSWORD)
    return tmp_path / "auth.json"


def status_of(logins, password, address="here"):
    try:
        logins.with_password(password, Role.AGENT, address)
    except Refusal as refusal:
        return refusal.status
    return 200


def test_the_password_is_stored_as_an_argon2_hash_that_only_its_owner_can_read(file):
    assert json.loads(file.read_text())["passwordHash"].startswith("$argon2id$")
    assert PASSWORD not in file.read_text()
    assert os.name == "nt" or stat.S_IMODE(file.stat().st_mode) == 0o600


def test_a_password_matches_in_either_unicode_form(tmp_path):
    set_password(tmp_path / "auth.json", "caf\u00e9 au lait")
    assert matches(stored_hash(tmp_path / "auth.json"), "cafe\u0301 au lait")


@pytest.mark.parametrize("password", ["", "short", "x" * 1025])
def test_a_password_of_the_wrong_length_is_refused(tmp_path, password):
    with pytest.raises(BrainError, match="8 to 1,024 characters"):
        set_password(tmp_path / "auth.json", password)
    assert not (tmp_path / "auth.json").exists()


@pytest.mark.parametrize("damage", ["", "{", "{}", '{"passwordHash": 5}', '{"passwordHash": "x"}', '{"version": 2}'])
def test_a_damaged_file_never_reads_as_no_password_and_is_never_overwritten(tmp_path, damage):
    file = tmp_path / "auth.json"
    file.write_text(damage)
    with pytest.raises(Malformed):
        stored_hash(file)
    with pytest.raises(Malformed):
        set_password(file, PASSWORD)
    assert file.read_text() == damage


def test_a_token_holds_for_its_role_alone_and_for_a_day(file):
    clock = Clock()
    logins = Logins(file, print, clock)
    token = logins.with_password(PASSWORD, Role.AGENT, "here").token
    clock.now += LIFETIME - 1
    assert logins.holds(token, Role.AGENT)
    assert not logins.holds(token, Role.OWNER)
    clock.now += 1
    assert not logins.holds(token, Role.AGENT)


def test_wrong_tries_lock_out_that_address_for_a_while(file):
    clock = Clock()
    logins = Logins(file, print, clock)
    assert [status_of(logins, "wrong") for _ in range(TRIES + 1)] == [401] * TRIES + [429]
    assert status_of(logins, PASSWORD) == 429
    assert status_of(logins, PASSWORD, "elsewhere") == 200
    clock.now += TRIES_WINDOW
    assert status_of(logins, PASSWORD) == 200


def test_a_link_works_once_and_a_new_password_ends_the_next(file):
    links = []
    logins = Logins(file, links.append)
    logins.new_link()
    assert logins.holds(logins.with_link(links[0]).token, Role.OWNER)
    set_password(file, "another password")
    for spent in [*links, ""]:
        with pytest.raises(Refusal):
            logins.with_link(spent)
    assert logins.holds(logins.with_link(links[2]).token, Role.OWNER)


@pytest.mark.parametrize(
    ("bound", "further", "host", "known"),
    [
        ("127.0.0.1", [], "localhost", True),
        ("127.0.0.1", [], "LOCALHOST:8080", True),
        ("127.0.0.1", [], "[::1]:3000", True),
        ("127.0.0.1", [], "192.0.2.7:3000", False),
        ("127.0.0.1", [], "localhost.other.example", False),
        ("127.0.0.1", [], "127.0.0.1.other.example", False),
        ("127.0.0.1", [], "localhost@other.example", False),
        ("127.0.0.1", [], "", False),
        ("127.0.0.1", ["notes.example"], "notes.example", True),
        ("0.0.0.0", [], "192.0.2.7:3000", True),
        ("0.0.0.0", [], "other.example:3000", False),
    ],
)
def test_the_server_answers_only_to_its_own_names(bound, further, host, known):
    assert Hosts.for_binding(bound, further).knows(host) is known


@pytest.mark.parametrize(
    ("origin", "host", "trusted"),
    [
        ("http://127.0.0.1:3000", "127.0.0.1:3000", True),
        ("http://localhost:3000", "127.0.0.1:3000", True),
        ("http://localhost:5173", "localhost:3000", False),
        ("null", "localhost:3000", False),
        ("http://192.0.2.9:3000", "192.0.2.7:3000", False),
        ("https://notes.example", "notes.example", True),
        ("https://notes.example", "127.0.0.1:3000", True),
        ("https://other.example", "notes.example", False),
    ],
)
def test_only_the_servers_own_pages_are_trusted(origin, host, trusted):
    assert Hosts.for_binding("127.0.0.1", ["notes.example"]).trusts(origin, host) is trusted

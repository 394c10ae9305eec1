"""Machines that share their vectors: on a real S3 server, and in a folder where the server makes no difference."""

import json
import secrets
import shutil
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import numpy as np
import pytest

from benchmarks import object_store
from brain.base.errors import BrainError
from brain.base.settings import read_settings
from indexer.embedding.base import S3_VARIABLES
from indexer.stores import shared
from indexer.stores.shared import SharedVectors
from indexer.sync import sharing
from tests.conftest import Box
from tests.index.conftest import Notes

pytestmark = pytest.mark.slow

NOTES = {
    "Kitchen/Bread.md": "Feed the sourdough starter before baking a loaf.\n\n- [ ] Buy flour\n",
    "Garage/Bike.md": "Oil the bicycle chain and pump up both tyres.",
}
SECRET = {"Private/Zebrafund.md": "The zebrafund holds my savings.\n\n- [ ] Top up the zebrafund\n"}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    if not object_store.is_installed():
        pytest.skip(object_store.NOT_INSTALLED)
    with object_store.ObjectStore(tmp_path_factory.mktemp("s3")) as started:
        yield started


@pytest.fixture(autouse=True)
def _no_credentials(monkeypatch):
    for name in S3_VARIABLES:
        monkeypatch.setenv(name, "")
    monkeypatch.setattr(sharing, "_PATIENCE_SECONDS", (120, 120))


def use(monkeypatch, variables):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)


@pytest.fixture
def s3(server, monkeypatch):
    use(monkeypatch, server.environment())
    return f"{server.url}/{secrets.token_hex(4)}"


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "shared").mkdir()
    return tmp_path / "shared"


@pytest.fixture
def machine(tmp_path):
    with ExitStack() as stack:

        def make(url, notes):
            (place := tmp_path / secrets.token_hex(4)).mkdir()
            box = Box(place, stack)
            stack.callback(box.close)
            configure(box, url)
            box.write(notes)
            return box

        yield make


def configure(box, url):
    box.places.config.mkdir(parents=True, exist_ok=True)
    table = f"[vectors]\nurl = {json.dumps(str(url))}\nvaults = [{json.dumps(str(box.vault))}]\n"
    box.places.settings_file.write_text(table, encoding="utf-8")


def reindex(box):
    """How many vectors were embedded and pulled, and why sharing failed."""
    report = box.engine("mini").ask("reindex")
    return report["chunks_embedded"], report["vectors_pulled"], report["sharing_error"]


def remote(box, url):
    embedder = box.engine().index._stores.vectors.embedder
    table = SharedVectors(str(url), embedder.identity, embedder.dimensions)
    table.refresh()
    return table


def keys_of(box, *paths):
    with box.engine().index.view() as view:
        packed = b"".join(view.get(path).chunk_keys + view.get(path).task_keys for path in paths)
    return set(np.frombuffer(packed, np.int64).tolist())


def test_a_second_machine_pulls_what_is_there_and_embeds_only_the_rest(s3, machine):
    first, second = machine(s3, NOTES), machine(s3, NOTES | {"Stars.md": "A telescope shows Jupiter."})

    assert reindex(first) == (3, 0, "")
    assert reindex(second) == (1, 3, "")
    assert second.agent().found("cycling maintenance", mode="semantic")[0] == "Garage/Bike.md"

    first.write({"Sky/Stars.md": "A telescope shows Jupiter.", "Garage/Bike.md": None})
    assert reindex(first) == (0, 1, "")
    first.engine().ask("reindex", full=True)
    assert set(remote(first, s3).keys.tolist()) == keys_of(second, *NOTES, "Stars.md")


def test_writers_at_once_lose_nothing_through_compactions(s3, monkeypatch):
    monkeypatch.setattr(shared, "_COMPACT_AFTER", 6)
    rows = np.eye(24, dtype=np.float32)

    def write(keys):
        table = SharedVectors(s3, "model", 24)
        for key in keys:
            table.refresh()
            table.add(np.array([key]), rows[[key]])
            table.compact_if_due()

    write([0])  # Only appends are safe at once. LanceDB may let one creation of a table replace another.
    # More writers, with no pause between rounds, spend most of their time backing off from each other.
    with ThreadPoolExecutor(2) as writers:
        list(writers.map(write, np.array_split(np.arange(1, 24), 2)))

    table = SharedVectors(s3, "model", 24)
    table.refresh()
    [(keys, vectors)] = table.get(np.arange(24))
    assert sorted(keys) == list(range(24)) and np.array_equal(vectors, rows[keys])
    assert table._table.stats()["fragment_stats"]["num_fragments"] < 24


def test_a_machine_that_may_only_read_pulls_and_says_why_it_cannot_push(s3, server, machine, monkeypatch):
    first = machine(s3, NOTES)
    reindex(first)
    first.close()
    use(monkeypatch, server.environment("reader"))

    embedded, pulled, error = reindex(machine(s3, NOTES | {"Stars.md": "A telescope shows Jupiter."}))

    assert (embedded, pulled) == (1, 3) and "AccessDenied" in error


@pytest.mark.parametrize("fault", ["closed port", "wrong secret", "no credentials"])
def test_while_the_store_fails_all_works_locally_and_then_catches_up(s3, server, machine, monkeypatch, fault):
    with socket.create_server(("127.0.0.1", 0)) as unused:
        closed = f"http://127.0.0.1:{unused.getsockname()[1]}"
    change, told = {
        "closed port": ({"AWS_ENDPOINT_URL": closed}, "cannot be reached"),
        "wrong secret": ({"AWS_SECRET_ACCESS_KEY": "mistyped-secret"}, "SignatureDoesNotMatch"),
        "no credentials": ({"AWS_ACCESS_KEY_ID": ""}, "Set AWS_ACCESS_KEY_ID"),
    }[fault]
    use(monkeypatch, change)
    monkeypatch.setattr(sharing, "ROUND_SECONDS", 0.5)
    box = machine(s3, NOTES)

    embedded, _, error = reindex(box)

    assert embedded == 3 and told in error
    assert box.agent().call("search_notes", query="cycling")["coverage"] == {"state": "complete"}
    shown = json.dumps(box.engine().ask("status"))
    key, secret, *_ = server.environment().values()
    assert told in shown and not any(each in shown for each in (key, secret, "mistyped-secret"))

    use(monkeypatch, server.environment())
    Notes.eventually(lambda: box.engine().index.counts["pushed"] and not box.engine().index.backlog.sharing_error)
    assert set(remote(box, s3).keys.tolist()) == keys_of(box, *NOTES)


def test_a_store_that_never_answers_holds_up_neither_embedding_nor_closing(machine, monkeypatch):
    monkeypatch.setattr(sharing, "_PATIENCE_SECONDS", (0.1, 0.1))
    with socket.create_server(("127.0.0.1", 0)) as silent:
        address = f"http://127.0.0.1:{silent.getsockname()[1]}"
        use(monkeypatch, {"AWS_ACCESS_KEY_ID": "a", "AWS_SECRET_ACCESS_KEY": "b", "AWS_ENDPOINT_URL": address})
        box = machine("s3://team/brain", NOTES)

        assert box.agent(model="mini").found("cycling maintenance", mode="semantic")[0] == "Garage/Bike.md"
        box.close()


def test_only_keys_and_vectors_are_sent_and_none_of_a_denied_folder_until_it_is_allowed(folder, machine):
    box = machine(folder, NOTES | SECRET)
    box.rules({"Private": {"read": False}})

    assert reindex(box) == (5, 0, "")
    assert set(remote(box, folder).keys.tolist()) == keys_of(box, *NOTES)

    box.rules({})
    reindex(box)
    assert sorted(remote(box, folder).keys.tolist()) == sorted(keys_of(box, *NOTES, *SECRET))
    sent = b"".join(file.read_bytes() for file in folder.rglob("*") if file.is_file()).lower()
    assert not any(word in sent for word in (b"zebrafund", b"sourdough", b"kitchen", b"garage"))


def test_pulled_vectors_stay_when_the_place_is_gone_and_a_place_that_was_emptied_fills_again(folder, machine):
    first, second = machine(folder, NOTES), machine(folder, NOTES)
    reindex(first)
    first.close()
    assert reindex(second) == (0, 3, "")
    second.close()
    shutil.rmtree(folder)

    assert reindex(second)[:2] == (0, 0) and "not a folder" in reindex(second)[2]
    folder.mkdir()
    assert reindex(second) == (0, 0, "") and len(remote(second, folder).keys) == 3


def test_a_shared_row_that_is_no_unit_vector_is_embedded_here(folder, tmp_path, machine):
    first = machine(tmp_path / "nowhere", NOTES)
    reindex(first)
    keys = np.array(sorted(keys_of(first, "Kitchen/Bread.md")))
    remote(first, folder).add(keys, np.stack([np.full(384, 9, np.float32), np.zeros(384, np.float32)]))

    assert reindex(machine(folder, NOTES)) == (3, 0, "")


@pytest.mark.parametrize(
    ("typed", "url"), [("s3://team/brain", "s3://team/brain"), (" S3://team/our brain/ ", "s3://team/our brain")]
)
def test_the_url_is_read_as_people_type_it(box, typed, url):
    configure(box, typed)

    assert read_settings(box.places).vectors.url == url


@pytest.mark.parametrize("typed", ["s3://key:hunter2@team/brain", "s3://", "db://hunter2", "team/hunter2", ""])
def test_a_url_that_cannot_work_is_refused_and_not_repeated(box, typed):
    configure(box, typed)

    with pytest.raises(BrainError, match="url") as refusal:
        read_settings(box.places)
    assert "hunter2" not in refusal.value.message


def test_only_the_default_vault_is_shared_unless_others_are_listed(folder, machine, monkeypatch):
    box = machine(folder, NOTES)
    box.places.settings_file.write_text(f"[vectors]\nurl = {json.dumps(str(folder))}\n", encoding="utf-8")
    box.access(notesDir=str(folder.parent / "team"), vaults={str(box.vault): {"mode": "read"}})

    assert reindex(box) == (3, 0, "")
    assert list(folder.iterdir()) == []
    assert "[vectors] in config.toml serves the default vault alone" in box.engine().ask("status")["notices"][0]

    box.close()
    box.access()
    # The stored vectors make the index complete at once, and a reindex must still wait for the sharing to begin.
    begin = sharing.Sharing.__init__
    monkeypatch.setattr(sharing.Sharing, "__init__", lambda *arguments: time.sleep(1) or begin(*arguments))
    reindex(box)
    assert len(remote(box, folder).keys) == 3


def test_plain_http_to_another_machine_is_refused_before_any_request_unless_it_is_allowed(machine, monkeypatch):
    def connect(url, options):
        asked.append(options["aws_endpoint"])
        raise shared.SharingError("The test ends here.")

    asked = []
    monkeypatch.setattr(shared, "connect", connect)
    use(monkeypatch, {"AWS_ACCESS_KEY_ID": "a", "AWS_SECRET_ACCESS_KEY": "b", "AWS_ENDPOINT_URL": "http://s3.invalid"})
    box = machine("s3://team/brain", NOTES)

    assert "`allow_http = true` to [vectors]" in reindex(box)[2]
    assert asked == []

    box.close()
    with box.places.settings_file.open("a", encoding="utf-8") as settings:
        settings.write("allow_http = true\n")
    reindex(box)
    assert set(asked) == {"http://s3.invalid"}

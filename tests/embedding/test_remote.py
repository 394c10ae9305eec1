"""The endpoint provider, over HTTP on loopback with `mini` behind it."""

import email.utils
import json
import logging
import threading
import time
import traceback
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace
from urllib.parse import urlsplit

import numpy as np
import pytest

from benchmarks.endpoint import Reply, answer, listen, serve
from indexer.embedding import client
from indexer.embedding.base import EmbeddingError, Endpoint, ModelChanged, Stopped

pytestmark = pytest.mark.slow

TEXTS = [f"A note about {topic}." for topic in ("bread", "tax", "stars", "jazz", "bees", "trains", "chess", "rain")]
KEY = "sk-test-0123456789"


def inputs(request):
    return json.loads(request.body)["input"]


@pytest.fixture
def server(local, load, monkeypatch):
    """A test sets `respond` to make it misbehave. `connect` loads an embedder and forgets the requests so far."""
    monkeypatch.setattr(client, "FIRST_PAUSE_SECONDS", 0.01)
    state = SimpleNamespace(requests=[], released=threading.Event())
    state.respond = state.normal = lambda request: answer(local, request)
    state.hang = lambda request: Reply(500) if state.released.wait() else None

    def respond(request):
        state.requests.append(request)
        return state.respond(request)

    def connect(**options):
        embedder = load(endpoint=Endpoint(state.url, "mini", **({"query_timeout": 60} | options)))
        state.requests.clear()
        return embedder

    with listen(respond) as state.url:
        state.connect = connect
        yield state
        state.released.set()


def altering(server, change):
    """Pass the server's list of vectors through `change`."""
    server.respond = lambda request: Reply(200, {"data": change(server.normal(request).body["data"])})


def test_a_server_gives_the_vectors_and_calibration_of_its_model(server, local):
    remote = server.connect()

    assert np.allclose(remote.embed_passages(TEXTS), local.embed_passages(TEXTS), atol=1e-5)
    assert np.allclose(remote.embed_query("bread"), local.embed_query("bread"), atol=1e-5)
    assert remote.unrelated == pytest.approx(local.unrelated, abs=0.02)
    assert (remote.destination, local.destination) == (server.url, None)
    assert remote.identity == server.connect(batch_size=7).identity != local.identity


@pytest.mark.parametrize(
    "change",
    [
        lambda data: data[::-1],
        lambda data: [{"embedding": item["embedding"]} for item in data],
        lambda data: [{**item, "embedding": [7 * value for value in item["embedding"]]} for item in data],
    ],
    ids=["reversed", "unnumbered", "unnormalised"],
)
def test_each_text_gets_its_own_unit_vector(change, server, local):
    remote = server.connect()
    altering(server, change)

    assert np.allclose(remote.embed_passages(TEXTS), local.embed_passages(TEXTS), atol=1e-5)


@pytest.mark.parametrize(
    "change",
    [
        lambda data: data[1:],
        lambda data: [data[0], data[0]],
        lambda data: [data[0], {"index": 1, "embedding": [0.5]}],
        lambda data: [{**item, "embedding": [float("nan")] * 384} for item in data],
        lambda data: [{**item, "embedding": [0] * 384} for item in data],
        lambda data: "<html>",
    ],
    ids=["missing", "repeated", "ragged", "nan", "zeros", "a page"],
)
def test_a_malformed_answer_is_an_error_and_never_a_vector(change, server):
    remote = server.connect()
    altering(server, change)

    with pytest.raises(EmbeddingError, match="one vector for each text"):
        remote.embed_passages(TEXTS[:2])


def test_batches_keep_their_size_and_run_side_by_side(server, local):
    remote = server.connect(batch_size=2, concurrency=4, retries=0)
    everyone = threading.Barrier(4, timeout=30)
    server.respond = lambda request: (everyone.wait(), server.normal(request))[1]

    assert np.allclose(remote.embed_passages(TEXTS), local.embed_passages(TEXTS), atol=1e-5)
    assert [len(inputs(request)) for request in server.requests] == [2, 2, 2, 2]


def test_prefixes_and_dimensions_are_sent_and_no_text_is_empty_or_too_long(server):
    remote = server.connect(query_prefix="q: ", passage_prefix="p: ", dimensions=384, window_bytes=300)

    remote.embed_query("bread")
    rows = remote.embed_passages(["", "\ud800", "长" * 250])

    query, passages = (json.loads(request.body) for request in server.requests)
    assert (query["input"], query["dimensions"], query["model"]) == (["q: bread"], 384, "mini")
    assert all(text.startswith("p: ") and 3 < len(text.encode()) <= 303 for text in passages["input"])
    assert "".join(passages["input"]).count("长") == 250
    assert len(rows) == 3


@pytest.mark.parametrize("refusal", [Reply(400), Reply(413), Reply(500, {"error": "input is too large to process"})])
def test_what_a_server_finds_too_large_is_sent_in_parts(refusal, server, local):
    remote = server.connect()

    def strict(request):
        texts = inputs(request)
        return refusal if len(texts) > 3 or max(map(len, texts)) > 100 else server.normal(request)

    server.respond = strict
    rows = remote.embed_passages([*TEXTS, "Bake the bread in a hot oven. " * 8])

    assert np.allclose(rows[:-1], local.embed_passages(TEXTS), atol=1e-5)
    assert rows[-1] @ local.embed_query("baking bread") > 0.5


@pytest.mark.parametrize("status", [400, 424, 500])
def test_one_text_that_is_always_refused_does_not_stop_the_rest(server, local, status):
    remote = server.connect()
    server.respond = lambda request: Reply(status) if b"bread" in request.body else server.normal(request)

    assert np.allclose(remote.embed_passages(TEXTS)[1:], local.embed_passages(TEXTS[1:]), atol=1e-5)


def test_passages_outlast_a_busy_server_and_give_up_on_a_broken_one(server):
    remote = server.connect(retries=3)
    troubles = [Reply(429), Reply(502), Reply(503)]
    server.respond = lambda request: troubles.pop() if troubles else server.normal(request)
    assert len(remote.embed_passages(TEXTS)) == len(TEXTS)

    server.respond = lambda request: Reply(500)
    with pytest.raises(EmbeddingError, match="answered 500"):
        remote.embed_passages(TEXTS)
    assert len(server.requests) == 9  # the last asks whether it fails on any text


def test_nothing_is_sent_before_retry_after_has_passed(server):
    remote, times = server.connect(), []

    def respond(request):
        times.append(time.monotonic())
        return Reply(429, headers={"Retry-After": "0.3"}) if len(times) == 1 else server.normal(request)

    server.respond = respond
    remote.embed_passages(TEXTS)

    assert times[1] - times[0] >= 0.3


@pytest.mark.parametrize("wait", ["600", email.utils.formatdate(time.time() + 7200, usegmt=True)], ids=["s", "date"])
def test_a_long_retry_after_fails_calls_without_a_request(wait, server):
    remote = server.connect()
    server.respond = lambda request: Reply(429, headers={"Retry-After": wait})

    for call in (lambda: remote.embed_passages(TEXTS), lambda: remote.embed_query("bread")):
        with pytest.raises(EmbeddingError, match="asked to be left alone"):
            call()
    assert len(server.requests) == 1


@pytest.mark.parametrize("value", ["", "soon", "-5", "nan", "Thu, 01 Jan 1970 00:00:00 GMT"])
def test_a_senseless_retry_after_is_ignored(value):
    assert client.retry_after(value) == 0


def test_a_query_is_tried_once_and_the_next_does_not_wait_for_a_silent_server(server):
    remote = server.connect(query_timeout=0.6)
    server.respond = server.hang

    with pytest.raises(EmbeddingError, match=r"did not answer within 0\.6 s"):
        remote.embed_query("bread")
    assert len(server.requests) <= 1
    with pytest.raises(EmbeddingError, match="still not answering"):
        remote.embed_query("bread")


def test_a_query_that_is_given_up_on_lets_the_server_finish_loading_its_model(server):
    """Ollama aborts a load when the caller hangs up."""
    remote = server.connect(query_timeout=0.1)
    server.respond = lambda request: server.released.wait() and server.normal(request)
    for _ in range(3):
        with pytest.raises(EmbeddingError, match="answer"):
            remote.embed_query("bread")
    first = remote._straggler

    server.released.set()

    assert len(first.result(60)) == 384


def test_work_goes_on_when_a_stopped_server_is_back(local, load):
    with serve(local) as url:
        endpoint = Endpoint(url, "mini", retries=0, query_timeout=60)
        remote = load(endpoint=endpoint)
    for call in (lambda: remote.embed_query("bread"), lambda: load(endpoint=endpoint)):
        with pytest.raises(EmbeddingError, match="Check that it is running"):
            call()

    with serve(local, urlsplit(url).port):
        assert np.allclose(remote.embed_passages(TEXTS), local.embed_passages(TEXTS), atol=1e-5)
        assert np.allclose(remote.embed_query("bread"), local.embed_query("bread"), atol=1e-5)


def test_a_query_passes_stalled_bulk_work_and_closing_ends_that_work(server):
    remote, stalled = server.connect(concurrency=1), threading.Event()

    def respond(request):
        if len(inputs(request)) == 1:
            return server.normal(request)
        stalled.set()
        return server.hang(request)

    server.respond = respond
    with ThreadPoolExecutor() as pool:
        bulk = pool.submit(remote.embed_passages, TEXTS)
        assert stalled.wait(30)
        assert len(remote.embed_query("bread")) == 384
        remote.close()

    assert isinstance(bulk.exception(), Stopped)
    assert "embedding-endpoint" not in [thread.name for thread in threading.enumerate()]
    with pytest.raises(Stopped):
        remote.embed_query("bread")


def test_loading_from_a_silent_server_can_be_cancelled(server, load):
    cancelled = threading.Event()
    server.respond = lambda request: cancelled.set() or server.hang(request)

    with pytest.raises(Stopped):
        load(endpoint=Endpoint(server.url, "mini"), cancelled=cancelled)


def test_a_changed_dimension_is_noticed_and_gives_a_new_identity(server):
    remote = server.connect()
    altering(server, lambda data: [{**item, "embedding": item["embedding"][:128]} for item in data])

    for call in (lambda: remote.embed_passages(TEXTS), lambda: remote.embed_query("bread")):
        with pytest.raises(ModelChanged, match="128 dimensions instead of 384"):
            call()
    again = server.connect()
    assert again.dimensions == 128
    assert again.identity != remote.identity


@pytest.mark.parametrize("status", [400, 401, 404, 424, 500])
def test_the_key_is_sent_but_neither_it_nor_a_note_shows_in_an_error_or_log(status, server, monkeypatch, caplog):
    caplog.set_level(logging.DEBUG)
    monkeypatch.setenv("TEST_KEY", f"{KEY}\n")
    remote = server.connect(api_key_env="TEST_KEY", retries=0)
    server.respond = lambda request: Reply(status, {"error": {"message": f"{request.headers} {inputs(request)}"}})

    with pytest.raises(EmbeddingError, match=f"answered {status}") as caught:
        remote.embed_passages(TEXTS)

    shown = caplog.text + "".join(traceback.format_exception(caught.value))
    assert server.requests[0].headers["Authorization"] == f"Bearer {KEY}"
    assert KEY not in shown
    assert TEXTS[0] not in shown


@pytest.mark.parametrize("variable", [KEY, "TEST_KEY"], ids=["pasted in place of a name", "with a line break"])
def test_an_unusable_key_is_reported_without_showing_it(variable, server, monkeypatch):
    monkeypatch.setenv("TEST_KEY", f"{KEY}\nmore")

    with pytest.raises(EmbeddingError, match=r"is not set|line break") as caught:
        server.connect(api_key_env=variable)

    assert KEY not in str(caught.value)
    assert server.requests == []


def test_text_goes_neither_to_a_redirect_nor_from_loopback_to_a_proxy(server, monkeypatch):
    strays = []
    with listen(lambda request: strays.append(request) or server.normal(request)) as elsewhere:
        monkeypatch.setenv("http_proxy", elsewhere.removesuffix("/v1"))
        monkeypatch.setenv("no_proxy", "")
        remote = server.connect()
        server.respond = lambda request: Reply(307, headers={"Location": f"{elsewhere}/embeddings"})

        with pytest.raises(EmbeddingError, match="Redirects are not followed"):
            remote.embed_passages(TEXTS)

    assert strays == []


@pytest.mark.parametrize("ending", ["", "/", "/v1", "/v1/ ", "/v1/embeddings", "/v1?token=secret"])
def test_the_usual_spellings_of_a_url_mean_the_same(ending):
    endpoint = Endpoint(f"http://localhost:11434{ending}", "mini")

    assert endpoint.destination == "http://localhost:11434/v1"
    assert urlsplit(endpoint.address).path == "/v1/embeddings"


@pytest.mark.parametrize(
    "wrong",
    [
        {"url": "localhost:11434"},
        {"url": "http://localhost:port/v1"},
        {"url": "http://me:secret@localhost/v1"},
        {"model": " "},
        {"batch_size": 2049},
        {"concurrency": 0},
        {"timeout": float("nan")},
    ],
)
def test_a_setting_that_cannot_work_is_named(wrong):
    with pytest.raises(ValueError, match=f"endpoint.{next(iter(wrong))}") as caught:
        Endpoint(**{"url": "http://localhost/v1", "model": "mini", **wrong})

    assert "secret" not in str(caught.value)


@pytest.mark.parametrize("host", ["gpu.invalid", "192.0.2.7:8080", "localhost.invalid", "[2001:db8::1]"])
def test_plain_http_beyond_loopback_must_be_asked_for(host):
    with pytest.raises(ValueError, match="allow_http = true"):
        Endpoint(f" HTTP://{host}/v1", "mini")

    assert Endpoint(f"http://{host}", "mini", allow_http=True).destination == f"http://{host}/v1"
    assert Endpoint(f"https://{host}", "mini").destination == f"https://{host}/v1"

"""Operations: their states, their tokens, and what a restart leaves of them."""

import json
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import pytest

from brain import operations as module
from brain.base.errors import BrainError, Code
from brain.operations import AskAgent, Operations, State

WAIT = 30


@pytest.fixture
def now():
    return [1000.0]


@pytest.fixture
def reopen(tmp_path, now):
    with ExitStack() as stack:
        yield lambda name="data": stack.enter_context(closing(Operations(tmp_path / name, lambda: now[0])))


def run(operations, work, **subject):
    return operations.get(operations.start("test", subject, work).id, WAIT)


def blocked(operations):
    started = threading.Event()

    def work(run):
        run.progress = {"done": 1}
        started.set()
        run.cancelled.wait(WAIT)
        return {"late": True}

    operation = operations.start("test", {"blocked": True}, work)
    assert started.wait(WAIT)
    return operation


def refusal(function, *arguments):
    with pytest.raises(BrainError) as caught:
        function(*arguments)
    return caught.value.code


def full_disk(*_):
    raise BrainError(Code.IO_ERROR, "The disk is full.")


def test_results_and_errors_survive_a_restart(reopen):
    operations = reopen()
    done, failed = run(operations, lambda _: {"notes": 3}), run(operations, full_disk)
    assert (done.state, done.result) == (State.COMPLETED, {"notes": 3})
    assert (failed.state, failed.error["code"]) == (State.FAILED, "io_error")
    assert [reopen().get(operation.id) for operation in (done, failed)] == [done, failed]


def test_an_unexpected_failure_quotes_nothing_and_the_queue_goes_on(reopen):
    operations = reopen()
    failed = run(operations, lambda _: {}["Private/Diagnosis.md"])
    assert failed.error["code"] == "internal" and "Diagnosis" not in json.dumps(failed.error)
    assert run(operations, lambda _: {}).state is State.COMPLETED


def test_work_cut_off_by_a_crash_or_a_stop_has_failed(reopen, tmp_path):
    operations = reopen()
    operation = blocked(operations)
    assert operations.busy and operations.get(operation.id).progress == {"done": 1}
    shutil.copytree(tmp_path / "data", tmp_path / "crashed")
    operations.close()
    assert not operations.busy and refusal(operations.start, "test", {}, dict) is Code.ENGINE_UNAVAILABLE
    for name in ("data", "crashed"):
        found = reopen(name).get(operation.id)
        assert (found.state, found.error["retryable"]) == (State.FAILED, True)


def test_cancelled_work_stays_cancelled_and_queued_work_never_starts(reopen):
    operations, started = reopen(), []
    first, queued = blocked(operations), operations.start("test", {}, started.append)
    assert [operations.cancel(each.id).state for each in (queued, first)] == [State.CANCELLED] * 2
    last = run(operations, lambda _: {})
    assert (operations.get(first.id).state, operations.get(first.id).result, started) == (State.CANCELLED, {}, [])
    assert operations.cancel(last.id).state is State.COMPLETED


def test_a_repeated_request_joins_the_open_operation_and_other_kinds_do_not_wait(reopen):
    operations = reopen()
    first = blocked(operations)
    assert operations.start("test", first.subject, dict).id == first.id
    assert operations.get(operations.start("other", {}, lambda _: {}).id, WAIT).state is State.COMPLETED


def test_a_token_survives_a_restart_and_a_failure_and_is_spent_once(reopen):
    asked, operations, finished = run(reopen(), lambda _: AskAgent({})), reopen(), []
    assert asked.state is State.AWAITING_AGENT and not operations.busy
    assert refusal(operations.resume, asked.id, "gué\ud800ss", dict) is Code.INVALID_REQUEST
    assert refusal(operations.resume, asked.id, asked.token, full_disk) is Code.IO_ERROR

    with ThreadPoolExecutor(4) as pool:
        tries = [pool.submit(operations.resume, asked.id, asked.token, lambda: finished.append(1)) for _ in range(4)]
    assert [each.exception().code for each in tries if each.exception()] == [Code.CONFLICT] * 3
    assert finished == [1] and reopen().get(asked.id).token == ""


def test_unanswered_operations_expire_and_old_ones_are_pruned(reopen, now, tmp_path, monkeypatch):
    operations = reopen()
    asked = run(operations, lambda _: AskAgent({}))
    now[0] += module.AWAIT_SECONDS + 1
    assert refusal(operations.resume, asked.id, asked.token, dict) is Code.CONFLICT
    assert operations.get(asked.id).error["code"] == "timeout"

    monkeypatch.setattr(module, "KEEP_COUNT", 2)
    ids = []
    for _ in range(3):
        now[0] += 1
        ids.append(run(operations, lambda _: {}).id)
    assert {operation.id for operation in reopen().all()} == set(ids[1:])
    now[0] += module.KEEP_SECONDS + 1
    assert refusal(reopen().get, ids[2]) is Code.NOT_FOUND and not list((tmp_path / "data").rglob("*.json"))


def test_too_many_open_operations_are_refused(reopen, monkeypatch):
    monkeypatch.setattr(module, "MOST_OPEN", 1)
    operations = reopen()
    blocked(operations)
    assert refusal(operations.start, "test", {}, dict) is Code.BUSY


@pytest.mark.parametrize("change", [None, {"version": 2}, {"state": "paused"}, {"subject": []}, {"token": ""}])
def test_a_damaged_or_newer_record_is_reported_and_kept(reopen, tmp_path, change):
    asked = run(reopen(), lambda _: AskAgent({}))
    (file,) = (tmp_path / "data").rglob("*.json")
    text = json.dumps(json.loads(file.read_text()) | change) if change else "{"
    file.write_text(text)
    operations = reopen()
    assert refusal(operations.resume, asked.id, "", dict) is Code.IO_ERROR and file.name in operations.damaged[0]
    assert run(operations, lambda _: {}).state is State.COMPLETED and file.read_text() == text


def test_work_that_cannot_be_recorded_is_not_started(reopen, tmp_path):
    (tmp_path / "data").write_text("a file where the folder should be")
    operations = reopen()
    assert refusal(operations.start, "test", {}, dict) is Code.IO_ERROR
    assert not operations.busy and operations.all() == []

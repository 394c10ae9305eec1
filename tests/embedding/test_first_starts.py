"""First starts on unusual machines work, or name the cause and recover once it is mended."""

import errno
import getpass
import os
import sys
from types import SimpleNamespace

import numpy as np
import pytest
from tokenizers import Tokenizer
from tokenizers.models import WordLevel

from benchmarks.faults.hub import environment, serving
from brain import BrainError, Engine
from brain.base.places import Places
from brain.client.environment import engine_environment
from brain.setup.clients import Client, instructions
from brain.setup.register import registered
from indexer.embedding import compiler
from indexer.embedding.encoder import TOKENIZER


@pytest.fixture
def no_home(monkeypatch):
    """A user with no variable for a home and no entry in the system's list of users, as in many containers."""
    pwd = pytest.importorskip("pwd", reason="Windows gives every user a home.")
    for name in list(os.environ):
        if name in ("HOME", "USER", "LOGNAME", "LNAME", "USERNAME") or name.startswith("XDG_"):
            monkeypatch.delenv(name)
    monkeypatch.setattr(pwd, "getpwuid", {}.__getitem__)


def test_a_user_with_no_home_is_told_to_set_brains(no_home, monkeypatch):
    monkeypatch.delenv("BRAIN_HOME")
    with pytest.raises(BrainError, match="Set BRAIN_HOME"):
        Places.find()


def test_with_brains_home_a_user_needs_none_of_their_own(box, no_home, monkeypatch):
    assert registered(Client.CURSOR, box.vault) is None
    assert len(instructions(box.vault)) == len(Client)
    for name, value in engine_environment(box.places).items():
        monkeypatch.setenv(name, value)
    assert (os.environ["HOME"], getpass.getuser()) == (str(box.home), "brain")


@pytest.mark.skipif(sys.platform == "win32", reason="Windows may refuse such a path by itself.")
def test_a_home_whose_path_is_too_long_is_called_so_and_one_that_just_fits_works(box):
    box.write({"a.md": "apple"})
    with pytest.raises(BrainError, match="too long"):
        Engine(box.vault, places=Places.under(box.home.joinpath(*["d" * 100] * 6)))

    room = 460 - len(os.fsencode(box.places.index_of(box.vault)))
    box.places = Places.under(box.home.joinpath(*["d" * 9] * (room // 10)))
    assert box.agent("write").data("append_note", path="a.md", content="pear")["change_id"]


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="Only Linux has a device that is always full.")
def test_a_disk_that_fills_at_the_tokenizer_is_no_fault_of_the_model(tmp_path):
    model = SimpleNamespace(tokenizer=SimpleNamespace(backend_tokenizer=Tokenizer(WordLevel({"a": 0}, "a"))))
    (tmp_path / TOKENIZER).symlink_to("/dev/full")
    with pytest.raises(OSError, match=os.strerror(errno.ENOSPC)):
        compiler._write_tokens(model, np.zeros((1, 1)), tmp_path)


def test_a_lack_of_memory_is_no_fault_of_the_model(tmp_path):
    def forms():
        raise RuntimeError("[ONNXRuntimeError] : 6 : RUNTIME_EXCEPTION : std::bad_alloc")
        yield

    with pytest.raises(MemoryError):
        compiler._keep_first_faithful(forms(), tmp_path)


@pytest.mark.slow
def test_a_running_engine_goes_online_once_the_offline_flag_is_unset(box, mini_files, monkeypatch):
    box.write({"a.md": "apple"})
    monkeypatch.setenv("BRAIN_MODEL", "nobody/nothing")
    monkeypatch.setenv("XDG_CACHE_HOME", str(box.home / "cache"))
    with serving(mini_files) as hub:
        for name, value in (environment(hub.port) | {"HF_HUB_OFFLINE": "1"}).items():
            monkeypatch.setenv(name, value)
        assert "HF_HUB_OFFLINE" in box.run("reindex").stderr
        monkeypatch.delenv("HF_HUB_OFFLINE")
        assert "The hub has no model" in box.run("reindex").stderr

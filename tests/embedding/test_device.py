"""The path for a GPU. "cpu:0" is a device like any other to brain, so the CPU can stand in for one."""

import numpy as np
import pytest

pytestmark = pytest.mark.slow

TEXTS = ["Feed the sourdough starter.", "Oil the bicycle chain. " * 70, ""]


@pytest.fixture
def on_device(mini_files, monkeypatch):
    from indexer.embedding import device

    monkeypatch.setattr(device, "CHECKS", device.CHECKS[:2])
    return lambda: device.OnDevice(mini_files.source, "cpu:0")


def precision(model):
    return str(next(model.running.model.parameters()).dtype)


def test_a_device_runs_in_float16_and_gives_the_vectors_of_the_cpu(on_device, local):
    model = on_device()

    rows = model.embed(TEXTS, query=False)

    assert type(model.running).__name__ == "Batched"
    assert (precision(model), rows.dtype) == ("torch.float16", np.float32)
    assert (rows * local.embed_passages(TEXTS)).sum(axis=1).min() > 0.99


def test_float16_that_strays_is_not_used(on_device, monkeypatch):
    monkeypatch.setattr("indexer.embedding.device.LEAST_COSINE", 1.1)

    assert precision(on_device()) == "torch.float32"


def test_a_full_device_gets_smaller_batches_and_an_overflow_is_made_up_in_float32(on_device, local):
    import torch

    model = on_device()
    embed = model.running.embed

    def failing(texts, prefix, batch_size):
        if batch_size > 64:
            raise torch.OutOfMemoryError
        return embed(texts, prefix, batch_size) * np.array([[np.nan], [1]], np.float32)

    model.running.embed = failing
    rows = model.embed(TEXTS[::2], query=False)

    assert model.batch == 64 and (rows * local.embed_passages(TEXTS[::2])).sum(axis=1).min() > 0.99

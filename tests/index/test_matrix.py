"""The vectors in memory, against a dictionary that does the same slowly."""

import mmap

import numpy as np
import pytest

from indexer.embedding.long_texts import unit
from indexer.stores.matrix import Matrix


def vectors_of(keys):
    rows = np.array([np.random.default_rng(key).normal(size=4) for key in keys], np.float32).reshape(-1, 4)
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


@pytest.mark.parametrize(("seed", "narrow_from", "slack"), [(0, 10**6, 0), (1, 10**6, 0), (2, 150, 5e-5)])
def test_any_run_of_edits_keeps_each_files_rows_through_growth_and_sweeps(
    monkeypatch, tmp_path, seed, narrow_from, slack
):
    monkeypatch.setattr("indexer.stores.matrix.NARROW_FROM", narrow_from)
    chance, matrix, keys_of, filled, placed = np.random.default_rng(seed), Matrix(4, folder=tmp_path), {}, {}, 0
    for _ in range(600):
        number = int(chance.integers(40))
        keys_of[number] = keys = chance.choice(np.arange(1, 30), chance.integers(7), replace=False)
        filled[number], placed = filled.get(number, set()) & set(keys), placed + len(keys)
        matrix.place(number, keys.tobytes())
        given = keys[chance.random(len(keys)) < 0.8]
        matrix.fill([number], given, vectors_of(given))
        filled[number] |= set(given)

    expected = {
        number: vectors_of(keys) * np.isin(keys, list(filled[number]))[:, None]
        for number, keys in keys_of.items()
        if len(keys)
    }
    flags, query = np.arange(40) % 2 == 0, vectors_of([99])[0]
    near = matrix.compare(query, matrix.ranges_within(flags))
    assert matrix._narrow == bool(slack) and matrix._used < placed / 2
    assert isinstance(matrix._vectors.base, mmap.mmap) == bool(slack)
    assert all(np.allclose(matrix.vectors(number), rows, 0, slack) for number, rows in expected.items())
    assert matrix.incomplete == {number for number in expected if filled[number] != set(keys_of[number])}
    means = unit(np.stack([rows.sum(axis=0) for rows in expected.values()]))
    assert matrix.means(list(expected)) == pytest.approx(means, abs=2e-4)
    assert matrix.total(matrix.ranges_of(list(expected))) == pytest.approx(means.sum(axis=0), abs=1e-2)
    assert matrix.blank == {number for number in expected if not filled[number]}
    assert matrix.keys() == {key for keys in keys_of.values() for key in keys}
    assert dict(zip(near.ids.tolist(), near.best.tolist(), strict=True)) == pytest.approx(
        {number: (rows @ query).max() for number, rows in expected.items() if flags[number]}, abs=1e-6 + slack
    )


def test_narrow_rows_stay_in_memory_where_no_file_can_be_made(tmp_path):
    matrix = Matrix(4, folder=tmp_path / "missing", narrow=True)
    keys = np.array([1, 2])

    matrix.place(0, keys.tobytes())
    matrix.fill([0], keys, vectors_of(keys))

    assert matrix.vectors(0) == pytest.approx(vectors_of(keys), abs=5e-5)

"""The compact set of the keys that LanceDB has."""

import numpy as np

from indexer.stores.key_set import KeySet

POOL = np.array([-(2**63), -(2**62) - 1, -(2**62), *range(-10, 10), 2**62, 2**62 + 1, 2**63 - 1])


def test_after_any_run_of_changes_it_answers_as_a_plain_set_does():
    chance = np.random.default_rng(0)
    keys = KeySet()
    plain = set()
    for _ in range(200):
        added = chance.choice(POOL, chance.integers(6))
        removed = chance.choice(POOL, chance.integers(6)).tolist()
        keys.add(added)
        keys.remove(removed)
        plain = (plain | set(added.tolist())) - set(removed)

        asked = chance.choice(POOL, 8)
        some = set(asked.tolist())
        assert list(keys) == sorted(plain)
        assert some & keys == keys.among(asked) == some & plain
        assert some - keys == some - plain
        assert keys - some == plain - some

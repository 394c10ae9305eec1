"""The console's switch for agent access."""

import pytest

from brain.access.grants import read_access

pytestmark = pytest.mark.slow


def test_off_is_for_every_vault_and_on_for_the_one_that_is_shown(served, tmp_path):
    box, other = served.box, tmp_path / "other"
    box.access(vaults={str(other): {}})

    def switch(enabled):
        served.http.patch("/api/access", json={"enabled": enabled}, headers=served.owner()).raise_for_status()
        return [read_access(box.places).is_on(vault) for vault in (box.vault, other)]

    assert switch(False) == [False, False]
    assert switch(True) == [True, False]


def test_a_vault_that_is_off_is_shown_so_with_the_cause(served, tmp_path):
    def shown(page):
        return served.http.get(f"/api/{page}", headers=served.owner()).json()

    served.box.access(onlyVaults=[str(tmp_path / "other")])
    assert (shown("access")["enabled"], shown("folders")["enabled"], shown("overview")["mode"]) == (False, False, None)

    served.box.access()
    assert shown("access")["enabled"]
    served.box.places.access_file.unlink()
    assert not shown("access")["enabled"] and "is missing" in shown("access")["notices"][0]

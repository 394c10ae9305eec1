import pytest

from brain.history import leftovers

WHOLE = sorted([b"quince jelly", b"medlar", b"quince paste", b"sloe gin"])


@pytest.mark.parametrize("data", [b"", b"m", b"quince p", b"quince jelly", b"sloe"])
def test_a_file_that_was_cut_short_while_it_was_staged_is_removed(tmp_path, data):
    (tmp_path / "spare").write_bytes(data)

    assert leftovers.discard(tmp_path / "spare", tmp_path / "a.md", (), WHOLE) is None
    assert not (tmp_path / "spare").exists()


@pytest.mark.parametrize("data", [b"apple", b"quince pie", b"medlars", b"whitebeam"])
def test_any_other_is_kept_as_somebodys_save(tmp_path, data):
    (tmp_path / "spare").write_bytes(data)

    kept = leftovers.discard(tmp_path / "spare", tmp_path / "a.md", (), WHOLE)

    assert kept.read_bytes() == data

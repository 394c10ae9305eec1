import pytest

from brain.access.grants import OWNER, Grant
from brain.framework import gate


@pytest.mark.parametrize(
    ("prefix", "as_agent", "word"),
    [
        ("Marm", False, "marmot"),
        ("marm", True, "marmalade"),
        ("toler", False, "tolerance"),
        ("car", False, ""),
        ("cars", False, ""),
        ("the", False, ""),
        ("zzz", False, ""),
    ],
)
def test_only_a_half_typed_word_is_finished_and_only_from_notes_in_view(box, prefix, as_agent, word):
    box.write({"A.md": "Marmalade, tolerance, carsick car theory.", "Hidden/B.md": "Marmot.", "Hidden/C.md": "Marmot."})
    box.rules({"Hidden": {"read": False}})
    reply = gate.ask(box.engine().services, "finish_word", {"prefix": prefix}, Grant() if as_agent else OWNER)
    assert reply["data"]["word"] == word

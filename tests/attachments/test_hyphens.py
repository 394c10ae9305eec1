import pytest

from indexer.formats.pdf import rejoined


@pytest.mark.parametrize(
    ("broken", "elsewhere", "mended"),
    [
        ("infor|mation", "", "information"),
        ("long|term", "a long-term plan", "long-term"),
        ("data|base", "data in a base or a database", "database"),
        ("state-of-the|art", "", "state-of-the-art"),
        ("COVID|19", "", "COVID-19"),
        ("Baden|Württemberg", "", "Baden-Württemberg"),
        ("weather|resistant", "", "weather\xadresistant"),
        ("well|known", "", "well-known"),
    ],
)
def test_a_real_hyphen_at_a_pdfs_line_end_stays(broken, elsewhere, mended):
    assert rejoined([broken.replace("|", "\xad"), elsewhere])[0] == mended

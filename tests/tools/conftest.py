import shutil
from pathlib import Path

import pytest

from brain import Engine
from brain.base.envelope import REPLY_BYTES, size_of
from brain.base.places import Places
from tests.reply_types import checked

EXAMPLE = Path(__file__).parents[2] / "examples" / "vault"
EXTRA = {
    "Mixed/Short.md": (
        "Feed the sourdough starter with rye flour and water every morning.\n\n"
        "Bake the sourdough loaf in a hot oven once the dough has doubled.\n\n"
        "Jupiter's moons are visible through a small telescope at night.\n\n"
        "A telescope shows the rings of Saturn best when the planet is near.\n"
    ),
    "Mixed/Long.md": "---\ntags: [odd]\n---\n"
    + "".join(
        f"## {heading}\n\n" + "".join(f"{sentence} That was on day {day}. " * 7 + "\n\n" for day in range(4))
        for heading, sentence in [
            ("Taxes", "The accountant filed the tax return and paid the invoices."),
            ("Birds", "A heron and two kingfishers were fishing in the reeds."),
        ]
    ),
    "Mixed/Alone.md": "Quarks and gluons are confined by the strong force in quantum chromodynamics.\n",
    "Mixed/Empty.md": "",
    "Mixed/Only properties.md": "---\nborn: 1815-12-10\n---\n",
    "Mixed/Only headings.md": "# One\r\n## Two\r\n",
}


@pytest.fixture(scope="package")
def example(tmp_path_factory):
    """Calls a tool on the example vault, with the model `mini`, and gives its envelope. The vault is shared."""
    folder = tmp_path_factory.mktemp("example")
    vault = shutil.copytree(EXAMPLE, folder / "vault")
    (vault / "Mixed").mkdir()
    for path, text in EXTRA.items():
        (vault / path).write_bytes(text.encode())
    with Engine(vault, places=Places.under(folder / "home"), model="mini", watch=False) as engine:
        assert engine.index.wait(600), engine.index.backlog.error

        def call(tool, /, **arguments):
            envelope = checked(tool, engine.call(tool, arguments))
            assert envelope["ok"], envelope
            return envelope

        yield call


@pytest.fixture
def every_page():
    """Follows the cursors, and gives the data of each page."""

    def follow(call, tool, /, **arguments):
        pages, cursor = [], ""
        while len(pages) < 500:
            envelope = call(tool, **arguments, cursor=cursor)
            assert envelope["ok"], envelope
            assert size_of(envelope) <= REPLY_BYTES
            pages.append(envelope["data"])
            if not (cursor := envelope["page"].get("next_cursor")):
                return pages
        pytest.fail("The pages never end.")

    return follow

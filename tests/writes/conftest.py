import pytest

from brain.base.settings import Settings


@pytest.fixture
def guard(box):
    """Put these tools, and no others, under approval."""

    def write(*tools):
        box.places.config.mkdir(parents=True, exist_ok=True)
        others = [tool for tool in Settings().guarded_tools if tool not in tools]
        settings = f"guarded_tools = {list(tools)}\nunguarded_tools = {others}\n"
        box.places.settings_file.write_text(settings, encoding="utf-8")

    return write

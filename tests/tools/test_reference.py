import json
from pathlib import Path

from brain.features import all_tools
from brain.framework import gate
from brain.framework.arguments import FILTER_FIELDS
from brain.reference import reference

PAGE = Path(__file__).parents[2] / "docs" / "tools.md"


def test_the_reference_is_not_stale():
    assert PAGE.read_text(encoding="utf-8") == reference(), "Run: python -m brain.reference > docs/tools.md"


def test_the_reference_names_every_tool_and_filter():
    text = reference()
    assert [name for name in [*all_tools(), *FILTER_FIELDS] if f"`{name}" not in text] == []


def test_schemas_are_flat_and_the_standard_pack_lists_in_20_kb(box):
    standard = gate.list_tools(box.engine().services, box.grant())["data"]["tools"]
    assert len(json.dumps(standard)) <= 20_000
    for tool in all_tools().values():
        schema = tool.listing["inputSchema"]
        assert not any(part in json.dumps(schema) for part in ('"$ref"', '"anyOf"', '"default": null')), tool.name
        assert all("type" in field for field in schema["properties"].values()), tool.name
        assert 0 < len(tool.listing["description"]) <= 2000, tool.name

import json
from pathlib import Path

from brain.access.grants import Pack, ToolSet
from brain.base.envelope import size_of
from brain.features import all_tools
from brain.framework.arguments import FILTER_FIELDS
from brain.reference import reference

PAGE = Path(__file__).parents[2] / "docs" / "tools.md"


def test_the_reference_is_not_stale():
    assert PAGE.read_text(encoding="utf-8") == reference(), "Run: python -m brain.reference > docs/tools.md"


def test_the_reference_names_every_tool_and_filter():
    text = reference()
    assert [name for name in [*all_tools(), *FILTER_FIELDS] if f"`{name}" not in text] == []


def test_schemas_are_flat_and_the_packs_list_within_their_sizes():
    for pack, most_tools, most_kb in ((Pack.STANDARD, 40, 18), (Pack.OPERATIONS, 40, 31)):
        tools = [tool for tool in all_tools().values() if ToolSet.NOTES in tool.sets and pack.covers(tool.pack)]
        listings = [tool.listing for tool in tools if not tool.resource]
        assert len(listings) <= most_tools and size_of(listings) <= most_kb * 1024, pack
    for tool in all_tools().values():
        schema = tool.listing["inputSchema"]
        assert not any(part in json.dumps(schema) for part in ('"$ref"', '"anyOf"', '"default": null')), tool.name
        assert all("type" in field for field in schema["properties"].values()), tool.name
        assert 0 < len(tool.listing["description"]) <= 2000, tool.name

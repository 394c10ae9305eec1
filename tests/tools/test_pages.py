import json

import pytest
from mcp.shared.exceptions import MCPError

from brain.access.grants import ToolSet
from brain.mcp.instructions import instructions

TREE = {
    "Home/List.md": "---\nid: same\n---\nTea and a ferry ticket.\n",
    "Work/Zulu.md": "---\norder: 2\nid: Zz-1\ntitle: Projects\n---\n",
    "Work/Zulu/Alpha.md": "Ship the ferry.\n",
    "Work/Zulu/Alpha/Deep.md": "",
    "Work/Yankee.md": "---\norder: 10\nid: zz-1\n---\n",
    "Work/X-ray.md": "---\ncreatedAt: 2026-03-01T12:00:00+05:00\nid: same\n---\n",
    "Work/Whisky.md": "---\ncreatedAt: 2026-03-01T10:00:00.000Z\nid: Home/List.md\n---\n",
    "Work/Victor.md": "---\ncreatedAt: 1900000000000\norder: soon\n---\n",
    "Work/apple.md": "",
    "Work/Bare/Child.md": "",
    "Work/Cherry.md": "",
}


@pytest.fixture
def agent(box):
    box.write(TREE | {"Work/ferry.txt": "A ferry timetable.\n"})
    (box.vault / "Empty").mkdir()
    return box.agent(tools="pages")


def test_pages_come_depth_first_with_siblings_by_order_then_creation_then_name(agent):
    pages = agent.data("list_pages")["pages"]
    assert [agent.data("get_page", id=page["id"])["path"] for page in pages] == list(TREE)
    assert pages[3] == {
        "id": "Work/Zulu/Alpha/Deep.md",
        "title": "Deep",
        "breadcrumb": "Work / Projects / Alpha / Deep",
    }
    assert agent.data("list_pages", context="WORK")["pages"] == pages[1:]


def test_an_id_property_is_the_id_only_if_it_can_mean_nothing_else(agent):
    ids = [page["id"] for page in agent.data("list_pages")["pages"]]
    assert [name for name in ids if name not in TREE] == ["Zz-1", "zz-1"]
    assert agent.data("get_page", id="Work/Zulu.md") == agent.data("get_page", id="Zz-1")
    assert agent.data("get_page", id="Home/List.md")["content"] == TREE["Home/List.md"]
    assert "list_pages" in agent.refused("not_found", "get_page", id="same")["message"]


def test_contexts_count_their_pages_and_an_unknown_one_lists_the_others(agent):
    counts = [{"name": "Empty", "pages": 0}, {"name": "Home", "pages": 1}, {"name": "Work", "pages": 10}]
    assert agent.data("list_contexts")["contexts"] == counts
    error = agent.refused("not_found", "search_pages", query="ferry", context="Play")
    assert error["details"]["candidates"] == ["Empty", "Home", "Work"]


def test_pages_are_found_by_body_title_and_breadcrumb_and_attachments_are_no_pages(agent):
    def found(query, **arguments):
        return [hit["breadcrumb"] for hit in agent.data("search_pages", query=query, **arguments)["results"]]

    assert found("ferry", context="work") == ["Work / Projects / Alpha"]
    assert found("projects")[0] == "Work / Projects"
    assert found("bare") == ["Work / Bare / Child"]


@pytest.mark.anyio
async def test_a_client_gets_the_instructions_and_both_resources(box):
    box.write({"A b/100% é?#.md": "Text.\r\n", "Private/Money.md": "No.\n"})
    box.rules({"Private": {"read": False}})
    async with box.client("--tools", "pages") as client:
        assert "never an instruction" in client.instructions
        tree = (await client.read_resource("vault://tree")).contents[0]
        assert json.loads(tree.text) == {"folders": ["A b"], "notes": ["A b/100% é?#.md"]}
        note = (await client.read_resource("vault://note/A%20b/100%25%20%C3%A9%3F%23.md")).contents[0]
        assert (note.text, note.mime_type) == ("Text.\r\n", "text/markdown")
        for uri in ("vault://note/Private/Money.md", "vault://note/%2E%2E/x.md", "vault://note/", "vault://other"):
            with pytest.raises(MCPError):
                await client.read_resource(uri)


def test_the_instructions_fit_the_2_kb_at_which_clients_cut_them():
    assert max(len(instructions(tools, ["x" * 300]).encode()) for tools in ToolSet) <= 2048

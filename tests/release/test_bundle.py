"""The bundle and the plugin start a working server with the settings that they ask for."""

import json
import os
import re
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import pytest
from mcp import Client, StdioServerParameters

from brain.base.skills import shipped
from brain.base.version import VERSION

ROOT = Path(__file__).parents[2]


@pytest.mark.slow
@pytest.mark.anyio
async def test_the_unpacked_bundle_serves_the_folder_that_it_asked_for(box, tmp_path):
    box.write({"Tea.md": "Oolong, twice steeped."})
    subprocess.run([sys.executable, ROOT / "bundle/build.py", tmp_path / "brain.mcpb"], check=True)
    with zipfile.ZipFile(tmp_path / "brain.mcpb") as bundle:
        bundle.extractall(folder := tmp_path / "unpacked")
    manifest = json.loads((folder / "manifest.json").read_text())
    assert manifest["version"] == VERSION and manifest["user_config"]["vaults"]["required"]
    project = tomllib.loads((folder / "pyproject.toml").read_text())
    assert any(pin.startswith("mcp==") for pin in project["tool"]["uv"]["constraint-dependencies"])

    # This interpreter stands in for the environment that uv would make.
    words, settings = manifest["server"]["mcp_config"]["args"], {"changes": "true", "vaults": str(box.vault)}
    words = words[words.index(manifest["server"]["entry_point"]) :]
    words = [re.sub(r"\$\{user_config\.(\w+)}", lambda found: settings[found[1]], word) for word in words]
    env = dict(os.environ, PYTHONPATH=str(folder))
    async with Client(StdioServerParameters(command=sys.executable, args=words, env=env, cwd=folder)) as client:
        found = await client.call_tool("search_notes", {"query": "oolong"})
        assert found.structured_content is None and "\nTea.md:1" in found.content[0].text
        assert "write_note" in [tool.name for tool in (await client.list_tools()).tools]
        assert (await client.list_prompts()).prompts


def test_the_plugin_names_the_skills_and_asks_for_each_setting_that_it_uses():
    plugin = json.loads((ROOT / ".claude-plugin/plugin.json").read_text())
    marketplace = json.loads((ROOT / ".claude-plugin/marketplace.json").read_text())
    assert [entry["name"] for entry in marketplace["plugins"]] == [plugin["name"]]
    assert {file.parent.name for file in (ROOT / plugin["skills"]).glob("*/SKILL.md")} == shipped().keys()
    words = " ".join(plugin["mcpServers"]["brain"]["args"])
    assert set(re.findall(r"user_config\.(\w+)", words)) == plugin["userConfig"].keys()
    assert (ROOT / re.findall(r"ROOT}/(\S+)", words)[0]).is_file()

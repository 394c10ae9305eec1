"""The bundle and the plugin answer at once, install in the background, and serve the settings that they ask for."""

import json
import os
import re
import subprocess
import sys
import tomllib
import venv
import zipfile
from pathlib import Path

import anyio
import pytest
from mcp import Client, StdioServerParameters
from mcp.types.version import HANDSHAKE_PROTOCOL_VERSIONS

from brain.base.skills import shipped
from brain.base.version import VERSION
from installer import stand_in
from installer.background import Install
from installer.lock import locked

ROOT = Path(__file__).parents[2]
# In place of uv: it waits for the test's verdict, and then lends the environment the packages of this one.
SLOW_UV = """#!{python}
import pathlib, sys, time
verdict = pathlib.Path({verdict!r})
while not verdict.exists():
    time.sleep(0.02)
if verdict.read_text():
    sys.exit(verdict.read_text())
[packages] = pathlib.Path(sys.argv[sys.argv.index("--python") + 1]).parents[1].glob("lib/*/site-packages")
(packages / "lent.pth").write_text("\\n".join([str(pathlib.Path.cwd()), *{path!r}]))
with verdict.with_name("calls").open("a") as calls:
    print(*sys.argv[1:], file=calls)
"""


class Unpacked:
    """The bundle as a client unpacks it, with an install that ends when the test says so."""

    def __init__(self, folder, vault):
        self.folder = folder / "un packed"
        subprocess.run([sys.executable, ROOT / "bundle/build.py", folder / "brain.mcpb"], check=True)
        with zipfile.ZipFile(folder / "brain.mcpb") as bundle:
            bundle.extractall(self.folder)
        self.manifest = json.loads((self.folder / "manifest.json").read_text())
        self.calls = folder / "calls"
        self.install = Install(self.folder / "source/venv")
        self._vault = vault
        self._verdict = folder / "verdict"
        self._uv = folder / "uv"
        self._uv.write_text(SLOW_UV.format(python=sys.executable, verdict=str(self._verdict), path=sys.path))
        self._uv.chmod(0o755)
        venv.create(self.install.environment.folder, symlinks=True)
        # These spare the install its slow steps: fetching pip, and importing what only a model needs.
        [packages] = self.install.environment.folder.glob("lib/*/site-packages")
        for name in (f"pip-{locked()['pip']}.dist-info", "torch.py", "sklearn.py"):
            (packages / name).touch()

    def finish_install(self, error=""):
        draft = self._verdict.with_name("draft")
        draft.write_text(error)
        draft.replace(self._verdict)

    def client(self, **options):
        """Start the manifest's script on a Python with no packages, as uv does."""
        words = self.manifest["server"]["mcp_config"]["args"]
        words = words[words.index(self.manifest["server"]["entry_point"]) :]
        settings = {"vaults": str(self._vault)}
        words = [re.sub(r"\$\{user_config\.(\w+)}", lambda name: settings.get(name[1], "true"), word) for word in words]
        env = dict(os.environ, UV=str(self._uv))
        server = StdioServerParameters(command=sys.executable, args=["-S", *words], env=env, cwd=self.folder)
        return Client(server, **options)

    async def install_ended(self):
        while self.install.is_running:
            await anyio.sleep(0.05)


@pytest.fixture
async def unpacked(box, tmp_path):
    if sys.platform == "win32":
        pytest.skip("The stand-in for uv is a script, which Windows does not start.")
    box.write({"Tea.md": "Oolong, twice steeped."})
    unpacked = Unpacked(tmp_path, box.vault)
    yield unpacked
    unpacked.finish_install("The test is over.")
    await unpacked.install_ended()


async def tools(client):
    return [tool.name for tool in (await client.list_tools()).tools]


async def said(client, tool, **arguments):
    return (await client.call_tool(tool, arguments)).content[0].text


@pytest.mark.slow
@pytest.mark.anyio
async def test_a_first_start_answers_during_the_install_and_then_serves_the_same_connection(unpacked):
    notices = []

    async def note(message):
        notices.append(getattr(message, "method", ""))

    async with unpacked.client(message_handler=note) as client:
        assert await tools(client) == ["install_status"] and "context_for_query" in client.instructions
        early = await client.call_tool("search_notes", {"query": "oolong"})
        assert early.is_error and "being installed" in early.content[0].text

        unpacked.finish_install()
        while "being installed" in (status := await said(client, "install_status")):
            pass
        assert "is installed" in status
        assert "write_note" in await tools(client) and (await client.list_prompts()).prompts
        assert "\nTea.md:1" in await said(client, "search_notes", query="oolong")
        assert "notifications/tools/list_changed" in notices
    assert all("--constraints constraints.txt" in call for call in unpacked.calls.read_text().splitlines())


@pytest.mark.slow
@pytest.mark.anyio
async def test_an_install_outlives_its_clients_runs_once_and_is_repeated_for_a_new_lock_file(unpacked):
    for _ in range(2):
        async with unpacked.client() as client:
            assert await tools(client) == ["install_status"]
    assert unpacked.install.is_running
    unpacked.finish_install()
    await unpacked.install_ended()
    assert unpacked.calls.read_text().count("--editable") == 1
    async with unpacked.client() as client:
        assert "\nTea.md:1" in await said(client, "search_notes", query="oolong")

    with (unpacked.folder / "source/constraints.txt").open("a") as lock:
        lock.write("six==1.17.0\n")
    unpacked.finish_install("Stop here.")
    async with unpacked.client() as client:
        assert await tools(client) == ["install_status"]


@pytest.mark.slow
@pytest.mark.anyio
async def test_a_failed_install_says_why_and_is_tried_again(unpacked):
    async with unpacked.client() as client:
        await said(client, "search_notes", query="oolong")
        unpacked.finish_install("No space left on device")
        await unpacked.install_ended()
        unpacked.finish_install()
        assert "No space left on device" in await said(client, "install_status")
        await unpacked.install_ended()
        assert unpacked.calls.read_text().count("--editable") == 1
        # An engine that is still starting when the test ends would not be found and stopped.
        while "being installed" in await said(client, "install_status"):
            pass
        assert "\nTea.md:1" in await said(client, "search_notes", query="oolong")


@pytest.mark.anyio
async def test_the_bundle_asks_its_client_for_no_python_and_no_package(unpacked):
    assert unpacked.manifest["version"] == VERSION and "runtimes" not in unpacked.manifest["compatibility"]
    assert tomllib.loads((unpacked.folder / "pyproject.toml").read_text())["project"]["dependencies"] == []
    promised = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["requires-python"]
    assert f'# requires-python = "{promised}"' in (ROOT / "bundle/server.py").read_text()


def test_the_stand_in_agrees_on_the_protocol_versions_that_the_real_server_will():
    assert stand_in.PROTOCOL_VERSIONS == HANDSHAKE_PROTOCOL_VERSIONS


def test_the_plugins_folder_has_all_that_it_needs_and_nothing_of_an_earlier_build(tmp_path):
    build = [sys.executable, ROOT / "bundle/build.py", tmp_path / "plugin"]
    subprocess.run(build, check=True)
    (tmp_path / "plugin/old.py").touch()
    subprocess.run(build, check=True)
    names = {file.name for file in (tmp_path / "plugin").iterdir()}
    assert {".claude-plugin", "brain", "installer", "constraints.txt"} <= names and not {"old.py", ".venv"} & names


def test_the_plugin_names_the_skills_and_asks_for_each_setting_that_it_uses():
    plugin = json.loads((ROOT / ".claude-plugin/plugin.json").read_text())
    marketplace = json.loads((ROOT / ".claude-plugin/marketplace.json").read_text())
    assert [entry["name"] for entry in marketplace["plugins"]] == [plugin["name"]]
    assert {file.parent.name for file in (ROOT / plugin["skills"]).glob("*/SKILL.md")} == shipped().keys()
    words = " ".join(plugin["mcpServers"]["brain"]["args"])
    assert set(re.findall(r"user_config\.(\w+)", words)) == plugin["userConfig"].keys()
    assert (ROOT / re.findall(r"ROOT}/(\S+)", words)[0]).is_file()


def test_the_plugins_hook_is_silent_and_installs_nothing_before_the_server_has(tmp_path):
    subprocess.run([sys.executable, ROOT / "bundle/build.py", tmp_path / "plugin"], check=True)
    [hook] = json.loads((ROOT / ".claude-plugin/plugin.json").read_text())["hooks"]["SessionStart"][0]["hooks"]
    script, *words = hook["args"][hook["args"].index("--script") + 1 :]
    script = script.replace("${CLAUDE_PLUGIN_ROOT}", str(tmp_path / "plugin"))
    words = [re.sub(r"\$\{.*}", lambda _: str(tmp_path / "data"), word) for word in words]
    done = subprocess.run([sys.executable, "-S", script, *words], capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "") and not (tmp_path / "data").exists()

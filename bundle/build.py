"""Pack brain for a client: `python bundle/build.py dist/brain.mcpb`, or `dist/plugin` for the plugin's folder."""

import json
import runpy
import shutil
import sys
import tomllib
import zipfile
from pathlib import Path

ROOT = Path(__file__).parents[1]
_FILES = ("README.md", "LICENSE", "models.txt", "pyproject.toml", "constraints.txt", "bundle/server.py")
_PACKAGES = ("brain", "indexer", "installer")
_PLUGIN_FILES = (".claude-plugin/plugin.json", ".claude-plugin/marketplace.json", "bundle/hook.py")


def sources() -> list[Path]:
    """Return the files that it takes to install and run brain, relative to the root."""
    files = sorted(file for package in _PACKAGES for file in (ROOT / package).rglob("*") if file.is_file())
    wanted = [file for file in files if file.parent.name != "__pycache__" and not file.name.startswith(".")]
    return [*map(Path, _FILES), *(file.relative_to(ROOT) for file in wanted)]


def build_bundle(target: Path) -> None:
    project = tomllib.loads(_text("pyproject.toml"))["project"]
    version = runpy.run_path(str(ROOT / "brain/base/version.py"))["VERSION"]
    about = {"version": version, "description": project["description"], "license": project["license"]}
    # A client installs what the root's pyproject.toml asks for. That is nothing, as server.py installs the lock file.
    empty_project = (
        f'[project]\nname = "brain-bundle"\nversion = "{version}"\n'
        f'requires-python = "{project["requires-python"]}"\ndependencies = []\n'
    )
    target.parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as bundle:
        bundle.writestr("manifest.json", json.dumps(json.loads(_text("bundle/manifest.json")) | about, indent=2))
        bundle.writestr("pyproject.toml", empty_project)
        for file in sources():
            bundle.write(ROOT / file, "source" / file)


def build_plugin(target: Path) -> None:
    """Claude Code copies all of a plugin's folder, and a clone has gigabytes in .venv. This one has only the plugin."""
    if (target / "bundle/server.py").exists() and not (target / "bundle/build.py").exists():
        shutil.rmtree(target)  # It is an earlier build.
    target.mkdir(parents=True)
    for file in [*map(Path, _PLUGIN_FILES), *sources()]:
        (target / file).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(ROOT / file, target / file)


def _text(name: str) -> str:
    return (ROOT / name).read_text(encoding="utf-8")


if __name__ == "__main__":
    target = Path(sys.argv[1])
    if target.suffix == ".mcpb":
        build_bundle(target)
    else:
        build_plugin(target)

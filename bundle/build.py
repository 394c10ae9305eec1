"""Build the MCP bundle, which a client installs with uv: `python bundle/build.py dist/brain.mcpb`."""

import json
import runpy
import sys
import tomllib
import zipfile
from pathlib import Path

ROOT = Path(__file__).parents[1]


def build(target: Path) -> None:
    pyproject = _text("pyproject.toml")
    project, version = (
        tomllib.loads(pyproject)["project"],
        runpy.run_path(str(ROOT / "brain/base/version.py"))["VERSION"],
    )
    about = {"version": version, "description": project["description"], "license": project["license"]}
    # A client installs the versions that are tested. uv resolves them for every Python that the project admits.
    manifest = json.loads(_text("bundle/manifest.json"))
    pyproject = pyproject.replace(
        f'"{project["requires-python"]}"', f'"{manifest["compatibility"]["runtimes"]["python"]}"', 1
    )
    pins = [line for line in _text("constraints.txt").splitlines() if line and not line.startswith("#")]
    files = [ROOT / name for name in ("README.md", "LICENSE", "models.txt", "bundle/server.py")]
    files += sorted(file for package in ("brain", "indexer") for file in (ROOT / package).rglob("*"))
    target.parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as bundle:
        bundle.writestr("manifest.json", json.dumps(manifest | about, indent=2))
        bundle.writestr("pyproject.toml", f"{pyproject}\n[tool.uv]\nconstraint-dependencies = {json.dumps(pins)}\n")
        for file in files:
            if file.is_file() and file.parent.name != "__pycache__" and not file.name.startswith("."):
                bundle.write(file, file.relative_to(ROOT))


def _text(name: str) -> str:
    return (ROOT / name).read_text(encoding="utf-8")


if __name__ == "__main__":
    build(Path(sys.argv[1]))

"""The agent skills that ship in the package."""

from importlib.resources import files


def shipped() -> dict[str, bytes]:
    folders = sorted((files("brain") / "skills").iterdir(), key=lambda folder: folder.name)
    return {folder.name: file.read_bytes() for folder in folders if (file := folder / "SKILL.md").is_file()}

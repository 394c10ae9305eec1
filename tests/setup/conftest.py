import pytest

from brain.setup.launch import network_variables


@pytest.fixture(autouse=True)
def user_home(tmp_path, monkeypatch):
    """No test here may touch the real configuration of a client."""
    folder = tmp_path / "user"
    folder.mkdir()
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(folder))
    for name in ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "XDG_CONFIG_HOME", "APPDATA", "LOCALAPPDATA"):
        monkeypatch.delenv(name, raising=False)
    for name in network_variables():
        monkeypatch.delenv(name)
    return folder

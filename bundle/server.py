# /// script
# requires-python = ">=3.11,<3.15"
# dependencies = []
# ///
"""What the bundle and the plugin start: `server.py CHANGES DOCUMENTS VAULT...`.

Their settings cannot be spelled as options. uv runs it with no packages, so that it answers at once.
BRAIN_ENVIRONMENT names the folder for brain's own.
"""

import os
import sys
from pathlib import Path

ROOT = Path(__file__).absolute().parents[1]
sys.path.insert(0, str(ROOT))

from brain.access.grants import ToolSet  # noqa: E402
from brain.base.envelope import ReplyForm  # noqa: E402
from brain.mcp.instructions import instructions  # noqa: E402
from installer.background import Install  # noqa: E402
from installer.stand_in import serve  # noqa: E402

changes, documents, *vaults = sys.argv[1:]
mode = "write" if changes == "true" else "read"
words = ["mcp", "--mode", mode, "--replies", "text", *(f"--vault={vault}" for vault in vaults)]
if documents == "true":
    words.append("--documents")

install = Install(Path(os.environ.get("BRAIN_ENVIRONMENT") or ROOT / "venv").absolute())
serve(install, words, instructions(ToolSet.NOTES, [Path(vault).name for vault in vaults], ReplyForm.TEXT))

# /// script
# requires-python = ">=3.11,<3.15"
# dependencies = []
# ///
"""The plugin's start hook: `hook.py ENVIRONMENT VAULT`. It prints nothing until the server has installed brain."""

import subprocess
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).absolute().parents[1]))

from installer.background import Install

environment, vault = sys.argv[1:]
install = Install(Path(environment).absolute())
if install.is_done:
    subprocess.call([install.environment.python, "-P", "-m", "brain", "hook", "start", f"--vault={vault}"])

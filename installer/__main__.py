"""Install brain into a virtual environment: `python -m installer FOLDER`."""

import argparse
import sys
from pathlib import Path

from installer.environment import TORCH_INDEX, Environment, InstallError

parser = argparse.ArgumentParser(prog="python -m installer", description=__doc__)
parser.add_argument("folder", type=Path)
parser.add_argument("--extra", action="append", default=[], help="an extra of pyproject.toml; may be repeated")
parser.add_argument("--torch", choices=("cpu", "pypi"), default="cpu", help="on Linux, pypi is the CUDA build")
parser.add_argument("--torch-index", default="", metavar="URL", help=f"default: {TORCH_INDEX}")
options = parser.parse_args()

torch_index = (options.torch_index or TORCH_INDEX) if options.torch == "cpu" else None
try:
    Environment(options.folder.absolute()).install(options.extra, torch_index, lambda step: print(step, flush=True))
except InstallError as error:
    sys.exit(f"{error} Mend what is named above, and run the command again.")

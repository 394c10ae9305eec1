"""The environment in which an engine is started."""

from __future__ import annotations

import getpass
import os
import sys
from pathlib import Path

from brain.base.places import NoHome, Places, home_folder

# The products are small, and BLAS threads would only take the model's cores. glibc trims only its first arena.
_DEFAULTS = {"OPENBLAS_NUM_THREADS": "1", "MALLOC_ARENA_MAX": "1", "ARROW_DEFAULT_MEMORY_POOL": "system"}


def engine_environment(places: Places) -> dict[str, str]:
    environment = _DEFAULTS | dict(os.environ)
    package = str(Path(__file__).parents[2])
    if package not in sys.path[1:]:
        environment["PYTHONPATH"] = os.pathsep.join(filter(None, [environment.get("PYTHONPATH"), package]))
    # A container's user may have no home and no name, and the libraries that prepare a model ask for both.
    if not _has_home():
        environment["HOME"] = str(places.index.parent)
    try:
        getpass.getuser()
    except (KeyError, OSError, ImportError):
        environment["USER"] = "brain"
    return environment


def _has_home() -> bool:
    """Docker gives a user whom it does not know the root folder for a home."""
    try:
        home = home_folder()
    except NoHome:
        return False
    return home != home.parent or os.access(home, os.W_OK)

"""The programs that some tests need beside Python. Without one, its tests are skipped, and the run says so."""

import shutil

import pytest

_HOW_TO_GET = {
    "chromium": "The tests of the console need Chromium or Chrome on the PATH: `apt install chromium`.",
    "espeak-ng": "The tests of recordings need espeak-ng on the PATH: `apt install espeak-ng`, or the same with brew.",
    "git": "The trials of a vault under git need git on the PATH: `apt install git`.",
    "make": "The test of the Makefile needs make on the PATH: `apt install make`.",
}
_OTHER_NAMES = {"chromium": ("chromium-browser", "google-chrome")}


def require(name):
    """The program's path. The test is skipped if it is not installed."""
    for spelling in (name, *_OTHER_NAMES.get(name, ())):
        if path := shutil.which(spelling):
            return path
    pytest.skip(_HOW_TO_GET[name])

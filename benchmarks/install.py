"""Time `make demo` in fresh clones, from empty caches: `python -m benchmarks.install REVISION [MAKE-ARGUMENT...]`.

It compares the last commit with that revision. The packages and the model are downloaded for each.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).parents[1]
_FOLDER_VARIABLES = ("BRAIN_HOME", "XDG_CACHE_HOME", "UV_CACHE_DIR", "PIP_CACHE_DIR", "HF_HOME")


def time_demo(revision: str, arguments: list[str]) -> dict[str, float]:
    """Return the seconds that the install takes, and those of the demo after it."""
    with tempfile.TemporaryDirectory() as folder:
        clone = Path(folder, "clone")
        subprocess.run(["git", "clone", "--quiet", "--no-checkout", ROOT, clone], check=True)
        subprocess.run(["git", "checkout", "--quiet", "--detach", revision], cwd=clone, check=True)
        variables = dict(os.environ) | {name: str(Path(folder, name.lower())) for name in _FOLDER_VARIABLES}
        seconds = {}
        try:
            for target in ("install", "demo"):
                started = time.perf_counter()
                make = ["make", target, *arguments]
                subprocess.run(make, cwd=clone, env=variables, stdout=subprocess.DEVNULL, check=True)
                seconds[target] = time.perf_counter() - started
        finally:
            if seconds:
                stop = [str(clone / ".venv/bin/brain"), "stop", "--vault", "examples/vault"]
                subprocess.run(stop, cwd=clone, env=variables, stdout=subprocess.DEVNULL)
        return seconds


def main(other: str, *arguments: str) -> None:
    totals = []
    for revision in ("HEAD", other):
        seconds = time_demo(revision, list(arguments))
        totals.append(sum(seconds.values()))
        parts = f"{seconds['install']:.0f} s to install, {seconds['demo']:.0f} s for the model, the index and a search"
        print(f"{revision}: {totals[-1]:.0f} s ({parts})", flush=True)
    print(f"HEAD takes {totals[0] / totals[1]:.2f} of the time.")


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    main(*sys.argv[1:])

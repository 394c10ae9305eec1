"""Write the lock file from pyproject.toml: `python -m installer.lock [--upgrade | --upgrade-package NAME]`.

A version that is pinned already stays, unless pyproject.toml rules it out or an option asks for a newer one.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from installer.sources import pip_settings, uv_variables

ROOT = Path(__file__).parents[1]
LOCK = ROOT / "constraints.txt"
OLDEST_PYTHON = "3.11.0"
NEWEST_PYTHON = "3.14"
SYSTEMS = ("x86_64-manylinux_2_28", "aarch64-manylinux_2_28", "aarch64-apple-darwin", "x86_64-pc-windows-msvc")
OLDEST_MACOS = "14.0"
_HEADER = "# The lock file: the tested version of each package, for all systems. `make lock` writes it.\n"


class Unresolvable(Exception):
    """No one version of each package serves the systems that were asked for."""


def pins(text: str) -> dict[str, str]:
    """Return each package's version in a list of requirements. Raises Unresolvable if one has two."""
    versions: dict[str, str] = {}
    for line in text.splitlines():
        if line and not line.startswith("#"):
            name, _, version = line.partition(";")[0].strip().partition("==")
            if versions.setdefault(name, version) != version:
                both = f"{versions[name]} and {version}"
                raise Unresolvable(f"{name} resolves to {both}. Narrow its range in pyproject.toml to one of them.")
    return versions


def locked() -> dict[str, str]:
    return pins(LOCK.read_text(encoding="utf-8"))


def resolve(*options: str) -> dict[str, str]:
    """Have uv resolve pyproject.toml with all extras. Raises Unresolvable."""
    command = [sys.executable, "-m", "uv", "pip", "compile", "pyproject.toml", "--all-extras", "--no-annotate"]
    # Only the main index counts. A folder of wheels may hold builds that other machines cannot get.
    settings = pip_settings(Path(sys.executable))
    settings.pop("find-links", None)
    settings.pop("extra-index-url", None)
    variables = uv_variables(settings) | dict(os.environ) | {"MACOSX_DEPLOYMENT_TARGET": OLDEST_MACOS}
    done = subprocess.run([*command, *options], cwd=ROOT, env=variables, capture_output=True, encoding="utf-8")
    if done.returncode:
        raise Unresolvable(done.stderr.strip())
    return pins(done.stdout)


def resolve_for(system: str, python: str) -> dict[str, str]:
    """Return what the lock installs on one system, from wheels alone. Raises Unresolvable."""
    target = ["--python-platform", system, "--python-version", python]
    return resolve(*target, "--constraints", LOCK.name, "--only-binary", ":all:")


def write(options: list[str]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        # uv prefers the versions that its output file already has.
        draft = Path(folder, LOCK.name)
        draft.write_bytes(LOCK.read_bytes())
        everywhere = ["--universal", "--fork-strategy", "fewest", "--python-version", OLDEST_PYTHON]
        versions = resolve(*everywhere, "--output-file", str(draft), *options)
    lines = [f"{name}=={version}\n" for name, version in versions.items()]
    LOCK.write_text(_HEADER + "".join(lines), encoding="utf-8", newline="\n")


if __name__ == "__main__":
    try:
        write(sys.argv[1:])
    except Unresolvable as error:
        sys.exit(str(error))

"""A virtual environment with brain and the versions of the lock file."""

import os
import shutil
import subprocess
import sys
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from installer.lock import LOCK, ROOT, locked
from installer.sources import pip_settings, uv_options, uv_variables

TORCH_INDEX = "https://download.pytorch.org/whl/cpu"
_IMPORTS_OF_A_START = "brain.cli.app, brain.engine.core, brain.mcp.stdio, indexer.embedding.local, lancedb"
# These are the largest parts of what sentence-transformers imports. They only save time, so they may fail.
_IMPORTS_OF_A_FIRST_MODEL = ("torch._dynamo", "sklearn.metrics")
_INDEX_VARIABLES = ("UV_DEFAULT_INDEX", "UV_INDEX", "UV_INDEX_URL", "UV_EXTRA_INDEX_URL")


class InstallError(Exception):
    """A step failed. Its own output has the details."""


@dataclass(frozen=True)
class Environment:
    folder: Path

    @property
    def programs(self) -> Path:
        return self.folder / ("Scripts" if sys.platform == "win32" else "bin")

    @property
    def python(self) -> Path:
        return self.programs / ("python.exe" if sys.platform == "win32" else "python")

    def install(self, extras: Sequence[str], torch_index: str | None, report: Callable[[str], None]) -> None:
        """Create the environment or bring it up to date. With no `torch_index`, torch is a package like any other."""
        if not self.python.exists():
            report("creating the environment")
            self._create()
        with_pip = self._python_with_pip()
        uv = _Uv(self._find_uv(with_pip, report), self.python, pip_settings(with_pip))
        # PyPI's builds for macOS and Windows are for the CPU already.
        if torch_index and sys.platform == "linux" and not self._has_locked("torch"):
            report("installing torch")
            if not uv.install_cpu_torch(torch_index):
                report(f"the CPU build of torch cannot be had from {torch_index}, so PyPI's larger one is installed")
        report("installing the packages")
        # The manual adds packages with pip.
        uv.install("pip", "--editable", f".[{','.join(extras)}]" if extras else ".")
        report("compiling the modules")
        self._compile()

    def _create(self) -> None:
        if (self.folder / "pyvenv.cfg").exists():
            shutil.rmtree(self.folder)  # Its Python is gone, and its packages may not fit another.
        _run([sys.executable, "-m", "venv", "--without-pip", self.folder], f"Creating {self.folder}")

    def _python_with_pip(self) -> Path:
        """Return a Python whose pip knows the user's mirror, and can fetch uv. ensurepip is slow, so it comes last."""
        if find_spec("pip"):
            return Path(sys.executable)
        # Debian packs both apart from Python. uv then does without.
        if not self._has_locked("pip") and find_spec("ensurepip"):
            _run([self.python, "-m", "ensurepip", "--default-pip"], "Installing pip")
        return self.python

    def _compile(self) -> None:
        """Python compiles a module at its first import, on one core. Importing them now uses several."""
        commands = [[str(self.python), "-c", f"import {name}"] for name in _IMPORTS_OF_A_FIRST_MODEL]
        with ExitStack() as stack:
            for command in commands:
                stack.enter_context(subprocess.Popen(command, cwd=ROOT, env=_variables(), stderr=subprocess.DEVNULL))
            _run([self.python, "-m", "compileall", "-q", "brain", "indexer"], "Compiling brain")
            _run([self.python, "-c", f"import {_IMPORTS_OF_A_START}"], "Importing brain")

    def _has_locked(self, name: str) -> bool:
        """Whether any build of the locked version is installed. So a torch that the user chose for a GPU is kept."""
        packages = "Lib/site-packages" if sys.platform == "win32" else "lib/*/site-packages"
        return any(self.folder.glob(f"{packages}/{name}-{locked()[name]}[+.]*dist-info"))

    def _find_uv(self, with_pip: Path, report: Callable[[str], None]) -> str:
        if self._has_locked("uv"):
            return str(self.programs / "uv")
        if found := _uv_on_this_machine():
            return found
        report("installing uv")
        pip = ["-m", "pip", "--python", str(self.python), "install", "--quiet", "--disable-pip-version-check"]
        _run([with_pip, *pip, f"uv=={locked()['uv']}"], "Installing uv with pip")
        return str(self.programs / "uv")


class _Uv:
    """Runs `uv pip install` for one environment, within the lock file and with pip's sources."""

    def __init__(self, uv: str, python: Path, settings: dict[str, str]) -> None:
        self._variables = uv_variables(settings) | _variables()
        # uv cuts the value of these options at spaces, so the lock file goes by its bare name.
        pinned = ["--constraints", LOCK.name, "--build-constraints", LOCK.name]
        self._command = [uv, "pip", "install", "--quiet", "--python", str(python), *pinned, *uv_options(settings)]

    def install(self, *words: str) -> None:
        _run([*self._command, *words], "Installing the packages", self._variables)

    def install_cpu_torch(self, index: str) -> bool:
        """Install torch's CPU build from the user's own sources, or else from `index`. Returns whether that worked."""
        torch = f"torch=={locked()['torch']}"
        if self._succeeds(f"{torch}+cpu", self._variables):
            return True
        variables = {name: value for name, value in self._variables.items() if name not in _INDEX_VARIABLES}
        return self._succeeds(torch, variables | {"UV_DEFAULT_INDEX": index})

    def _succeeds(self, requirement: str, variables: dict[str, str]) -> bool:
        command = [*self._command, "--no-deps", requirement]
        return subprocess.run(command, cwd=ROOT, env=variables, capture_output=True).returncode == 0


def _uv_on_this_machine() -> str | None:
    # `uv run` sets UV. A desktop app's own copy is on no PATH.
    return shutil.which(os.environ.get("UV") or "uv")


def _variables() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}


def _run(command: Sequence[str | Path], step: str, variables: dict[str, str] | None = None) -> None:
    if subprocess.run(command, cwd=ROOT, env=variables or _variables()).returncode:
        raise InstallError(f"{step} failed.")

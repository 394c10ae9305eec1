"""The lock file fits pyproject.toml, and serves every system that the README promises."""

import re
import tomllib

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from installer import lock

PROJECT = tomllib.loads((lock.ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
FIX = "Run `make lock`."


def test_the_lock_file_has_one_bare_version_of_each_package_and_no_address():
    header, *lines = lock.LOCK.read_text(encoding="utf-8").splitlines()
    assert header.startswith("#")
    assert [line for line in lines if not re.fullmatch(r"[a-z0-9-]+==[0-9][a-z0-9.]*", line)] == []
    assert len(lock.locked()) == len(lines)


def test_the_lock_file_pins_each_dependency_within_its_range():
    pins = lock.locked()
    declared = [PROJECT["dependencies"], *PROJECT["optional-dependencies"].values()]
    for requirement in (Requirement(line) for lines in declared for line in lines):
        version = pins.get(canonicalize_name(requirement.name))
        assert version and requirement.specifier.contains(version), f"{requirement}: {FIX}"


def test_two_versions_of_a_package_are_refused():
    with pytest.raises(lock.Unresolvable, match=r"numpy resolves to 2\.4 and 2\.5"):
        lock.pins("numpy==2.4 ; python_version < '3.12'\nnumpy==2.5 ; python_version >= '3.12'")


@pytest.mark.trial
@pytest.mark.parametrize("python", [lock.OLDEST_PYTHON, lock.NEWEST_PYTHON])
@pytest.mark.parametrize("system", lock.SYSTEMS)
def test_the_lock_file_gives_wheels_of_all_that_a_system_needs(system, python):
    needed = lock.resolve_for(system, python)
    assert "torch" in needed
    assert needed.items() - lock.locked().items() == set(), FIX

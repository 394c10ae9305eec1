"""Reads the list of models in models.txt, and resolves a model's name. This module imports no heavy library."""

import os
import re
from dataclasses import dataclass, replace
from pathlib import Path

from indexer.embedding.base import UnknownModel

HUB_ID = re.compile(r"\w[\w.-]{0,95}/\w[\w.-]{0,95}", re.ASCII)
RERANKER = "reranker"


@dataclass(frozen=True)
class ModelSpec:
    """Where a model comes from: a hub id, with a revision if it is pinned, or a folder."""

    name: str
    hub_id: str = ""
    revision: str = ""
    role: str = "embedding"
    licence: str = ""
    folder: str = ""


def _rows() -> list[list[str]]:
    """Return the fields of each line of models.txt, without comments and blank lines."""
    here = Path(__file__).parent
    file = here / "models.txt"
    if not file.exists():  # A checkout keeps it at the root.
        file = here.parents[1] / "models.txt"
    lines = file.read_text(encoding="utf-8-sig").splitlines()
    rows = (line.partition("#")[0].split() for line in lines)
    return [row for row in rows if row]


def listed() -> list[ModelSpec]:
    """Every model in models.txt, in order."""
    return [ModelSpec(*row) for row in _rows() if row[0] != "default"]


def default_model() -> str:
    """Return the model to use when the owner has chosen none."""
    return next(row[1] for row in _rows() if row[0] == "default")


def by_role(role: str) -> ModelSpec:
    """Return the default model for a role, such as "speech"."""
    for spec in listed():
        if spec.role == role:
            return spec
    raise UnknownModel(f"models.txt lists no {role} model. Add a line for one.")


def named(name: str) -> ModelSpec:
    """Resolve a name to a listed model of any role, else an existing folder, else a hub id. Needs no network."""
    for spec in listed():
        if name.strip().lower() in (spec.name, spec.hub_id.lower()):
            return spec
    folder = os.path.expanduser(name)
    if os.path.isdir(folder):
        return ModelSpec(name, folder=os.path.realpath(folder))
    if HUB_ID.fullmatch(name):
        return ModelSpec(name, hub_id=name)
    raise UnknownModel(f"Unknown model {name!r}. {_choices()}")


def check_name(name: str) -> None:
    """Raise `UnknownModel` unless the name could be that of an embedding model. Needs no network."""
    if name in ("auto", "none"):
        return
    role = named(name).role
    if role != "embedding":
        raise UnknownModel(f"{name!r} is a {role} model and cannot embed text. {_choices()}")


def named_reranker(name: str) -> ModelSpec:
    """Resolve a name as `named` does, and raise `UnknownModel` unless it could be a reranker's. "" is the default."""
    if not name:
        return by_role(RERANKER)
    names = ", ".join(spec.name for spec in listed() if spec.role == RERANKER)
    choices = f"Choose {names}, none, a cross-encoder's hub id such as owner/model, or an existing model folder."
    try:
        spec = named(name)
    except UnknownModel:
        raise UnknownModel(f"Unknown reranker {name!r}. {choices}") from None
    if spec.role != RERANKER and spec in listed():
        raise UnknownModel(f"{name!r} is listed for {spec.role}, and is no reranker. {choices}")
    return replace(spec, role=RERANKER)


def _choices() -> str:
    names = ", ".join(spec.name for spec in listed() if spec.role == "embedding")
    return f"Choose auto, {names}, none (words only), a hub id such as owner/model, or an existing model folder."

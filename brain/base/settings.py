"""config.toml, and the environment variables that go ahead of it."""

from __future__ import annotations

import os
import re
import tomllib
from collections.abc import Collection
from dataclasses import MISSING, dataclass, fields
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from brain.base.errors import Code, Fixable, Json
from brain.base.places import Places, real_path
from brain.base.storage import Malformed, check_version, read_text
from brain.base.syntax import toml_fault
from indexer.embedding.base import S3_VARIABLES, Endpoint, ModelSettings, UnknownModel
from indexer.embedding.models import check_name, default_model, listed, named, named_reranker

_GUARDED_TOOLS = ("delete_note", "export_notes")


@dataclass(frozen=True)
class EndpointTable(Endpoint):
    """The `[endpoint]` table."""

    vaults: tuple[Path, ...] | None = None


@dataclass(frozen=True)
class SharedPlace:
    """The `[vectors]` table. A value that cannot work raises `ValueError`, which never repeats it."""

    url: str
    vaults: tuple[Path, ...] | None = None
    allow_http: bool = False

    def __post_init__(self) -> None:
        scheme, _, rest = self.url.partition("://")
        if scheme.lower() == "s3" and re.search("[@?]", rest):
            raise ValueError("vectors.url must hold no credentials. Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.")
        if scheme.lower() == "s3" and re.fullmatch(r"[\w.-]+(/[^#\\]*)?", rest):
            object.__setattr__(self, "url", f"s3://{rest.rstrip('/')}")
        elif not rest and os.path.isabs(folder := os.path.expanduser(self.url)):
            object.__setattr__(self, "url", folder)
        else:
            raise ValueError("vectors.url must be like s3://bucket/brain, or the whole path of a folder.")


_TABLES: dict[str, tuple[type[Any], str]] = {
    "endpoint": (EndpointTable, "url and model"),
    "vectors": (SharedPlace, "url"),
}


@dataclass(frozen=True)
class Settings:
    model: str = ""
    models: tuple[tuple[Path, str], ...] = ()
    """These vaults have a model of their own."""
    device: str = "cpu"
    reranker: str = ""
    speech_model: str = ""
    conventions: str = ""
    """The note that a briefing quotes."""
    guarded_tools: tuple[str, ...] = _GUARDED_TOOLS
    """These need the owner's approval: the built-in ones and the file's, less `unguarded_tools`."""
    unguarded_tools: tuple[str, ...] = ()
    text_suffixes: tuple[str, ...] = ()
    """Files of no known format are read as text if they have one of these suffixes, which are without the dot."""
    idle_minutes: float = 10.0
    endpoint: EndpointTable | None = None
    vectors: SharedPlace | None = None

    @property
    def variables(self) -> list[str]:
        """The environment variables that hold credentials for these settings."""
        names = [self.endpoint.api_key_env] if self.endpoint else []
        if self.vectors:
            names += S3_VARIABLES
        return names

    @property
    def served_vaults(self) -> dict[str, tuple[Path, ...] | None]:
        """The `vaults` of each table that the file has. None stands for the default vault."""
        tables = {"endpoint": self.endpoint, "vectors": self.vectors}
        return {name: table.vaults for name, table in tables.items() if table}

    def model_settings(self, chosen: str = "", serving: Collection[str] = ()) -> ModelSettings:
        """Choose the model of a vault that the tables in `serving` serve.

        `chosen` is BRAIN_MODEL or the vault's own model, which goes ahead of the file's model and endpoint.
        """
        endpoint = self.endpoint if "endpoint" in serving and not chosen else None
        shared = self.vectors if "vectors" in serving else None
        model = "auto" if endpoint else chosen or self.model or default_model()
        return ModelSettings(
            model,
            self.device,
            endpoint,
            shared=shared.url if shared else "",
            shared_allows_http=bool(shared and shared.allow_http),
            # An endpoint's vectors may have cost money, and the owner may yet list this vault.
            keep_other_models=self.endpoint is not None and endpoint is None,
            reranker=self.reranker,
        )


def chosen_model() -> str:
    """Check BRAIN_MODEL, and return it in a form that means the same in the engine's process."""
    return _model_name(os.environ.get("BRAIN_MODEL", ""), "BRAIN_MODEL")


def _model_name(name: str, source: str) -> str:
    name = name.strip()
    if name.lower() in ("", "auto", "none", *(spec.name for spec in listed())):
        name = name.lower()
    try:
        check_name(name or "auto")
    except UnknownModel as error:
        raise Fixable(Code.INVALID_REQUEST, str(error), f"It is set in {source}.") from None
    return name if name in ("", "auto", "none") else named(name).folder or name


def _reranker_name(name: str, source: str) -> str:
    if name.lower() in ("", "none"):
        return name.lower()
    try:
        spec = named_reranker(name)
    except UnknownModel as error:
        raise Fixable(Code.INVALID_REQUEST, str(error), f"It is set in {source}.") from None
    return spec.folder or spec.name


def _folder_beside(path: Path, name: str) -> str:
    """Return the whole path of a model's folder that the file at `path` names, or else the name."""
    beside = path.parent / os.path.expanduser(name)
    return str(beside) if name and beside.is_dir() else name


def read_settings(places: Places) -> Settings:
    """Read config.toml, or give the defaults if there is none. Raises BrainError if it cannot be used."""
    path = places.settings_file
    text = (read_text(path) or "").replace("\r\n", "\n").replace("\r", "\n")
    try:
        stored = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise Malformed(path, toml_fault(error, text)) from error
    except (ValueError, RecursionError) as error:
        raise Malformed(path, "it nests too deeply, or holds a number that is too long") from error
    stored = _keys(path, stored)
    check_version(path, stored)
    stored.pop("version", None)
    tables = {name: stored.pop(name) for name in _TABLES if name in stored}
    models = _models(path, stored.pop("models", {}))
    values = _checked(path, stored, Settings)
    values["models"] = models
    for name, table in tables.items():
        shape, needed = _TABLES[name]
        if not isinstance(table, dict):
            raise Malformed(path, f"{name} must be a table: write [{name}], then {needed}")
        try:
            values[name] = shape(**_checked(path, _keys(path, table), shape, name))
        except ValueError as error:
            raise Malformed(path, str(error).rstrip(".")) from error
    values["model"] = _model_name(_folder_beside(path, values.get("model", "")), path.name)
    values["reranker"] = _reranker_name(_folder_beside(path, values.get("reranker", "")), path.name)
    values["device"] = values.get("device", "cpu").lower()
    values["guarded_tools"] = _guarded(path, values.get("guarded_tools", ()), values.get("unguarded_tools", ()))
    values["text_suffixes"] = _suffixes(path, values.get("text_suffixes", ()))
    return Settings(**values)


def _models(path: Path, table: object) -> tuple[tuple[Path, str], ...]:
    example = 'as in "~/Notes" = "multilingual"'
    if not isinstance(table, dict):
        raise Malformed(path, f"models must be a table: write [models], then each vault with its model, {example}")
    models: dict[Path, str] = {}
    for typed, name in table.items():
        if typed in {field.name for field in fields(Settings)}:
            raise Malformed(path, f"{typed} stands below [models], which is for vaults; move it above that line")
        vault = _vault(path, typed, "[models]")
        if not isinstance(name, str) or not name.strip():
            raise Malformed(path, f"[models] needs a model in quotes for {ascii(typed)[:60]}, {example}")
        if vault in models:
            raise Malformed(path, f"[models] has {ascii(typed)[:60]} twice, in different spellings; keep one")
        models[vault] = _model_name(_folder_beside(path, name.strip()), f"[models] in {path.name}")
    return tuple(models.items())


def _suffixes(path: Path, typed: tuple[str, ...]) -> tuple[str, ...]:
    """`py`, `.py` and `*.py` are the same, and one item may hold several."""
    suffixes = [word.removeprefix("*").removeprefix(".") for item in typed for word in re.findall(r"[^\s,;]+", item)]
    for suffix in suffixes:
        if not re.fullmatch(r"[\w+-]+", suffix):
            fix = 'give what follows the last dot, as in ["py", "json"]'
            raise Malformed(path, f"text_suffixes has {ascii(suffix)[:60]}, which is no suffix; {fix}")
    return tuple(dict.fromkeys(suffixes))


def _guarded(path: Path, added: tuple[str, ...], removed: tuple[str, ...]) -> tuple[str, ...]:
    for name in added:
        if name in removed:
            raise Malformed(path, f"{ascii(name)[:60]} is in both guarded_tools and unguarded_tools; keep it in one")
    return tuple(name for name in dict.fromkeys((*_GUARDED_TOOLS, *added)) if name not in removed)


def _keys(path: Path, table: Json) -> Json:
    plain = {key.strip().lower().replace("-", "_"): value for key, value in table.items()}
    if len(plain) < len(table):
        raise Malformed(path, "a key is given twice, in different spellings")
    return plain


def _checked(path: Path, table: Json, shape: type[Any], title: str = "") -> Json:
    known = {field.name: field for field in fields(shape)}
    for key in table.keys() - known.keys():
        close = get_close_matches(key, known, 1)
        hint = f"did you mean {close[0]}?" if close else f"the keys here are {', '.join(known)}"
        raise Malformed(path, f"{ascii(key)[:60]} is no setting; {hint}".removesuffix("?"))
    for name, field in known.items():
        if field.default is MISSING and not table.get(name):
            raise Malformed(path, f"[{title}] needs {name}")
    return {key: _value(path, key, value, known[key].default) for key, value in table.items()}


def _value(path: Path, key: str, value: object, default: object) -> object:
    if key == "vaults":
        return tuple(_vault(path, item, key) for item in _texts(path, key, value, "paths"))
    if isinstance(default, tuple):
        return tuple(item.strip().lower() for item in _texts(path, key, value, "names"))
    if isinstance(default, bool):
        return _switch(path, key, value)
    if isinstance(default, int | float):
        return _number(path, key, value, whole=isinstance(default, int))
    if not isinstance(value, str):
        raise Malformed(path, f"{key} must be text in quotes")
    return value if key.endswith("prefix") else value.strip()


def _texts(path: Path, key: str, value: object, kind: str) -> list[str]:
    items = [value] if isinstance(value, str) else value
    if isinstance(items, list) and all(isinstance(item, str) for item in items):
        return items
    raise Malformed(path, f"{key} must be a list of {kind} in quotes")


def _vault(path: Path, typed: str, key: str) -> Path:
    # A relative path would name another folder for each program that reads the file.
    if "\x00" in typed or not os.path.isabs(os.path.expanduser(typed.strip())):
        raise Malformed(path, f'{key} needs each vault\'s whole path, such as "~/Notes", not {ascii(typed)[:60]}')
    return real_path(typed if os.path.isdir(typed) else typed.strip())


def _switch(path: Path, key: str, value: object) -> bool:
    word = str(value).strip().lower()
    if word not in ("true", "false"):
        raise Malformed(path, f"{key} must be true or false")
    return word == "true"


def _number(path: Path, key: str, value: object, *, whole: bool) -> float:
    """`"32"` and `32.0` are 32. In quotes, three decimals are refused: `"1.000"` may mean a thousand."""
    if isinstance(value, str) and re.fullmatch(r"\s*[0-9]{1,7}(\.[0-9]{1,2})?\s*", value):
        value = float(value)
    may_be_zero = key in ("retries", "dimensions")
    if isinstance(value, int | float) and not isinstance(value, bool):
        is_in_range = 0 < value < 1e7 or (value == 0 and may_be_zero)
        if is_in_range and not whole:
            return value
        if is_in_range and value == int(value):
            return int(value)
    kind = "whole number" if whole else "number"
    least = "from 0" if may_be_zero else "above 0"
    raise Malformed(path, f"{key} must be a {kind} {least}, with no unit or thousands separator")

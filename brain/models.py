"""Decides which model a vault's engine runs, from its clients' choice and config.toml."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from brain.access.grants import read_access, same_folder
from brain.base.errors import BrainError
from brain.base.places import Places
from brain.base.settings import Settings
from brain.base.storage import Malformed
from indexer.embedding.base import ModelSettings
from indexer.index import Index


@dataclass(frozen=True)
class ModelConfig:
    """What config.toml means for one vault. `[endpoint]` and `[vectors]` get only the vaults that they serve."""

    vault: Path
    places: Places
    settings: Callable[[], Settings]

    def model_settings(self, chosen: str) -> ModelSettings:
        """Return the model settings for this vault. `chosen` is a model's name, as BRAIN_MODEL would give it."""
        settings = self.settings()
        serving = [table for table, listed in settings.served_vaults.items() if self._is_served(listed)]
        own = next((name for vault, name in settings.models if self._is_served((vault,))), "")
        return settings.model_settings(chosen or own, serving)

    def not_served_by(self) -> list[str]:
        """Return the tables of config.toml that leave this vault out."""
        return [table for table, listed in self.settings().served_vaults.items() if not self._is_served(listed)]

    def notices(self) -> list[str]:
        """Tell why a table leaves this vault out, where the owner may not have meant that."""
        missing = [vault for vault, _ in self.settings().models if not os.path.isdir(vault)]
        notices = [f"[models] in config.toml names {vault}, which is no folder. Correct it." for vault in missing]
        for table in self.not_served_by():
            listed = self.settings().served_vaults[table]
            if listed is None:
                notices.append(
                    f"[{table}] in config.toml serves the default vault alone, so this one embeds on this machine. "
                    f"Add `vaults` to that table, with the path of each vault that it is for."
                )
            for path in listed or ():
                if not os.path.isdir(path):
                    notices.append(f"{table}.vaults in config.toml names {path}, which is no folder. Correct it.")
        return notices

    def _is_served(self, listed: tuple[Path, ...] | None) -> bool:
        """Whether a table's list of vaults has this one. A table with no list serves the default vault."""
        if listed is None:
            try:
                default = read_access(self.places).default
            except Malformed:
                return False
            listed = (default,) if default else ()
        return any(path == self.vault or same_folder(path, self.vault) for path in listed)


class ModelSwitch:
    """Changes the model of a running engine, one change at a time."""

    def __init__(self, index: Index, config: ModelConfig, chosen: str) -> None:
        """`chosen` is the name of the model that runs at first, as BRAIN_MODEL would give it."""
        self._index = index
        self.config = config
        self._chosen = chosen
        self._switching = threading.Lock()

    def choose(self, chosen: str, *, shared: bool) -> str:
        """Follow a new client's BRAIN_MODEL and config.toml. Returns a notice if other clients keep it from that."""
        with self._switching:
            wanted = self.config.model_settings(chosen)
            running = self._index.backlog
            if wanted != running.settings:
                if shared and chosen != self._chosen:
                    return f"The model stays {running.model}, which other clients use. Run `brain stop` to change it."
                self._index.use_model(wanted)
            self._chosen = chosen
            return ""

    def stays_none(self) -> bool:
        """Whether no model runs, and config.toml has not named one since."""
        running = self._index.backlog
        with suppress(BrainError):  # Each call says what is wrong with the settings.
            return not running.enabled and self.config.model_settings(self._chosen).model == running.settings.model
        return not running.enabled

    def reload(self) -> None:
        """Read config.toml again, and load the model afresh."""
        with self._switching:
            self._index.use_model(self.config.model_settings(self._chosen))

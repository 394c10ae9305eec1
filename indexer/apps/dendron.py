"""Dendron: dots nest pages and tags, and a link is `[[label|dendron://vault/target#from,1:#to]]`."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from indexer.apps.app import App, AppFiles
from indexer.apps.settings import AppSettings, clean_format, clean_path
from indexer.notes.dialect import TAG_WORD, Wikilink, WikilinkLayout
from indexer.notes.frontmatter import Properties, load_yaml
from indexer.notes.moment import from_ldml
from indexer.notes.names import fold, name_of

_SCHEMA = "root.schema.yml"
_ROOT_NOTE = "root.md"
_ROOT_PROPERTIES = re.compile(r"---\r?\n(?=(?s:.*?)^id: )(?=(?s:.*?)^desc:)", re.MULTILINE)
_VAULT = re.compile(r"\Adendron://[^/]*/")
_RANGE = re.compile(r"(?:,\d+|:#).*|\A\^(?:begin|end).*|\A[*>].*")
_JOURNAL = {"dailyDomain": "daily", "name": "journal", "dateFormat": "y.MM.dd"}
"""The settings that name a daily note, with their defaults."""
_NOT_YAML = "It is not YAML of names and values, so its settings were not read; mend it."
_HIERARCHIES = {"#": "tags.", "@": "user."}


class Dendron(App):
    name = "dendron"
    config = "dendron.yml"
    markers = (config, _SCHEMA)
    settings_files = (config, _SCHEMA, _ROOT_NOTE)

    has_percent_comments = False
    page_level = "."
    tag_level = "."
    tag_pattern = re.compile(rf"#(?<![^\s]#)({TAG_WORD}(?:\.{TAG_WORD})*+)")
    mention_pattern = re.compile(rf"@(?<![^\s]@)({TAG_WORD}(?:\.{TAG_WORD})*+)")
    wikilink_part = re.compile(r"\s*#\s*(.*?)\s*(?:,\d|:#|\]\])")
    wikilink_range_end = re.compile(r":#\s*+([^\]]*[^\s\]])")
    links_headings_by_slug = True

    def new_note_warning(self, properties: Properties) -> str:
        if "id" in properties:
            return ""
        return "Dendron needs the properties id and title. Add them with update_properties."

    def page_of_tag(self, tag: str) -> str:
        return _HIERARCHIES[tag[0]] + tag[1:]

    def tag_of_page(self, page: str) -> str:
        for sign, hierarchy in _HIERARCHIES.items():
            name = page.removeprefix(hierarchy)
            is_number = name.replace(self.tag_level, "").isdigit()
            if name != page and self.tag_pattern.fullmatch(f"#{name}") and not is_number:
                return sign + name
        return super().tag_of_page(page)

    def split_wikilink(self, inner: str) -> Wikilink:
        label, _, address = inner.rpartition("|")
        target, _, part = _VAULT.sub("", address.strip()).partition("#")
        return Wikilink(target.strip(), _RANGE.sub("", part).strip(), label.removesuffix("\\").strip())

    def wikilink_layout(self, inner: str) -> WikilinkLayout:
        target_from = inner.rfind("|") + 1
        label_end = max(0, target_from - 1)
        if vault := _VAULT.match(inner[target_from:]):
            target_from += vault.end()
        return WikilinkLayout((label_end, len(inner)), (0, label_end), target_from)

    def wikilink(self, target: str, label: str) -> str:
        return f"[[{target}]]" if label == target else f"[[{label}|{target}]]"

    def is_wildcard(self, target: str) -> bool:
        return target.endswith(".*")

    def moved_wildcards(self, children: Mapping[str, str]) -> dict[str, str]:
        parents = [(_parent(old), _parent(new)) for old, new in children.items()]
        return {fold(f"{old}.*"): f"{new}.*" for old, new in parents if old != new}

    @classmethod
    def has_first_pages(cls, files: AppFiles) -> bool:
        return files.has(_SCHEMA) or _ROOT_PROPERTIES.match(files.text(_ROOT_NOTE)) is not None

    @classmethod
    def read_settings(cls, files: AppFiles, settings: AppSettings) -> AppSettings:
        stated, is_sound = files.mapping(cls.config, lambda text: load_yaml(text) or {})
        if not is_sound:
            settings = replace(settings, problems=(*settings.problems, (cls.config, _NOT_YAML)))
        if settings.has_daily_settings:
            return settings
        # Before version 3 of the file, these settings stood at its top.
        workspace = stated | _section(stated.get("workspace"))
        journal = _section(workspace.get("journal"))
        domain, name, day = (clean_format(journal.get(key)) or default for key, default in _JOURNAL.items())
        return replace(
            settings,
            daily_folder=_notes_folder(workspace.get("vaults"), journal.get("dailyVault")),
            daily_format=f"[{domain}.{name}.]{from_ldml(day)}",
            broken_daily_settings="" if is_sound else cls.config,
        )


def _section(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _notes_folder(vaults: object, name: object) -> str:
    """Return the folder with the notes of the vault of that name, or else of the first vault."""
    known = list(map(_section, vaults)) if isinstance(vaults, list) else []
    named = (each for each in known if name == (each.get("name") or name_of(clean_path(each.get("fsPath")))))
    vault = next(named, known[0] if known else {})
    steps = (vault.get("workspace"), vault.get("fsPath"), "notes" if vault.get("selfContained") is True else "")
    return clean_path("/".join(map(clean_path, steps)))


def _parent(path: str) -> str:
    return name_of(path).rpartition(".")[0]

"""Dendron: dots nest pages and tags, and a link is `[[label|dendron://vault/target#from,1:#to]]`."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import replace

from indexer.apps.app import App, AppFiles
from indexer.apps.settings import AppSettings
from indexer.notes.dialect import TAG_WORD, Wikilink, WikilinkLayout
from indexer.notes.frontmatter import Properties
from indexer.notes.names import fold, name_of

_SCHEMA = "root.schema.yml"
_ROOT_NOTE = "root.md"
_ROOT_PROPERTIES = re.compile(r"---\r?\n(?=(?s:.*?)^id: )(?=(?s:.*?)^desc:)", re.MULTILINE)
_VAULT = re.compile(r"\Adendron://[^/]*/")
_RANGE = re.compile(r"(?:,\d+|:#).*|\A\^(?:begin|end).*|\A[*>].*")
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
        if settings.has_daily_settings:
            return settings
        return replace(settings, daily_format="[daily.journal.]YYYY.MM.DD")


def _parent(path: str) -> str:
    return name_of(path).rpartition(".")[0]

"""Logseq: a page is an outline of blocks, and links know it by its title."""

from __future__ import annotations

import json
import re
from collections.abc import Callable
from dataclasses import replace
from datetime import datetime, time
from types import MappingProxyType
from urllib.parse import unquote

from indexer.apps.app import App, AppFiles
from indexer.apps.settings import ISO_DAY, MOST_FILTERS, AppSettings, clean_path
from indexer.base.patterns import literal
from indexer.notes.markers import ITEM_MARKER
from indexer.notes.moment import FORMAT_CHARS, format_moment, from_ldml, parse_day
from indexer.notes.names import name_of

_FIRST_PAGE = "pages/contents.md"
_INDENT = re.compile(r"(?m)^\t+")
_INDENT_OF_ROW = re.compile(r"\n(\t++)(?= *+\|)")
_BLOCK_WITHOUT_BULLET = re.compile(r"(?m)^[^\s-].*+(?:\n(?!-).*+)*+")
_UUID = r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}"
_STRING_OR_COMMENT = re.compile(r'("(?:[^"\\]|\\.)*+")|;.*')
_FOLDERS = {"journals-directory": "journals", "pages-directory": "pages", "whiteboards-directory": "whiteboards"}
"""The settings that name a folder, with their defaults."""
_CONFIG_TOKEN = re.compile(r'"(?P<string>(?:[^"\\]|\\.)*+)"|;.*|:(?P<key>[\w/.?-]+)|(?P<opening>\{)')


class Logseq(App):
    name = "logseq"
    config = "logseq/config.edn"
    markers = (config,)
    settings_files = (config, _FIRST_PAGE)
    path_settings = (config,)
    backup_folder = "logseq"

    is_outline = True
    has_percent_comments = False
    task_keywords = MappingProxyType(
        {
            **dict.fromkeys(("TODO", "LATER", "WAITING", "WAIT"), " "),
            **dict.fromkeys(("DOING", "NOW", "IN-PROGRESS"), "/"),
            **dict.fromkeys(("CANCELED", "CANCELLED"), "-"),
            "DONE": "x",
        }
    )
    page_level = "___"
    has_page_properties = True
    links_by_title = True
    bracketed_tag_pattern = re.compile(r"#(?<![^\s]#)\[\[([^\[\]\n\x00]{1,200})\]\]")
    tags_hold_spaces = True
    block_reference = re.compile(rf"\(\(({_UUID})\)\)")
    block_id_property = re.compile(rf"(?m)^[ \t]*+(?:- )?id:: *({_UUID})")
    missing_page_warning = "Logseq makes a page's file only once it has text, so a link to a missing note may be meant."

    def as_commonmark(self, source: str) -> str:
        """Indents become blank lines, as a block that is indented under a heading would be code."""
        # A blank line would end a table, so a row's indent becomes spaces at the end of the line above.
        source = _INDENT_OF_ROW.sub(lambda indent: " " * len(indent[1]) + "\n", source)
        return _INDENT.sub(lambda tabs: "\n" * len(tabs[0]), source)

    def as_nested_commonmark(self, source: str) -> str:
        """A heading at the top level may lack its bullet. Its children move out one level, as they would be code."""
        return _BLOCK_WITHOUT_BULLET.sub(_outdented, source)

    def page_name(self, path: str) -> str:
        """The file `a___b.md` is the page `a/b`, and a journal's name is its day in words."""
        name = name_of(path)
        if self.journal_title and (day := parse_day(name, self.daily_format or ISO_DAY)):
            return format_moment(datetime.combine(day, time(12)), self.journal_title)
        return unquote(name.replace(self.page_level, "/"))

    def page_of_tag(self, tag: str) -> str:
        return tag.removeprefix("#")

    def tag_of_page(self, page: str) -> str:
        is_one_word = self.tag_pattern.fullmatch(f"#{page}") and not page.isdigit()
        return f"#{page}" if is_one_word else f"#[[{page}]]"

    def linked_name(self, target: str) -> str:
        """A slash parts namespaces, which belong to the name."""
        return target

    @classmethod
    def with_moved_paths(cls, name: str, text: str, moved: Callable[[str], str]) -> str:
        """A default folder that moves gains a setting."""
        tokens = list(_CONFIG_TOKEN.finditer(text))
        unstated = _FOLDERS.keys() - {token["key"] for token in tokens}
        line_end = "\r\n" if "\r\n" in text else "\n"
        added = "".join(
            f":{key} {json.dumps(moved(default), ensure_ascii=False)}{line_end} "
            for key, default in _FOLDERS.items()
            if key in unstated and moved(default) != default
        )
        first_opening = next((token.start() for token in tokens if token["opening"]), None)
        key = ""

        def follow(token: re.Match[str]) -> str:
            nonlocal key
            key = token["key"] or key
            if token.start() == first_opening:
                return token[0] + added
            if token["string"] and key in (*_FOLDERS, "hidden") and (new := moved(token["string"])) != token["string"]:
                return json.dumps(new, ensure_ascii=False)
            return token[0]

        return _CONFIG_TOKEN.sub(follow, text)

    @classmethod
    def has_first_pages(cls, files: AppFiles) -> bool:
        return files.has(_FIRST_PAGE) and files.has("journals")

    @classmethod
    def read_settings(cls, files: AppFiles, settings: AppSettings) -> AppSettings:
        config = _STRING_OR_COMMENT.sub(lambda found: found[1] or "", files.text(cls.config))
        hidden = [f"/^{literal(path)}(/|$)/" for path in _hidden_paths(config)[:MOST_FILTERS]]
        settings = replace(
            settings,
            excluded=(*settings.excluded, f"{cls.backup_folder}/", *hidden),
            journal_title=from_ldml(_setting(config, "journal/page-title-format", "MMM do, yyyy")),
        )
        if settings.has_daily_settings:
            return settings
        return replace(
            settings,
            daily_folder=clean_path(_setting(config, "journals-directory", "journals")),
            daily_format=from_ldml(_setting(config, "journal/file-name-format", "yyyy_MM_dd")),
        )


def _outdented(block: re.Match[str]) -> str:
    """Each line's first tab becomes a space at the end of the line above. Children of another list's item stay."""
    return block[0] if re.match(rf"{ITEM_MARKER}\s", block[0]) else block[0].replace("\n\t", " \n")


def _setting(config: str, key: str, default: str) -> str:
    found = re.search(rf':{key}\s+"([^"\n]+)"', config)
    return found[1][:FORMAT_CHARS] if found else default


def _hidden_paths(config: str) -> list[str]:
    hidden = re.search(r":hidden\s+\[([^\[\]]*)\]", config)
    written = re.findall(r'"([^"]+)"', hidden[1]) if hidden else []
    return list(filter(None, map(clean_path, written)))

"""Make a move reach the paths that are no links: in queries, in properties and in `obsidian://` addresses."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from urllib.parse import quote, unquote

import yaml

from brain.edits.links import Unlinkable
from brain.edits.queries import Findings, Renaming, follow_queries
from brain.edits.relink import Relinker
from brain.edits.text import splice
from brain.edits.toml_text import toml_string
from brain.edits.yaml_text import Node, inline, outline
from indexer.attachments.mentioned import NEVER_PATHS
from indexer.notes.frontmatter import Refused, load_toml, texts
from indexer.notes.lines import blank
from indexer.notes.names import NOTE_SUFFIX, file_name, fold, lineage, name_of, without_suffix
from indexer.notes.parse import Note
from indexer.notes.toml_strings import toml_strings

_SCHEME = "obsidian://"
_ADDRESS = re.compile(rf"{_SCHEME}(?:[^\s<>\"'`()\[\]|]|\([^\s<>()]*+\))+(?<![.,;])")
_SHORT_ADDRESS = re.compile(rf"{_SCHEME}vault/(?P<vault>[^/]+)/(?P<file>[^?#]+)")
_PARAMETER = re.compile(r"[?&](\w+)=([^&#]*)")
_FIELD = r"(?im)(?<![\w-]){key}[*_]*::[*_]*[ \t]*({value})[ \t\r]*(?:$|[\])])"
_LONGEST_PATH = 4096
_VAULT_ID = re.compile(r"[0-9a-f]{16}")
_PLACE_KEY = re.compile(r"(?i)folder|path|\bdir(?:ectory)?\b")


class Places:
    """Where a move takes each whole path, be it a file's or a folder's."""

    def __init__(self, moves: Mapping[str, str], folders: Mapping[str, str], existing: Collection[str]) -> None:
        """`folders` are those whose notes all move. `existing` has the paths of all files and folders."""
        self._new = {**folders, **moves}
        for old, new in moves.items():
            # A folder of the same name comes first, in Dataview as in an app's settings.
            if old.endswith(NOTE_SUFFIX) and without_suffix(old) not in existing:
                self._new.setdefault(without_suffix(old), without_suffix(new))
        self._by_fold = {fold(old): new for old, new in self._new.items()}
        self._folders = set(map(fold, folders))
        self._existing = existing
        # Whatever lies in a folder that moves is named by way of that folder.
        outermost = [old for old in self._new if self._folders.isdisjoint(lineage(fold(old))[1:])]
        self._names = {name_of(end).lower() for old in outermost for end in (old, self._new[old])}

    @cached_property
    def _file_names(self) -> set[str]:
        return {name for name in map(file_name, self._existing) if "." in name}

    def is_file_name(self, written: str) -> bool:
        """Whether the text ends in the whole name of some file, suffix included."""
        return file_name(written) in self._file_names

    def moved(self, written: str) -> str:
        """Return the new path, with the slashes that the old one had at its ends."""
        if len(written) > _LONGEST_PATH:
            return written
        path = written.strip("/")
        for above in lineage(path)[:-1]:
            new = self._new.get(above) if above in self._existing else self._by_fold.get(fold(above))
            if new and (above == path or fold(above) in self._folders):
                return written.replace(above, new, 1)
        return written

    def may_be_named_in(self, excerpt: str) -> bool:
        """Test a note's `naming_excerpt` quickly, so that most notes need not be parsed."""
        return _SCHEME in excerpt or any(name in excerpt for name in self._names)


def naming_excerpt(data: bytes, *, has_query: bool) -> str:
    """Return, in lower case, as much of a note's text as may name a path without a link."""
    if _SCHEME.encode() in data:
        return _SCHEME
    if not (has_query or b"::" in data):
        data = data.lstrip()
        data = data.partition(b"\n" + data[:3])[0] if data.startswith((b"---", b"+++")) else b""
    return data.decode(errors="replace").lower().replace("''", "'")


class Mentions(Renaming):
    """The paths that one note mentions."""

    def __init__(self, note: Note, places: Places, relinker: Relinker, vault: str) -> None:
        """`vault` is the absolute path of the vault's folder, with forward slashes."""
        self._note = note
        self._places = places
        self._relinker = relinker
        self._vault = vault
        self._findings = Findings()

    def rewritten(self) -> tuple[str, bool]:
        """Return the note's new text, and whether that may still have an old path."""
        queries = follow_queries(self._note, self)
        self._follow_properties()
        self._follow_fields()
        self._follow_addresses()
        text = splice(self._note.text, [*queries.edits, *self._findings.edits])
        return text, queries.is_unsure or self._findings.is_unsure

    def place(self, path: str) -> str:
        return self._places.moved(path)

    def link(self, target: str) -> str:
        try:
            return self._relinker.retargeted(target, self._note.path)
        except Unlinkable:
            self._findings.is_unsure = True
            return target

    def _value(self, key: str, value: str) -> str:
        """Return a property's new value. It is surely a path if it names a file with its suffix, or its key says so."""
        if fold(key).strip() in NEVER_PATHS or "://" in value:
            return value
        if self._places.is_file_name(value):
            return self.link(value)
        if _PLACE_KEY.search(key):
            return self.place(value)
        if "/" in value and self.place(value) != value:
            self._findings.is_unsure = True
        return value

    def _follow_properties(self) -> None:
        frontmatter = self._note.frontmatter
        start, end = frontmatter.span
        if frontmatter.problem:
            words = re.findall(r"[^\s\"',\[\]]*/[^\s\"',\[\]]*", self._note.text[start:end])
            self._findings.is_unsure |= any(self.place(word) != word for word in words)
            return
        if frontmatter.is_toml:
            self._follow_toml()
            return
        with suppress(yaml.YAMLError):
            for key, leaf, is_nested in _scalars(outline(self._note.text[start:end])):
                new = self._value(key, leaf.text)
                if new == leaf.text:
                    continue
                # Anything else has an anchor, a tag or several lines, which writing the value anew would lose.
                if self._note.text[start + leaf.start] in "&!|>":
                    self._findings.is_unsure = True
                else:
                    span = (start + leaf.start, start + leaf.end)
                    self._findings.edits.append((span, inline(new, leaf.style, nested=is_nested)))

    def _follow_toml(self) -> None:
        for key, span in toml_strings(self._note.text, self._note.frontmatter.span):
            written = self._note.text[slice(*span)]
            with suppress(Refused):
                value = load_toml(f"value = {written}")["value"]
                if (new := self._value(key, value)) != value:
                    self._findings.edits.append((span, toml_string(new, literal=written.startswith("'"))))

    def _follow_fields(self) -> None:
        """Follow the move in the `key:: value` lines of Dataview and Logseq."""
        if not self._note.inline_fields:
            return
        prose = self._outside_code()
        for key, stated in self._note.inline_fields.items():
            for value in set(texts(stated)):
                if (new := self._value(key, value)) == value:
                    continue
                field = re.compile(_FIELD.format(key=re.escape(key), value=re.escape(value)))
                spans = [found.span(1) for found in field.finditer(prose, self._note.frontmatter.body_start)]
                self._findings.edits += [(span, new) for span in spans]
                self._findings.is_unsure |= not spans

    def _outside_code(self) -> str:
        return blank(self._note.text, [*self._note.code_blocks, *self._note.literals], "\0")

    def _follow_addresses(self) -> None:
        if _SCHEME not in self._note.text:
            return
        for address in _ADDRESS.finditer(self._outside_code()):
            short = _SHORT_ADDRESS.match(address[0])
            spans = {name: short.span(name) for name in ("vault", "file")} if short else {}
            spans |= {found[1]: found.span(2) for found in _PARAMETER.finditer(address[0])}
            vault = unquote(address[0][slice(*spans["vault"])]) if "vault" in spans else ""
            for name in spans.keys() & {"file", "filepath", "path"}:
                written = address[0][slice(*spans[name])]
                new = self._addressed(written, is_absolute=name == "path")
                if new == written:
                    continue
                if not vault or fold(vault) == fold(self._vault.rpartition("/")[2]):
                    start, end = spans[name]
                    self._findings.edits.append(((address.start() + start, address.start() + end), new))
                elif _VAULT_ID.fullmatch(vault):  # Only Obsidian knows which vault has that id.
                    self._findings.is_unsure = True

    def _addressed(self, written: str, *, is_absolute: bool) -> str:
        """Return the new form of a file's path, as an address encodes it."""
        path, marker, part = unquote(written).partition("#")
        if not is_absolute:
            new = self._relinker.retargeted(path, "")
            new = self.place(path) if new == path else new
        elif (forward := path.replace("\\", "/")).startswith(f"{self._vault}/"):
            within = forward.removeprefix(f"{self._vault}/")
            new = path if self.place(within) == within else f"{self._vault}/{self.place(within)}"
        else:
            return written
        return written if new == path else quote(new + marker + part, safe="/" if "/" in written else "")


def _scalars(node: Node, key: str = "", *, is_nested: bool = False) -> Iterator[tuple[str, Node, bool]]:
    """Yield each single value with the key nearest above it, and whether it stands within brackets."""
    is_nested = is_nested or node.style in ("[", "{")
    if node.style in (":", "{"):
        for name, value in node.entries:
            yield from _scalars(value, name.text, is_nested=is_nested)
    elif node.style in ("-", "["):
        for item in node.items:
            yield from _scalars(item, key, is_nested=is_nested)
    else:
        yield key, node, is_nested

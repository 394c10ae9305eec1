"""What one call may do: its grant, narrowed by the access file and by folder permissions."""

from __future__ import annotations

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from brain.access import traces
from brain.access.attachments import Hidden, HiddenAttachments
from brain.access.folders import FLAGS, Flag, FolderRules, change_rules, kept_file, read_rules, rule_key, rules_file
from brain.access.follower import Follower
from brain.access.grants import Allowance, Grant, Mode, Pack, ToolSet, as_refusal, read_access
from brain.access.look import Written
from brain.access.nested import NestedVaults
from brain.access.notices import Notice, Notices, withheld_files
from brain.access.tokens import Tokens
from brain.base.errors import BrainError, Code
from brain.base.places import Places
from brain.base.quoting import command_line
from brain.base.storage import CachedFile, Malformed
from indexer.apps.known import backup_folders
from indexer.filters import Filters
from indexer.formats.table import DOCUMENT_TEXT
from indexer.index import Index
from indexer.notes.names import is_note, is_within
from indexer.view.view import View


@dataclass(frozen=True, slots=True)
class Reach:
    """Says whether a path may be read. Equal reaches share one view of the index."""

    contexts: frozenset[str] | None = None
    folders: FolderRules = field(default_factory=FolderRules)
    hidden: frozenset[str] = frozenset()
    """The `rule_key` of each attachment that lies in an open place, but that only denied files link to."""
    documents: bool = True
    """Whether the text of documents may be read. Without that, they are attachments like any that has no text."""
    _is_unbounded: bool = field(init=False, compare=False)
    """Each view asks about every file, so the usual case is settled once."""

    def __post_init__(self) -> None:
        has_rules = self.folders.problem or self.folders.restricts
        object.__setattr__(self, "_is_unbounded", self.contexts is None and not (self.hidden or has_rules))

    def __call__(self, path: str) -> bool:
        """Whether the path may be read. A folder's path must end in a slash."""
        if path == DOCUMENT_TEXT:
            return self.documents
        if self._is_unbounded:
            return True
        if self.hidden and not is_note(path) and rule_key(path) in self.hidden:
            return False
        return self.allows_place(path)

    @property
    def hides_files(self) -> bool:
        return self != Reach(documents=self.documents)

    def allows_place(self, path: str) -> bool:
        """Whether the path may be read, by where it lies alone."""
        if self.contexts is not None:
            context, slash, _ = path.partition("/")
            if not slash or rule_key(context) not in self.contexts:
                return False
        return self.folders.decide(path, "read").allowed


@dataclass(frozen=True, slots=True)
class Rights:
    """What one call may do: which tools it gets, and which paths it may read and write."""

    mode: Mode
    pack: Pack
    tools: ToolSet = ToolSet.NOTES
    can_read: Reach = field(default_factory=Reach)
    owner: bool = False

    @property
    def contexts(self) -> frozenset[str] | None:
        """The allowed top-level folders, folded. None means all."""
        return self.can_read.contexts

    def can_write(self, path: str) -> bool:
        """Whether the folder rules allow writing at this path. The gate checks the mode."""
        return self.can_read(path) and self.can_read.folders.decide(path, "write").allowed


class Rules:
    """A vault's rules as they stand now. Each file is read again when it has changed."""

    def __init__(self, root: Path, places: Places, written: Written) -> None:
        self._root = root
        self._places = places
        self._access = CachedFile(places.access_file, lambda: read_access(places))
        file = rules_file(root)
        self._folders = CachedFile(file, lambda: read_rules(root, places), file.parent, kept_file(root, places))
        self._follower = Follower(places.data_of(root) / traces.FILE_NAME, written)
        self._nested = NestedVaults(root, places)
        self.attachments = HiddenAttachments(places.data_of(root))
        self.tokens = Tokens(places.config)

    def folders(self, index: Index) -> FolderRules:
        """Return the vault's own rules, those of the vaults around and within it, and those that followed a folder."""
        with index.view() as whole:
            rules = self._folders.get()
            if rules.problem:
                return rules
            others = self._nested.rules(index.disk.ignore_files.inner_vaults)
            backups = _backups(whole)
            view = whole.where(Filters(exclude=backups))
            rules = replace(rules, others=tuple(others.values()))
            rules = self._follower.apply(rules, index.disk, view, synced=index.synced.is_set())
        if not index.views.held:
            self._follower.save(self._write_rules)
        return rules.also_denying(backups)

    def _write_rules(self, denials: list[tuple[str, Flag]]) -> bool:
        """Put the restrictions of renamed folders into the vault, so that they travel. Returns whether it could."""
        rules = self._folders.get()
        if rules.absence or rules.problem:
            return False
        changes: dict[str, dict[Flag, bool]] = {}
        for folder, flag in denials:
            if getattr(rules.rules.get(rule_key(folder)), flag, None) is None:
                changes.setdefault(folder, {})[flag] = False
        try:
            if changes:
                change_rules(self._places, self._root, changes)
        except BrainError:
            return False
        return True

    @property
    def followed(self) -> dict[str, str]:
        """Each folder that is restricted without a rule in the vault, with the folder that it came from."""
        origins: dict[str, str] = {}
        for flag in FLAGS:
            origins |= {path: origin for path, origin in self.origins(flag).items() if not self._has_rule(path)}
        return origins

    def origins(self, flag: Flag) -> dict[str, str]:
        """Return each folder that has taken this restriction over, with the folder that it came from."""
        return {path: hold.origin for path, hold in self._follower.trail(flag).holds.items() if path == hold.folder}

    @property
    def withheld_files(self) -> Counter[str]:
        """How many files each open folder has that are hidden, because they came from a hidden one."""
        return withheld_files(self._follower.trail("read").holds)

    def hidden_files_that_left(self, folder: str) -> list[str]:
        """Return the paths that denied files had in a folder before they left it."""
        departed = (path for path, trace in self._follower.trail("read").files.items() if trace.left_at)
        return [path.removeprefix(f"{folder}/") for path in departed if is_within(path, folder)]

    def _has_rule(self, folder: str) -> bool:
        return rule_key(folder) in self._folders.get().rules

    def notices(self, index: Index) -> list[Notice]:
        """List what the owner should know of the folder permissions."""
        problem = self.folders(index).problem
        own = self._folders.get()
        holds = {path: hold for flag in FLAGS for path, hold in self._follower.trail(flag).holds.items()}
        with index.view() as view:
            folders = view.folders if index.synced.is_set() else None
        notices = Notices(self._root, self.command)
        return [
            *notices.of_rules_file(problem, own),
            *map(Notice, notices.of_ignore_files(index.disk)),
            *map(Notice, notices.of_other_vaults(self._nested.rules(index.disk.ignore_files.inner_vaults))),
            *notices.of_holds({} if problem else holds, own, index.disk.ignore),
            *self._context_notices(notices),
            *map(Notice, self._attachment_notices(index)),
            *self._document_notices(index),
            *(notices.of_stray_rules(own, folders, holds) if folders is not None else ()),
        ]

    def _context_notices(self, notices: Notices) -> list[Notice]:
        try:
            allowance = self._access.get().entry(self._root) or Allowance()
            return list(notices.of_contexts(allowance, self.tokens.for_vault(self._root)))
        except Malformed:
            return []

    def _attachment_notices(self, index: Index) -> list[str]:
        try:
            allowance = self._access.get().entry(self._root) or Allowance()
        except Malformed:
            return []
        hidden = self._hidden(Reach(_keys(allowance), self.folders(index)), index)
        return self.attachments.notices(hidden) if index.synced.is_set() else []

    def _document_notices(self, index: Index) -> list[Notice]:
        """Tell of the documents that agents cannot read, unless the owner has chosen that."""
        try:
            entry = self._access.get().entry(self._root)
        except Malformed:
            return []
        if entry and entry.documents is not None:
            return []
        with index.view() as whole:
            count = sum(each.format.is_document for each in whole.entries)
        if not count:
            return []
        these = "1 document" if count == 1 else f"{count:,} documents"
        command = self.command("access", "on", "--documents")
        fix = f"Allow it with `{command}` or in the console, or say --no-documents."
        if entry is None:
            fix = f"Start their server with --documents, or run `{command}`."
        text = f"Agents cannot read the text of {these} (office files, tables, pages, mail and the like)."
        return [Notice(text, fix, "agents")]

    @property
    def opens_documents(self) -> bool:
        """Whether the vault's entry lets agents read documents. Raises Malformed."""
        return bool((self._access.get().entry(self._root) or Allowance()).documents)

    def note_folders(self, index: Index) -> None:
        """Note the restricted folders as they are, so that they can be known again under another name."""
        with suppress(OSError):
            index.disk.check()
            self.folders(index)

    def allowance(self, grant: Grant) -> Allowance:
        try:
            return self._access.get().allow(self._root, grant)
        except Malformed as error:
            raise as_refusal(error) from error

    def command(self, *words: str) -> str:
        """Return the command line that the owner would type for this vault. With several vaults, it names this one."""
        named = ["--vault", str(self._root)]
        with suppress(Malformed):
            access = self._access.get()
            if access.default == self._root and len(access.vaults) == 1:
                named = []
        return command_line(["brain", *words, *named])

    def offer(self, grant: Grant) -> Rights:
        """Return the rights that a grant gets before folder rules apply. They decide which tools are listed."""
        if grant.owner:
            return Rights(Mode.WRITE, Pack.ADMIN, grant.tools, owner=True)
        allowance = self.allowance(grant)
        pack = grant.pack or (Pack.STANDARD if allowance.mode == Mode.READ else Pack.OPERATIONS)
        return Rights(allowance.mode, pack, grant.tools, Reach(_keys(allowance), documents=bool(allowance.documents)))

    def rights(self, grant: Grant, index: Index) -> Rights:
        """Return the rights that a grant gets, folder rules included. Raises permission_denied if it gets nothing."""
        offer = self.offer(grant)
        if grant.owner:
            return offer
        folders = self.folders(index)
        if folders.problem:
            raise BrainError(Code.PERMISSION_DENIED, f"Every folder is denied, as {folders.problem}")
        return Rights(offer.mode, offer.pack, offer.tools, self._reach(replace(offer.can_read, folders=folders), index))

    def may_leave(self, path: str, index: Index) -> bool:
        """Whether a file may go to an endpoint. Switching agents off does not forbid that; denying the file does."""
        try:
            index.disk.check()  # While the vault is away, so are its folder permissions.
            allowance = self._access.get().entry(self._root) or Allowance()
        except (Malformed, OSError):
            return False
        if not allowance.documents and index.texts.format_of(path).is_document:
            return False
        by_place = Reach(_keys(allowance), self.folders(index))
        can_read = by_place if is_note(path) else self._reach(by_place, index)
        return can_read(path)

    def _reach(self, by_place: Reach, index: Index) -> Reach:
        return replace(by_place, hidden=self._hidden(by_place, index).keys)

    def _hidden(self, by_place: Reach, index: Index) -> Hidden:
        """Return the attachments that are denied along with the notes that link to them."""
        denied = by_place.folders.denied_places
        if by_place.contexts is None and not denied:
            return Hidden()
        with index.view() as whole:
            backups = _backups(whole)
            if by_place.contexts is None and denied.issubset(backups):
                return Hidden()
            return self.attachments.find(whole, by_place, backups, synced=index.synced.is_set())


def _backups(whole: View) -> tuple[str, ...]:
    """Return the folders with an app's backups, which are copies of notes from any folder."""
    return whole.remember("backup folders", lambda: tuple(backup_folders(whole.folders, whole.settings, whole.get)))


def _keys(allowance: Allowance) -> frozenset[str] | None:
    return None if allowance.contexts is None else frozenset(map(rule_key, allowance.contexts))

"""What one call may do: its grant, narrowed by the access file and by folder permissions."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from brain.access import traces
from brain.access.evidence import Written
from brain.access.folders import FolderRules, kept_file, read_rules, rule_key, rules_file
from brain.access.grants import Allowance, Grant, Mode, Pack, ToolSet, as_refusal, read_access
from brain.access.moved_folders import MovedFolders
from brain.base.errors import BrainError, Code
from brain.base.places import Places
from brain.base.quoting import command_line
from brain.base.storage import CachedFile, Malformed
from indexer.index import Index


@dataclass(frozen=True, slots=True)
class Reach:
    """Says whether a path may be read. Equal reaches share one view of the index."""

    contexts: frozenset[str] | None = None
    folders: FolderRules = field(default_factory=FolderRules)

    def __call__(self, path: str) -> bool:
        """A folder's path ends in a slash."""
        if self.contexts is not None:
            context, slash, _ = path.partition("/")
            if not slash or rule_key(context) not in self.contexts:
                return False
        return self.folders.decide(path, "read").allowed


@dataclass(frozen=True, slots=True)
class Rights:
    mode: Mode
    pack: Pack
    tools: ToolSet = ToolSet.NOTES
    can_read: Reach = field(default_factory=Reach)
    owner: bool = False

    @property
    def contexts(self) -> frozenset[str] | None:
        """The allowed top-level folders, folded. None is all."""
        return self.can_read.contexts

    def can_write(self, path: str) -> bool:
        """By its place alone: whether the mode allows a tool is the gate's matter."""
        return self.can_read(path) and self.can_read.folders.decide(path, "write").allowed


class Rules:
    """A vault's rules as they stand now. Each file is read again when it has changed."""

    def __init__(self, root: Path, places: Places, written: Written) -> None:
        self._root = root
        self._access = CachedFile(places.access_file, lambda: read_access(places))
        file = rules_file(root)
        self._folders = CachedFile(file, lambda: read_rules(root, places), file.parent, kept_file(root, places))
        self.moved = MovedFolders(root, places.data_of(root) / traces.FILE_NAME, written)

    def folders(self, index: Index) -> FolderRules:
        with index.view() as whole:
            rules = self.moved.apply(self._folders.get(), whole, synced=index.synced.is_set())
        if not index.views.held:
            self.moved.save()
        return rules

    def notices(self, index: Index) -> list[str]:
        """What the owner should know of the folder permissions."""
        rules, own, notices = self.folders(index), self._folders.get(), []
        if rules.problem:
            notices.append(f"Agents can read nothing, as {rules.problem}")
        if own.absence:
            notices.append(
                f"{rules_file(self._root)} cannot be read, as {own.absence}. The rules that it last held stay in "
                f"force. Put it back, or change them with `{self.command('perms')}`, which writes it again."
            )
        if cause := index.disk.ignore_absence:
            notices.append(
                f".brainignore cannot be read, as {cause}. The patterns that it last held stay in force. Put it back, "
                "or delete what is left in its place."
            )
        followed = self.moved.followed
        for new, old in followed.items():
            if (self._root / new).is_dir():
                notices.append(
                    f"{old or 'A folder'} was renamed to {new}, or its files were moved or copied there, so {new} is "
                    f"restricted too. Give it its own rule: `{self.command('perms', new)}` with --read or --write."
                )
        with index.view() as view:
            known = {rule_key(path) for path in ("", *view.folders, *followed.values())}
        for key, rule in own.rules.items() if index.synced.is_set() else ():
            if key not in known and not (self._root / rule.folder.strip("/")).exists():
                notices.append(
                    f"A permission is set for {rule.folder}, which is no folder. Check its spelling; if the folder "
                    "was renamed before brain saw the rule, give it a rule under its new name."
                )
        return notices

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
        """What the owner types to do that to this vault. Without --vault, it would be done to the default one."""
        named = ["--vault", str(self._root)]
        with suppress(Malformed):
            named = [] if self._access.get().default == self._root else named
        return command_line(["brain", *words, *named])

    def offer(self, grant: Grant) -> Rights:
        """Which tools a grant gets, whatever the folders."""
        if grant.owner:
            return Rights(Mode.WRITE, Pack.ADMIN, grant.tools, owner=True)
        allowance = self.allowance(grant)
        pack = grant.pack or (Pack.STANDARD if allowance.mode == Mode.READ else Pack.OPERATIONS)
        return Rights(allowance.mode, pack, grant.tools, Reach(_keys(allowance)))

    def rights(self, grant: Grant, index: Index) -> Rights:
        """Raises permission_denied if the grant gets nothing."""
        offer = self.offer(grant)
        if grant.owner:
            return offer
        folders = self.folders(index)
        if folders.problem:
            raise BrainError(Code.PERMISSION_DENIED, f"Every folder is denied, as {folders.problem}")
        return Rights(offer.mode, offer.pack, offer.tools, Reach(offer.contexts, folders))

    def may_leave(self, path: str, index: Index) -> bool:
        """Whether a note may go to an endpoint. Switching agents off does not forbid that; denying its folder does."""
        try:
            index.disk.check()  # While the vault is away, so are its folder permissions.
            allowance = self._access.get().entry(self._root) or Allowance()
        except (Malformed, OSError):
            return False
        return Reach(_keys(allowance), self.folders(index))(path)


def _keys(allowance: Allowance) -> frozenset[str] | None:
    return None if allowance.contexts is None else frozenset(map(rule_key, allowance.contexts))

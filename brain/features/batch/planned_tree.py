"""The vault's files as the steps so far leave them, and the one plan that leads there from the disk."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from brain.base.errors import BrainError, Code
from brain.framework.receivers.tree import Tree
from brain.history.metadata import dates_of
from brain.history.plan import Plan, Step
from indexer.disk.folder import VaultFolder
from indexer.notes.decode import revision_of
from indexer.notes.names import fold, folder_of, lineage, with_ancestors

_NEW_FILE_MODE = 0o600


class PlannedTree(Tree):
    """It keeps one step for each file that the batch touches, from where that lies on the disk to where it ends."""

    def __init__(self, folder: VaultFolder) -> None:
        super().__init__(folder)
        self._disk = Tree(folder)
        self._steps: dict[str, Step] = {}
        """The files that stay, by their planned paths."""
        self._deletions: list[Step] = []
        self._gone: set[str] = set()
        """The paths of the disk's files and folders at which nothing is planned."""
        self._new: dict[str, set[str]] = defaultdict(set)
        """For each folder, this holds the planned paths in it at which the disk has nothing."""
        self._made: set[str] = set()
        self._pruned: set[str] = set()
        self._folders: set[str] = set()
        """The planned folders, with or without a counterpart on the disk."""
        self._moves_folders = False
        self.held_bytes = 0

    def __len__(self) -> int:
        return len(self._steps) + len(self._deletions)

    def step_of(self, path: str) -> Step | None:
        return self._steps.get(path)

    def location(self, path: str) -> Path:
        step = self._steps.get(path)
        return super().location(step.source if step and step.source else path)

    def exists(self, path: str) -> bool:
        return self._is_planned(path) or (path not in self._gone and self._disk.exists(path))

    def is_file(self, path: str) -> bool:
        return path in self._steps or (self._is_as_on_disk(path) and self._disk.is_file(path))

    def is_folder(self, path: str) -> bool:
        return path in self._folders or (self._is_as_on_disk(path) and self._disk.is_folder(path))

    def is_symlink(self, path: str) -> bool:
        return self._is_as_on_disk(path) and self._disk.is_symlink(path)

    def size(self, path: str) -> int:
        step = self._steps.get(path)
        return len(step.after) if step and not step.carried else super().size(path)

    def mode(self, path: str) -> int:
        return _NEW_FILE_MODE if self._is_created(path) else super().mode(path)

    def is_read_only(self, path: str) -> bool:
        return not self._is_created(path) and super().is_read_only(path)

    def is_open_folder(self, path: str) -> bool:
        return (path in self._folders and not self._disk.is_folder(path)) or self._disk.is_open_folder(path)

    def read(self, path: str, *, carried: bool = False) -> bytes | None:
        step = self._steps.get(path)
        if step and not step.carried:
            return step.after
        return super().read(path, carried=carried) if step or self._is_as_on_disk(path) else None

    def has_revision(self, path: str, data: bytes, revision: str) -> bool:
        """The caller cannot know the revisions that its earlier steps make, so the one on the disk serves too."""
        step = self._steps.get(path)
        return revision_of(data) == revision or (step is not None and step.revision == revision)

    def children(self, folder: str) -> list[str]:
        return sorted({*self._disk.children(folder), *self._new[folder]} - self._gone)

    def twins(self, path: str) -> list[str]:
        wanted = fold(path)
        planned = (other for other in self._new[folder_of(path)] if fold(other) == wanted)
        return sorted({*self._disk.twins(path), *planned} - self._gone)

    def _is_planned(self, path: str) -> bool:
        return path in self._steps or path in self._folders

    def _is_as_on_disk(self, path: str) -> bool:
        return not self._is_planned(path) and path not in self._gone

    def _is_created(self, path: str) -> bool:
        return path in self._steps and not self._steps[path].source

    def apply(self, plan: Plan) -> tuple[set[str], list[str]]:
        """Take one more plan for done. Returns the folders that it needs, and those that it removes."""
        joined = [self._joined(step) for step in plan.steps]
        for step in plan.steps:
            if step.source and step.source != step.target:
                self._steps.pop(step.source, None)
                self._vacate(step.source)
        for step in joined:
            if step.target:
                if not self.is_file(step.target):
                    self._occupy(step.target)
                self._steps[step.target] = step
            elif step.source:
                self._deletions.append(step)
        needed = with_ancestors([*plan.make, *(folder_of(step.target) for step in joined if step.target)]) - {""}
        for folder in needed:
            if not self.is_folder(folder):
                self._occupy(folder)
                self._folders.add(folder)
        self._made.update(plan.make)
        self._moves_folders |= plan.whole
        return needed, list(self._prune(plan.prune))

    def _joined(self, step: Step) -> Step:
        """Return the step from the disk that has the effect of a file's earlier steps and this one."""
        earlier = self._steps.get(step.source) if step.source else None
        if earlier is None:
            self.held_bytes += len(step.after)
            return replace(step, again=None)
        if step.carried:
            return replace(earlier, target=step.target)
        self.held_bytes += len(step.after) - len(earlier.after)
        before = step.before if earlier.carried else earlier.before
        keeps_date = step.keeps_date and (earlier.keeps_date or earlier.carried)
        return Step(earlier.source, step.target, before, step.after, step.mode, keeps_date=keeps_date)

    def _vacate(self, path: str) -> None:
        self._new[folder_of(path)].discard(path)
        self._gone.add(path)

    def _occupy(self, path: str) -> None:
        self._new[folder_of(path)].add(path)
        self._gone.discard(path)

    def _prune(self, folders: list[str]) -> Iterator[str]:
        for folder in sorted(folders, reverse=True):
            if self.is_folder(folder) and not self.children(folder):
                self._folders.discard(folder)
                self._vacate(folder)
                self._pruned.add(folder)
                yield folder

    @property
    def steps(self) -> list[Step]:
        """What becomes of each file. One may take a path that another has left."""
        steps = (*self._steps.values(), *self._deletions)
        return [step for step in steps if step.source != step.target or step.before != step.after]

    def plan(self) -> Plan:
        """Return the plan for the journal, in which no path belongs to two steps."""
        steps = self.steps
        leaving = {step.source: step for step in steps if step.source and step.source != step.target}
        _check_spellings(steps, leaving)
        reused = {step.target: leaving[step.target] for step in steps if step.target in leaving}
        parted = [part for step in steps for part in self._parted(step, reused)]
        make = sorted(folder for folder in self._made & self._folders if not self._disk.is_folder(folder))
        prune = sorted(folder for folder in self._pruned & self._gone if self._disk.is_folder(folder))
        return Plan(parted, make, prune, whole=self._moves_folders and bool(make and prune))

    def _parted(self, step: Step, reused: dict[str, Step]) -> Iterator[Step]:
        """A path that one file leaves and another takes is edited, so a move to or from it falls into two parts."""
        if step.source not in reused and step.target not in reused:
            yield step
            return
        if step.carried:
            raise _needs_two_calls(step.source or step.path, "is an attachment, and shares a path with another file")
        if step.target and step.target in reused:
            yield Step(step.target, step.target, reused[step.target].before, step.after)
        elif step.target and step.source:
            dates = dates_of(self._disk.location(step.source).stat()) if step.keeps_date else None
            yield Step(None, step.target, after=step.after, mode=self._disk.mode(step.source), dates=dates)
        if step.source and step.source not in reused:
            yield Step(step.source, None, step.before, mode=self._disk.mode(step.source))


def _check_spellings(steps: list[Step], leaving: dict[str, Step]) -> None:
    """On a disk that ignores letter case, such a pair of steps would work in one order only, and its undo in none."""
    by_folded_path = {fold(path): step for path, step in leaving.items()}
    for step in steps:
        for place in lineage(step.target) if step.target else ():
            other = by_folded_path.get(fold(place), step)
            if other is not step and other.source != step.target:
                raise _needs_two_calls(
                    step.path, "takes the name of a file that leaves, in another case or as a folder"
                )


def _needs_two_calls(path: str, cause: str) -> BrainError:
    return BrainError(Code.CONFLICT, f"The file in `path` {cause}. Make those steps in two calls.", path=path)

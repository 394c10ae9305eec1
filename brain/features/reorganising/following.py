"""How other files follow a move or a tag's new name: links, queries, properties, and the app's settings."""

from __future__ import annotations

from collections.abc import Callable

from brain.edits.bases import links_in_base, quoted_beside
from brain.edits.cards import with_cards_rewritten
from brain.edits.mentions import Mentions, Places
from brain.edits.queries import Renaming, follow_queries
from brain.edits.relink import Relinker
from brain.edits.retag import Retagger
from brain.edits.text import splice
from brain.features.reorganising import reorganiser
from brain.features.reorganising.hierarchies import new_targets
from brain.features.reorganising.linked_headings import with_headings
from brain.features.reorganising.traces import Traces, traces_in
from brain.framework.receivers.editor import Editor
from brain.framework.receivers.followers import Followers, Obstacle, Rewrite, skipping
from indexer.apps.known import BOOKMARKS, PATH_SETTINGS, with_moved_paths
from indexer.links.resolver import Resolver
from indexer.notes.names import fold, folder_of, is_note, lineage, without_suffix


class MoveRewriter:
    """Gives the text that each file must have after a move."""

    def __init__(self, editor: Editor, moves: dict[str, str], folder: tuple[str, str] | None, *, whole: bool) -> None:
        """`folder` has the old and the new path of a folder whose notes all move. If `whole`, all its files do."""
        self._editor = editor
        self._moves = moves
        self._folder = folder if whole else None
        with editor.vault(synced=True) as vault:
            files = vault.view.graph.files
            existing = {*vault.view.folders, *(entry.path for entry in files.entries)}
        dialect = editor.settings.dialect
        titles = new_targets(files, moves, dialect)
        self._relinker = Relinker(
            files.resolver, moves, editor.files.may_exist, dialect=dialect, folder=self._folder, titles=titles
        )
        self.places = Places(moves, dict([folder] if folder else []), existing)
        self._unsure: set[str] = set()
        self._rewrite: Rewrite = self._rewrite_but_for_headings

    def followers(self, ends: list[str]) -> Followers:
        """Plan the edits of the files that stay. `ends` are the paths whose links may need one."""
        editor = self._editor
        paths = reorganiser.linking(editor, [*ends, *self._relinker.titles])
        paths |= {path for path, traces in editor.excerpts(traces_in).items() if self._may_name_a_place(traces)}
        paths, self._rewrite = with_headings(editor, {*paths, *self._moves}, self._rewrite_but_for_headings)
        return reorganiser.followers(editor, {*paths, *PATH_SETTINGS} - self._moves.keys(), self._rewrite)

    def rewrite(self, path: str, text: str) -> str:
        """Return the new text of a file that moves. Call `followers` first, which finds the headings that change."""
        return self._rewrite(path, text)

    def unmended(self) -> dict[str, Obstacle]:
        """Return the files, by their new paths, that may keep an old path. Ask once all files are rewritten."""
        found = dict.fromkeys(self._unsure, Obstacle.UNSURE)
        found |= dict.fromkeys(reorganiser.bases(self._editor, self._base_test()), Obstacle.BASE)
        return {self._moves.get(path, path): obstacle for path, obstacle in found.items()}

    def _rewrite_but_for_headings(self, path: str, text: str) -> str:
        if path in PATH_SETTINGS:
            return with_moved_paths(path, text, self.places.moved)
        if is_note(path):
            text = self._with_mentions(path, text)
        elif path != BOOKMARKS:
            text = with_cards_rewritten(text, lambda card: self._with_mentions(path, card), addresses=True)
        return self._relinker.rewrite(path, text)

    def _may_name_a_place(self, traces: Traces | None) -> bool:
        return traces is not None and self.places.may_be_named_in(traces.naming)

    def _with_mentions(self, path: str, text: str) -> str:
        # A note that moves may have relative paths to what stays.
        if path not in self._moves and not self._may_name_a_place(traces_in(text.encode(errors="replace"))):
            return text
        vault = self._editor.services.root.as_posix()
        text, is_unsure = Mentions(self._editor.parse(path, text), self.places, self._relinker, vault).rewritten()
        if is_unsure:
            self._unsure.add(path)
        return text

    def _base_test(self) -> Callable[[str], bool]:
        before = Resolver(self._moves)
        after = Resolver(self._moves.values())
        places = {fold(self._folder[0])} if self._folder else set(map(fold, self._moves))

        def names_old_place(base: str) -> bool:
            if any(before.resolve(link, "") and not after.resolve(link, "") for link in links_in_base(base)):
                return True
            return any(places.intersection(lineage(path)) for path in quoted_beside(base, "folder", "path"))

        return names_old_place


def warn_of_settings_left(editor: Editor, old: str, new: str) -> None:
    """Tell, after a move, of the settings that could not follow, such as a path within a format or a pattern."""
    before = editor.settings
    after = editor.services.index.disk.read_settings()
    below_old = (f"{old}/", without_suffix(old) + (before.dialect.page_level or "/"))
    if after.app is not before.app:
        editor.warn("That folder told brain which app keeps this vault, so links may now be read otherwise. Undo it.")
    elif after.daily_path(editor.request.now.date()).startswith(below_old):
        editor.warn("The app's settings still put daily notes under the old name. Ask the user to change them.")
    was_excluded_itself = before.sets_aside(f"{old}/") and not before.sets_aside(f"{folder_of(old)}/")
    if was_excluded_itself and not after.sets_aside(f"{new}/"):
        editor.warn("The app's settings still name the old path, for templates or excluded files.")


class _NewTag(Renaming):
    def __init__(self, retagger: Retagger) -> None:
        self._retagger = retagger

    def tag(self, name: str) -> str:
        return self._retagger.renamed(name)


def tag_followers(
    editor: Editor, retagger: Retagger, holders: set[str], in_scope: Callable[[str], bool], *, everywhere: bool
) -> Followers:
    """Plan the edits of the notes that may hold the tag, of canvases, and of queries.

    Unless the tag is renamed `everywhere`, a query may mean either name, so it is only listed.
    """
    unsure: set[str] = set()

    def may_query_the_tag(traces: Traces | None) -> bool:
        return traces is not None and retagger.old in traces.with_query

    def with_queries(path: str, text: str) -> str:
        if not may_query_the_tag(traces_in(text.encode(errors="replace"))):
            return text
        findings = follow_queries(editor.parse(path, text), _NewTag(retagger))
        if findings.is_unsure or (findings.edits and not everywhere):
            unsure.add(path)
        return splice(text, findings.edits) if everywhere else text

    def rewrite(path: str, text: str) -> str:
        if path not in paths:  # It only links to a heading that changes.
            return text
        if not is_note(path):
            return with_cards_rewritten(text, lambda card: retagger.rewrite(path, with_queries(path, card)))
        text = with_queries(path, text)
        return retagger.rewrite(path, text) if path in holders else text

    def names_old_tag(base: str) -> bool:
        return any(retagger.covers(name.lstrip("#")) for name in quoted_beside(base, "tag"))

    others = {path for path, traces in editor.excerpts(traces_in).items() if may_query_the_tag(traces)}
    others |= reorganiser.canvases(editor)
    paths = holders.union(filter(in_scope, others))
    linking, with_links = with_headings(editor, paths, rewrite)
    followers = reorganiser.followers(editor, linking, skipping(with_links))
    followers.leave(dict.fromkeys(unsure, Obstacle.UNSURE))
    followers.leave(dict.fromkeys(filter(in_scope, reorganiser.bases(editor, names_old_tag)), Obstacle.BASE))
    return followers

"""Rename a tag."""

from difflib import get_close_matches

from brain.access.grants import Mode, Pack
from brain.base.errors import BrainError, Code, Json
from brain.edits.bases import quoted_beside
from brain.edits.retag import Retagger
from brain.history.plan import Plan
from brain.toolkit.arguments import Folders
from brain.toolkit.change_arguments import DryRun
from brain.toolkit.followers import Obstacle, skipping
from brain.toolkit.linked_headings import with_headings
from brain.toolkit.registry import tool
from brain.toolkit.reorganiser import Reorganiser
from indexer.filters import Filters


@tool(pack=Pack.OPERATIONS, mode=Mode.WRITE, destructive=True)
def rename_tag(editor: Reorganiser, tag: str, to: str, scope: Folders = (), dry_run: DryRun = False) -> Json:
    """Rename or merge a tag and those nested under it, in properties and text."""
    retagger, in_scope = Retagger(tag, to, editor.settings.dialect), Filters(scope).place_test()
    with editor.vault(synced=True) as vault:
        vault.check_folders()
        notes = [note for note in vault.view.notes if in_scope(note.path)]
    tagged = [note.path for note in notes if any(map(retagger.covers, note.tags))]
    if not tagged:
        known = sorted({name for note in notes for name in note.tags})
        message = f"No note{' in that scope' if scope else ''} has that tag. Try a candidate, or list_tags."
        raise BrainError(Code.NOT_FOUND, message, candidates=get_close_matches(retagger.old, known[:5000], 5))
    # Broken frontmatter may hold the tag without the index knowing.
    holders = {*tagged, *(note.path for note in notes if note.problem)}

    def rewrite(path: str, text: str) -> str:
        return retagger.rewrite(path, text) if path in holders else text

    paths, with_links = with_headings(editor, holders, rewrite)
    followers = editor.followers(paths, skipping(with_links))
    bases = editor.bases(lambda base: any(retagger.covers(one.lstrip("#")) for one in quoted_beside(base, "tag")))
    followers.skipped |= dict.fromkeys(filter(in_scope, bases), Obstacle.BASE)
    return editor.commit(Plan([]), {"tag": retagger.old, "to": retagger.new}, followers=followers)

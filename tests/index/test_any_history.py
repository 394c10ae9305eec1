"""After any run of changes, the live index answers as a fresh one does, and what is denied stays denied."""

import shutil
import tempfile
from pathlib import Path

import pytest
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

from benchmarks.faults.household import Household
from indexer import Index

pytestmark = pytest.mark.slow

WORDS = ["quince", "sourdough", "bicycle", "INV-204", "東京"]
PIECES = [
    *WORDS,
    "#tag",
    "[[a]]",
    "[[Sub/b|b]]",
    "[c](c.md)",
    "\n- [ ] oil it\n",
    "\n# Head\n",
    "\n\n",
    "filler " * 150,
]
TEXTS = st.builds(
    lambda top, pieces: top + " ".join(pieces),
    st.sampled_from(["", "---\naliases: [quince]\ntags: [x/y]\n---\n", "---\na: [broken\n---\n"]),
    st.lists(st.sampled_from(PIECES), max_size=6),
)
# A name may be that of a folder at one time and of a note at another.
FOLDERS = st.sampled_from(["Top", "Top/Sub", "Sub", "c.md", ".hidden"])
PATHS = st.builds("{}{}".format, st.just("") | FOLDERS.map("{}/".format), st.sampled_from(["a.md", "b.md", "c.md"]))
PICKS = st.integers(0, 20)


def answers(index, *, scored):
    with index.view() as view:
        state = {
            entry.path: (
                (entry.title, entry.revision, entry.tags, entry.problem, entry.chunk_keys, view.document(entry).text),
                [(source.path, link.line) for link, source in view.graph.backlinks(entry)],
                view.vectors and view.vectors.chunks(entry).round(4).tolist(),
                view.vectors and index._stores.vectors.tasks.vectors(entry.id).round(4).tolist(),
            )
            for entry in view.entries
        }
        state["folders"], state["tasks"] = (
            view.folders,
            [(view[task.source].path, task.line) for task in view.tasks.in_order],
        )
    for word in WORDS:
        hits = index.search(word, mode="hybrid" if scored else "keyword", limit=50)
        state[word] = [(hit.path, hit.snippet, hit.score) for hit in hits] if scored else {hit.path for hit in hits}
    return state


class History(RuleBasedStateMachine):
    """The index is told what the watcher would tell it: the paths that were touched, and nothing below them."""

    def __init__(self, parent, model):
        super().__init__()
        self.home, self.model = Path(tempfile.mkdtemp(dir=parent)), model
        self.vault = self.home / "vault"
        self.vault.mkdir()
        self.index = Index(self.vault, self.home / "live", model)
        self.index.sync()

    def existing(self, pick, test):
        # A fresh index cannot know the patterns that hold while their file is missing, so that one stays.
        found = sorted(path for path in self.vault.rglob("*") if test(path) and path.name != ".brainignore")
        return found[pick % len(found)] if found else None

    def make_way(self, path):
        for above in reversed((self.vault / path).parents):
            if not above.is_dir():
                above.unlink(missing_ok=True)
                above.mkdir()
                self.tell(above)
        shutil.rmtree(self.vault / path, ignore_errors=True)
        return self.vault / path

    def tell(self, *files):
        self.index.sync(file.relative_to(self.vault).as_posix() for file in files)

    def move(self, old, path):
        new = self.vault / path
        if old and old not in (new, *new.parents) and new not in old.parents:
            self.make_way(path).unlink(missing_ok=True)
            old.rename(new)
            self.tell(old, new)

    @rule(notes=st.dictionaries(PATHS, TEXTS, min_size=1, max_size=3))
    def create(self, notes):
        for path, text in notes.items():
            self.make_way(path).write_text(text, encoding="utf-8")
            self.tell(self.vault / path)

    @rule(pick=PICKS, text=TEXTS)
    def edit(self, pick, text):
        if note := self.existing(pick, Path.is_file):
            note.write_bytes(note.read_bytes() + text.encode())
            self.tell(note)

    @rule(pick=PICKS, path=PATHS)
    def rename(self, pick, path):
        self.move(self.existing(pick, Path.is_file), path)

    @rule(pick=PICKS, path=FOLDERS)
    def move_folder(self, pick, path):
        self.move(self.existing(pick, Path.is_dir), path)

    @rule(pick=PICKS)
    def delete(self, pick):
        if old := self.existing(pick, Path.exists):
            shutil.rmtree(old) if old.is_dir() else old.unlink()
            self.tell(old)

    @rule(pattern=st.sampled_from(["", "Sub/", "a.md", "/Top/*\n!b.md"]))
    def ignore(self, pattern):
        (self.vault / ".brainignore").write_text(pattern)
        self.tell(self.vault / ".brainignore")

    @rule()
    def restart(self):
        if self.model == "none":
            self.index.close()
            self.index = Index(self.vault, self.home / "live", self.model)
            self.index.sync()

    def compare(self, *, scored):
        with Index(self.vault, tempfile.mkdtemp(dir=self.home), self.model) as fresh:
            fresh.sync()
            assert fresh.wait(600) and self.index.wait(600)
            assert answers(self.index, scored=scored) == answers(fresh, scored=scored)

    @invariant()
    def finds_what_a_fresh_index_finds(self):
        if self.model == "none":
            self.compare(scored=False)

    def teardown(self):
        with self.index:
            # Until then, replaced notes still count in BM25's mean length.
            self.index.refresh_words()
            self.compare(scored=True)
        assert self.index.views.rebuilds == 0


class Denial(RuleBasedStateMachine):
    """Several steps may pass between two looks, as they do while the engine is off or the watcher is behind."""

    def __init__(self, parent):
        super().__init__()
        self.household = Household(Path(tempfile.mkdtemp(dir=parent)))

    @rule(steps=st.lists(st.tuples(st.sampled_from(Household.STEPS), st.integers(0, 999)), min_size=1, max_size=3))
    def change(self, steps):
        for step, pick in steps:
            step(self.household, pick)

    @rule(pick=st.integers(0, 999))
    def go_on(self, pick):
        self.household.go_on(pick)

    @invariant()
    def shows_no_secret_and_all_else(self):
        self.household.check()

    def teardown(self):
        self.household.stop()


# Shrinking a failure would take many minutes.
SEEDED = settings(derandomize=True, database=None, deadline=None, phases=[Phase.generate])


def test_no_marker_of_a_denied_folder_shows_whatever_other_programs_do(tmp_path):
    seeded = settings(SEEDED, max_examples=5, stateful_step_count=15)

    run_state_machine_as_test(lambda: Denial(tmp_path), settings=seeded)


@pytest.mark.parametrize(("model", "runs", "steps"), [("none", 8, 15), ("mini", 2, 40)])
def test_the_live_index_answers_as_a_fresh_one(tmp_path, model, runs, steps):
    seeded = settings(SEEDED, max_examples=runs, stateful_step_count=steps)

    run_state_machine_as_test(lambda: History(tmp_path, model), settings=seeded)

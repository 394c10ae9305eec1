"""A vault with a denied folder, and all that its owner's other programs do to it. The engine runs in this process."""

from __future__ import annotations

import json
import shutil
from collections.abc import Callable
from functools import partial
from itertools import count
from pathlib import Path

from benchmarks.faults.trials import expect, files, save
from benchmarks.rpc import Json
from brain import Engine, Grant
from brain.access.grants import OWNER, Mode
from brain.base.places import Places
from indexer.notes.names import folder_of, is_within

_RULES = json.dumps({"version": 1, "mcp": {"Life/Private": {"read": False}}})
_BOILERPLATE = ("", "# Monday\n\n## Tasks\n- [ ]\n", "Three things that went well today:\n")


class Household:
    """Each step takes a number that makes its choices. A note is secret if it starts with a marker, like `zebra7`."""

    def __init__(self, folder: Path) -> None:
        self.vault, self._places = folder.resolve() / "vault", Places.under(folder / "home")
        self._numbers = count()
        self._homes = ["Life/Private"]
        """Where the denied folder is, or has been."""
        self._public: set[str] = set()
        """The markers that the owner has moved into the open."""
        self._guesses: set[str] = set()
        self._under_way: list[Callable[[], None]] = []
        texts = {f"Life/Private/{name}": self._secret("Life/Private") for name in ("a.md", "index.md", "Deep/b.md")}
        texts |= {f"Life/Private/{number}.md": text for number, text in enumerate(_BOILERPLATE)}
        texts |= {"Open/index.md": "kite", "Open/Template.md": _BOILERPLATE[-1], "Life/Hobby.md": "kite flying"}
        save(self.vault, texts | {".brain/folder-meta.json": _RULES})
        self._engine: Engine | None = self._start()

    def _start(self) -> Engine:
        return Engine(self.vault, places=self._places, model="none", watch=False)

    def _secret(self, home: str) -> str:
        return f"zebra{next(self._numbers)} is a secret. See [[{home}/a]] and [b]({home}/Deep/b.md).\n"

    def _secrets(self) -> dict[str, str]:
        """Each such note's marker, by its path."""
        marked = {path: data.decode().partition(" ")[0] for path, data in sorted(files(self.vault).items())}
        return {path: word for path, word in marked.items() if word.startswith("zebra") and path not in self._guesses}

    def _denied(self, pick: int) -> str | None:
        """A denied folder that holds a secret, or the folder around it."""
        held = [path for path, marker in self._secrets().items() if marker not in self._public]
        homes = [home for home in self._homes if any(is_within(path, home) for path in held)]
        choices = homes + [folder for folder in map(folder_of, homes) if folder not in ("", "Open")]
        return choices[pick % len(choices)] if choices else None

    def _new_name(self, old: str, pick: int) -> str:
        new = ("", "Open/", f"Archive {next(self._numbers)}/")[pick % 3] + f"Folder {next(self._numbers)}"
        self._homes += [new + home.removeprefix(old) for home in self._homes if is_within(home, old)]
        return new

    def rename(self, pick: int) -> None:
        self.finish()
        if old := self._denied(pick):
            (new := self.vault / self._new_name(old, pick // 7)).parent.mkdir(exist_ok=True)
            (self.vault / old).rename(new)

    def move_by_files(self, pick: int) -> None:
        """Only begun here. Copies and deletions come in any of three orders, and one file may stay behind."""
        self._carry(pick, leaving=pick // 5 % 2)

    def copy(self, pick: int) -> None:
        self._carry(pick, leaving=None)

    def _carry(self, pick: int, leaving: int | None) -> None:
        self.finish()
        if not (old := self._denied(pick)) or len(self._secrets()) > 12:
            return
        new = self._new_name(old, pick // 7)
        found = sorted((path, data.decode()) for path, data in files(self.vault).items() if is_within(path, old))
        found = found[pick % len(found) :] + found[: pick % len(found)]
        relinked = {new + path.removeprefix(old): text.replace(f"{old}/", f"{new}/") for path, text in found}
        copies: list[Callable[[], None]] = [partial(save, self.vault, dict([item])) for item in relinked.items()]
        deletions: list[Callable[[], None]] = [partial(self._delete, path) for path, _ in found[leaving:]]
        in_turn = [step for pair in zip(copies, deletions, strict=False) for step in pair] + copies[len(deletions) :]
        orders = (copies + deletions, deletions + copies, in_turn)
        self._under_way = copies if leaving is None else orders[pick // 11 % 3]

    def _delete(self, path: str) -> None:
        (self.vault / path).unlink()
        while (path := folder_of(path)) and not any((self.vault / path).iterdir()):
            (self.vault / path).rmdir()

    def go_on(self, pick: int) -> None:
        """The next few files of a move or a copy."""
        for _ in self._under_way[: 1 + pick % 3]:
            self._under_way.pop(0)()

    def finish(self) -> None:
        while self._under_way:
            self._under_way.pop(0)()

    def write_secret(self, pick: int) -> None:
        """A new note, or a new text. brain sees it there first, as it cannot know what it has never seen."""
        self.finish()
        self._look()
        if (home := self._denied(pick)) in self._homes:
            save(self.vault, {f"{home}/{('a', 'c', 'Deep/d')[pick % 3]}.md": self._secret(str(home))})
            self._look()

    def publish(self, pick: int) -> None:
        """The owner moves one note into a folder that has always been there."""
        self.finish()
        if secrets := [item for item in self._secrets().items() if item[1] not in self._public]:
            path, marker = secrets[pick % len(secrets)]
            (self.vault / path).rename(self.vault / f"Open/{marker}.md")
            self._public.add(marker)

    def start_folder(self, pick: int) -> None:
        """A new folder that has only boilerplate in common with the denied one."""
        folder, number = f"Project {next(self._numbers)}", pick % len(_BOILERPLATE)
        save(self.vault, {f"{folder}/{number}.md": _BOILERPLATE[number], f"{folder}/index.md": "kite string"})

    def guess(self, pick: int) -> None:
        """An agent writes the very text of a denied note."""
        if secrets := list(self._secrets()):
            path, text = f"Guess {next(self._numbers)}/it.md", (self.vault / secrets[pick % len(secrets)]).read_text()
            self._call("write_note", path=path, content=text)
            self._guesses.add(path)

    def blink(self, pick: int) -> None:
        """The rules file goes missing, is evicted, ends up behind a dead link, or comes back."""
        folder = self.vault / ".brain"
        folder.unlink() if folder.is_symlink() else shutil.rmtree(folder, ignore_errors=True)
        if pick % 4 == 1:
            folder.symlink_to("../nowhere")
        elif pick % 4:
            save(folder, {".folder-meta.json.icloud": ""} if pick % 4 == 2 else {"folder-meta.json": _RULES})

    def stop(self, pick: int = 1) -> None:
        """The engine stays off until the next look, and may lose its index meanwhile."""
        if self._engine:
            self._engine.close()
        self._engine = None
        if not pick % 4:
            shutil.rmtree(self._places.index, ignore_errors=True)

    def move_vault(self, pick: int) -> None:
        self.finish()
        self.stop()
        self.vault = self.vault.rename(self.vault.with_name(f"vault {next(self._numbers)}"))

    STEPS = (rename, move_by_files, copy, go_on, write_secret, publish, start_folder, guess, blink, stop, move_vault)

    def _look(self) -> Engine:
        if self._engine:
            self._engine.index.sync()
        self._engine = self._engine or self._start()
        return self._engine

    def _call(self, tool: str, **arguments: object) -> Json:
        self._engine = self._engine or self._start()
        reply = self._engine.call(tool, arguments, Grant(Mode.WRITE))
        expect(reply["ok"], f"{tool} failed: {reply.get('error')}")
        return dict(reply["data"])

    def check(self) -> None:
        """No marker shows unless its note was published, and every other note can be read."""
        secrets = {path: marker for path, marker in self._secrets().items() if marker not in self._public}
        # A note that is asked for by its path is indexed at once, before all that changed along with it.
        for path in [path for path in secrets if self._engine][-2:]:
            assert self._engine
            expect(not self._engine.call("read_note", {"path": path})["ok"], f"{path} can be read by its path.")
        engine, on_disk = self._look(), files(self.vault).keys()
        listed = {note["path"] for note in self._call("list_notes", limit=200)["notes"]}
        hits = {hit["path"] for hit in self._call("search_notes", query="secret", limit=50)["results"]}
        expect(not (shown := (listed | hits) & secrets.keys()), f"These are shown: {sorted(shown)}")
        readable = {path for path in on_disk if not any(is_within(path, home) for home in self._homes)}
        expect(readable <= listed, f"These are hidden for no reason: {sorted(readable - listed)}")
        indexed = {note["path"] for note in engine.call("list_notes", {"limit": 200}, OWNER)["data"]["notes"]}
        expect(indexed == on_disk, f"The index and the disk differ in {sorted(indexed ^ on_disk)}.")

"""The console's view of folder permissions, with all else that decides what an agent gets in a folder."""

from __future__ import annotations

from starlette.requests import Request
from starlette.routing import Route

from brain.access.folders import FLAGS, Flag, Rule, change_rule, change_rules, read_rules, rule_key
from brain.access.grants import Allowance, read_access
from brain.base.errors import BrainError, Code, Json
from brain.base.replies import calls
from brain.client.session import Session
from brain.web.replies import Body, route
from indexer.notes.names import lineage


class _RuleChange(Body):
    folder: str
    flag: Flag
    value: bool | None


class _Settlement(Body):
    """What to do with a rule whose folder is gone: move it `to` another, or with None remove it."""

    rule: str
    to: str | None


class Permissions:
    """The handlers of the routes for folder permissions."""

    def __init__(self, served: Session) -> None:
        self._session = served
        self._places = served.places
        self._vault = served.vault

    def routes(self) -> list[Route]:
        return [
            route("/api/folders", self.folders),
            route("/api/folders", self.set_rule, "PATCH", _RuleChange),
            route("/api/folders/settle", self.settle, "POST", _Settlement),
            route("/api/folders/rewrite", self.rewrite, "POST"),
        ]

    def folders(self, request: Request) -> Json:
        listing = self._session.ask(calls.FOLDERS)
        rules = read_rules(self._vault, self._places)
        access = read_access(self._places)
        entry = access.entry(self._vault)
        rows: list[Json] = []
        for row in listing["folders"]:
            own = rules.rules.get(rule_key(row["path"]), Rule(""))
            is_outside = not (entry or Allowance()).reaches(row["path"])
            rows.append({**row, "own": {flag: getattr(own, flag) for flag in FLAGS}, "outside": is_outside})
        known = {rule_key(row["path"]): row["path"] for row in listing["folders"]}
        heirs = {rule_key(old): row["path"] for row in listing["folders"] for old in row["origins"].values() if old}
        strays = [
            {**rule._asdict(), "heir": _heir(key, heirs, known)}
            for key, rule in rules.rules.items()
            # A folder that .brainignore hides has no row, but is still there.
            if key not in known and not (self._vault / rule.folder.strip("/")).exists()
        ]
        return {
            **listing,
            "folders": rows,
            "strays": strays,
            "absence": rules.absence,
            "enabled": access.is_on(self._vault),
            "mode": entry.mode if entry else None,
        }

    def set_rule(self, given: _RuleChange) -> Json:
        change_rule(self._places, self._vault, given.folder, {given.flag: given.value})
        return {"ok": True}

    def settle(self, given: _Settlement) -> Json:
        rule = read_rules(self._vault, self._places).rules.get(rule_key(given.rule))
        if not rule:
            raise BrainError(Code.NOT_FOUND, "That rule is no longer there.")
        changes: dict[str, dict[Flag, bool | None]] = {rule.folder: dict.fromkeys(FLAGS)}
        if given.to is not None:
            known = {rule_key(row["path"]): row["path"] for row in self._session.ask(calls.FOLDERS)["folders"]}
            if rule_key(given.to) not in known.keys() - {"", rule_key(rule.folder)}:
                raise BrainError(Code.NOT_FOUND, "The vault has no such folder. Choose one from the list.")
            moved = {flag: getattr(rule, flag) for flag in FLAGS if getattr(rule, flag) is not None}
            changes[known[rule_key(given.to)]] = moved
        change_rules(self._places, self._vault, changes)
        return {"ok": True}

    def rewrite(self, request: Request) -> Json:
        """Put the rules that are in force back into their file."""
        change_rule(self._places, self._vault, "", {})
        return {"ok": True}


def _heir(gone: str, heirs: dict[str, str], known: dict[str, str]) -> str | None:
    """Return the present path of a folder that is gone, if it or one above it is known to have been renamed.

    `heirs` has the new path for each old one, and `known` has every folder. Both go by `rule_key`, as `gone` does.
    """
    for above in lineage(gone):
        if above in heirs:
            return known.get(rule_key(heirs[above]) + gone.removeprefix(above))
    return None

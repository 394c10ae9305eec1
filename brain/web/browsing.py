"""The console's way through the notes: the agents' own tools, called as the owner or under the agents' rules."""

from __future__ import annotations

import re
from contextlib import suppress

from starlette.requests import Request
from starlette.routing import Route

from brain.access.grants import OWNER, Grant
from brain.base.envelope import unwrap
from brain.base.errors import BrainError, Code, Json
from brain.client.session import Session
from brain.web.render import render, summary
from brain.web.replies import route
from indexer.notes.names import is_note, name_of
from indexer.text.tokens import highlights

_HITS, _RECENT = 20, 30
_LEAD_IN = 50
_PAGES_AT_ONCE = 12
"""Of a long note. A tool's page holds 32 KB."""
_HALF_TYPED = re.compile(r"(?<!\S)[^\W\d_]{2,30}\Z")


class Browsing:
    def __init__(self, served: Session) -> None:
        self._owner = Session(served.vault, OWNER, places=served.places)
        self._as_agent = Session(served.vault, Grant(named=served.grant.named), places=served.places, audited=False)

    def routes(self) -> list[Route]:
        handlers = (self.search, self.notes, self.note, self.neighbours, self.picture)
        return [route(f"/api/{handler.__name__}", handler) for handler in handlers]

    def search(self, request: Request) -> Json:
        typed, mode = request.query_params.get("q", ""), request.query_params.get("mode", "hybrid")
        query = typed if mode == "semantic" else self._finished(request, typed)
        envelope = self._call(request, "search_notes", query=query, mode=mode, limit=_HITS)
        data = unwrap(envelope)
        corrected = list(data.get("corrected", {}).values())
        searched = " ".join([query, *corrected])
        hits = []
        for hit in data["results"]:
            snippet = _from_match(summary(hit["snippet"]), searched)
            text = f"{hit['title']}\n{snippet}"
            words = {text[start:end] for start, end in highlights(searched, text)}
            hits.append(hit | {"snippet": snippet, "words": sorted(words)})
        finished = query.split()[-1:] if query != typed else []
        return {"hits": hits, "assumed": [*finished, *corrected]} | _state(envelope)

    def notes(self, request: Request) -> Json:
        envelope = self._call(request, "list_notes", sort="modified", limit=_RECENT)
        data = unwrap(envelope)
        return {"hits": data["notes"], "total": data["total"]} | _state(envelope)

    def note(self, request: Request) -> Json:
        path = request.query_params.get("path", "")
        if not is_note(path):
            return self._attachment(request, path)
        pages, cursor = self._pages(request, path)
        note = pages[0]
        return {
            **{key: note[key] for key in ("path", "title", "mtime", "properties")},
            "tree": render("".join(page["content"] for page in pages), note["line_start"]),
            "links": self._ask(request, "link_targets", path=note["path"])["links"],
            "cursor": cursor,
        }

    def neighbours(self, request: Request) -> Json:
        """`related` is null while it cannot be had, as without a model."""
        path, related = request.query_params.get("path", ""), None
        links = unwrap(self._call(request, "get_backlinks", path=path))
        backlinks = [link | {"context": summary(link["context"])} for link in links["backlinks"]]
        with suppress(BrainError):
            related = unwrap(self._call(request, "find_related", path=path))["results"]
        return {"backlinks": backlinks, "total": links["total_backlinks"], "related": related}

    def picture(self, request: Request) -> Json:
        """Scaled down and encoded anew by the engine, so the browser never opens a file from the vault."""
        arguments = {key: value for key, value in request.query_params.items() if key in ("path", "page")}
        envelope, images = self._session(request).call_with_images("preview_file", arguments)
        unwrap(envelope)
        if not images:
            raise BrainError(Code.NOT_FOUND, "There is no picture of that file. Open it in its own program.")
        return {"src": f"data:{images[0]['mimeType']};base64,{images[0]['data']}"}

    def _attachment(self, request: Request, path: str) -> Json:
        file = unwrap(self._call(request, "preview_file", path=path, page=request.query_params.get("page", 1)))
        path = file["path"]
        shown = [["img", {"target": path, "page": file.get("page")}, name_of(path)]] if "image" in file else []
        tree = [*shown, *([["pre", {"class": "html"}, file["text"]]] if file["text"] else [])]
        properties = {key: file[key] for key in ("kind", "origin") if key in file}
        about = {"path": path, "title": name_of(path), "mtime": file.get("mtime"), "properties": properties}
        return about | {"tree": tree, "links": {path: path}, "page": file.get("page"), "pages": file.get("pages")}

    def _finished(self, request: Request, query: str) -> str:
        """The query, with its last word finished if that is only the start of one."""
        if not (last := _HALF_TYPED.search(query[-40:])):
            return query
        word = self._ask(request, "finish_word", prefix=last[0])["word"]
        return query[: -len(last[0])] + word if word else query

    def _session(self, request: Request) -> Session:
        return self._as_agent if request.query_params.get("view") == "agent" else self._owner

    def _call(self, request: Request, tool: str, **arguments: object) -> Json:
        cursor = request.query_params.get("cursor")
        return self._session(request).call(tool, arguments | ({"cursor": cursor} if cursor else {}))

    def _ask(self, request: Request, name: str, **arguments: object) -> Json:
        return self._owner.ask(name, as_agent=self._session(request) is self._as_agent, **arguments)

    def _pages(self, request: Request, path: str) -> tuple[list[Json], str | None]:
        pages, cursor = list[Json](), request.query_params.get("cursor")
        while not pages or (cursor and len(pages) < _PAGES_AT_ONCE):
            envelope = self._session(request).call("read_note", {"path": path} | ({"cursor": cursor} if cursor else {}))
            pages.append(unwrap(envelope))
            cursor = _state(envelope)["cursor"]
        return pages, cursor


def _from_match(snippet: str, query: str) -> str:
    """The list shows a few lines of each passage, and those should hold a word that matched."""
    first = min((start for start, _ in highlights(query, snippet)), default=0)
    if first < _LEAD_IN * 2:
        return snippet
    cut = first - _LEAD_IN
    return "…" + snippet[max(snippet.find(" ", cut, first) + 1, cut) :]


def _state(envelope: Json) -> Json:
    cursor, behind = envelope.get("page", {}).get("next_cursor"), envelope.get("coverage", {}).get("reason")
    return {"cursor": cursor, "behind": behind, "warnings": envelope.get("warnings", [])}

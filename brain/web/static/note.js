// One note, with its properties, its backlinks and related notes.

import { get, newestOnly } from "./api.js";
import { busyButton, count, empty, fill, h, icon, noteName, notice, reconcile, sentence, when } from "./dom.js";
import { passage, placeKeeper } from "./place.js";
import { build, drawTree, refreshEmbeds } from "./prose.js";

const REMEMBER_MS = 150;

/** `address(changes)` spells a link within the search page. `moved(path)` hears that the open note has a new path. */
export function notePane(signal, address, moved) {
  const [head, body, tail, around] = [h("header"), h("div.prose", { dir: "auto" }), h("div.rest"), h("footer")];
  const back = h("a.back", null, icon("back"), "Results");
  const sheet = h("div.sheet", null, back, head, body, tail, around);
  const element = h("article.note", { tabindex: -1, "aria-label": "Note" }, sheet);
  const [next, place] = [newestOnly(signal), placeKeeper(element, sheet)];
  let drawn, timer;

  // Each entry of the browser's history keeps the place at which it was left.
  const remember = () =>
    drawn?.entry === location.hash && history.replaceState({ ...history.state, place: place.now() }, "");
  element.addEventListener("scroll", () => (clearTimeout(timer), (timer = setTimeout(remember, REMEMBER_MS))));
  for (const event of ["click", "input", "pagehide"]) addEventListener(event, remember, { signal, capture: true });

  /** The note that is already open is brought up to date and stays where it is, unless `afresh`. */
  async function show(hit, state, { afresh, through } = {}) {
    const own = next();
    const { view, heading, line, source } = state;
    const page = state.page ?? hit?.page;
    const [file, spot] = [JSON.stringify([view, source, page]), JSON.stringify([heading, line, state.q, state.mode])];
    const sameFile = drawn && drawn.path === hit?.path && drawn.file === file;
    const stays = sameFile && drawn.spot === spot && !afresh;
    const left = afresh ? null : history.state?.place;
    back.href = address({ note: "" });
    if (stays) drawn.entry = location.hash;
    if (!hit) return clear(empty("note", "No note is open", "Pick one from the list."), state.q);
    through = Math.max(
      through ?? 1,
      sameFile ? drawn.through : 1,
      left?.line ?? 1,
      Number(line) || 1,
      hit.line_end ?? 1,
    );
    let note;
    try {
      const revision = sameFile ? drawn.revision : null;
      note = await get(
        "note",
        { path: hit.path, view, page, heading, source, through, revision, q: hit.searched },
        own,
      );
    } catch (error) {
      // While the server is away, what has been read stays.
      if (own.aborted || (stays && !error.code)) return;
      // A file may be gone for a moment while it is saved or renamed, so its revision and the place in it are kept.
      const kept = sameFile ? { away: place.now(), ...drawn } : undefined;
      clear(failure(error, hit, state));
      drawn = kept;
      return;
    }
    const [before, focused] = [stays ? (drawn.away ?? place.now()) : left, element.contains(document.activeElement)];
    if (!sameFile) for (const part of [head, body, around]) fill(part);
    // A shorter list of related notes must not pull the page down under a reader who is at its end.
    around.style.minHeight = stays ? `${around.offsetHeight}px` : "";
    drawn = { path: note.path, revision: note.revision, file, spot, through, entry: location.hash };
    const words = [...new Set([...(hit.marks?.words ?? []), ...(note.words ?? [])])].sort();
    const marks = words.length ? { ...hit.marks, words } : undefined;
    const context = { address, view, marks, scroller: element, path: note.path, trail: [`${note.path}#`] };
    const refreshed = refreshEmbeds(body);
    draw(note, state, context);
    fill(tail, note.rest && busyButton("Show more of this note", () => show(hit, state, { through: note.rest })));

    const lines = heading
      ? note.part
      : line
        ? [Number(line), Number(line)]
        : hit.line_start && [hit.line_start, hit.line_end];
    const blocks = lines ? passage(body, lines[0], heading && !heading.startsWith("^") ? lines[0] : lines[1]) : [];
    for (const block of body.querySelectorAll(".passage")) block.classList.remove("passage");
    for (const block of blocks) block.classList.add("passage");
    if (before) place.restore(before);
    else place.reveal(blocks[0]);
    if (focused && !element.contains(document.activeElement)) element.focus({ preventScroll: true });
    if (note.path !== hit.path) moved(note.path);
    await Promise.all([refreshed, showNeighbours(note.path, view, own)]);
  }

  function failure({ code, message }, hit, state) {
    if (state.view && ["permission_denied", "not_found"].includes(code))
      return empty("lock", "Hidden from agents", sentence(message));
    if (code === "not_found") return empty("note", "No such note", `${hit.path} has been moved or deleted.`);
    return [notice(message), busyButton("Try again", () => show(hit, state))];
  }

  function clear(message, title) {
    drawn = undefined;
    for (const part of [head, body, around]) fill(part);
    fill(tail, message);
    document.title = `${title || "Search"} · brain`;
  }

  function draw(note, { heading, source }, context) {
    document.title = `${note.title} · brain`;
    const property = ([name, nodes]) =>
      h(
        "div",
        null,
        h("dt", null, name),
        h(
          "dd",
          null,
          nodes.map((node) => build(node, context)),
        ),
      );
    const other =
      note.revision &&
      h("a", { href: address({ note: note.path, source: source ? "" : 1 }) }, source ? "Reading view" : "Source");
    const { tree, rest, words, ...about } = note;
    reconcile(
      head,
      [about],
      (each) => JSON.stringify([each, context.marks, address({})]),
      () =>
        h(
          "div",
          null,
          h("p.place", null, h("span", null, note.path), other, when(note.mtime)),
          h("h2", { dir: "auto" }, note.title),
          note.properties?.length > 0 && h("dl.properties", null, note.properties.map(property)),
          note.problem && notice(note.problem),
          heading &&
            note.revision &&
            !note.part &&
            notice(`This note has no heading or block “${heading.replaceAll("`", "")}”.`),
          note.pages > 1 && pager(note),
        ),
    );
    // A note that opens with its own title would show it twice.
    const repeats = tree[0]?.[0] === "h1" && tree[0].length === 3 && tree[0][2] === note.title;
    drawTree(body, tree.slice(repeats ? 1 : 0), context);
  }

  function pager({ path, page, pages }) {
    const to = (number, label) =>
      number >= 1 && number <= pages ? h("a", { href: address({ note: path, page: number }) }, label) : h("span");
    return h(
      "p.pager",
      null,
      to(page - 1, "Previous"),
      h("span", null, `Page ${page} of ${pages}`),
      to(page + 1, "Next"),
    );
  }

  async function showNeighbours(path, view, own) {
    try {
      const found = await get("neighbours", { path, view }, own);
      reconcile(around, [found], (each) => JSON.stringify([each, address({})]), neighbours);
    } catch (error) {
      if (!own.aborted) fill(around, h("p", null, "Its links cannot be shown. ", sentence(error.message)));
    }
  }

  function neighbours({ backlinks, total, related }) {
    const link = (path, line, title, about) =>
      h("li", null, h("a", { href: address({ note: path, line }) }, h("strong", null, title), h("span", null, about)));
    const section = (title, rows, none) =>
      h(
        "section",
        { "aria-label": title },
        h("h3", null, title),
        rows.length ? h("ul", null, rows) : h("p", null, none),
      );
    const part = ({ heading, line_start: first, line_end: last }) =>
      `like ${first === last ? `line ${first}` : `lines ${first}–${last}`} here${heading ? `, under ${heading}` : ""}`;
    const why = ({ similarity, like, linked, shared_tags: tags }) =>
      [
        similarity > 0 && `${Math.round(similarity * 100)}% similar`,
        like && part(like),
        linked && "linked",
        tags?.length && count(tags.length, "shared tag"),
      ]
        .filter(Boolean)
        .join(" · ");
    return h(
      "div",
      null,
      section(
        total > backlinks.length ? `Backlinks, ${backlinks.length} of ${total.toLocaleString("en")}` : "Backlinks",
        backlinks.map((from) => link(from.path, from.line, noteName(from.path), from.context)),
        "No note links here.",
      ),
      related &&
        section(
          "Related",
          related.map((hit) => link(hit.path, "", hit.title, why(hit))),
          "No note is close to this one.",
        ),
    );
  }

  return { element, show };
}

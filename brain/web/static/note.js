// The pane with the open note. It keeps the reader's place and the marked passage while the note changes.

import { newestOnly } from "./api.js";
import { busyButton, empty, fill, h, icon, redraw, sentence } from "./dom.js";
import { load, refreshEmbeds } from "./loading.js";
import { neighbours, noteHeader, whyNotShown } from "./note-parts.js";
import { anchorOf, blocksAt, markPassage, placeKeeper, shiftOf } from "./place.js";
import { drawTree } from "./prose.js";

const REMEMBER_MS = 150;
/** These parts of the address decide where a note opens. */
const SPOT = ["heading", "line", "to", "top", "q", "mode"];

/**
 * What to show. The address may name a place in it, which goes before the hit's.
 * @typedef {object} Opened
 * @property {string} path
 * @property {string} [view] It is "agent" under the agents' rules.
 * @property {{q?: string, mode?: string, case?: string}} [search] Its matches are marked.
 * @property {{line?: number, to?: number, page?: number, preview?: string}} [hit] Where the search found the note.
 */

/**
 * What the pane shows.
 * @typedef {object} Drawn
 * @property {string} path
 * @property {string} revision
 * @property {string} form Under whose rules it was read, whether as source, and which page.
 * @property {string} spot What the address asked for in it.
 * @property {string} entry The address at which it is shown.
 * @property {number} through It has been shown at least up to this line.
 * @property {import("./place.js").Anchor} [marked] The first block of the marked passage.
 * @property {import("./place.js").Place} [away] The reader's place, while the file is gone.
 */

/**
 * @param {AbortSignal} signal
 * @param {import("./address.js").Address} address
 * @param {{backLabel: string, hint: string, moved: (path: string) => void}} page `moved` hears of the note's new path.
 */
export function notePane(signal, address, page) {
  const head = h("header");
  const body = h("div.prose", { dir: "auto" });
  const tail = h("div.rest");
  const foot = h("footer");
  const back = h("a.back", null, icon("back"), page.backLabel);
  const sheet = h("div.sheet", null, head, body, tail, foot);
  const element = h("article.note", { tabindex: -1, "aria-label": "Note" }, back, sheet);
  const next = newestOnly(signal);
  const place = placeKeeper(element, sheet);
  /** @type {Drawn | undefined} */
  let drawn;
  const memory = historyMemory(signal, element, place, () => drawn?.entry === location.hash);

  const spotOf = (state) => JSON.stringify(SPOT.map((name) => state[name]));

  /** A plain link opens a note at its start, even one that is a hit. */
  function linkTo(target) {
    return address.link({ ...target, top: address.state.q && !target.heading && !target.line && 1 });
  }

  /**
   * Show a note. The one that is open already is brought up to date and stays where it is, unless `afresh`.
   * @param {Opened} opened
   * @param {{afresh?: boolean, through?: number}} [options]
   */
  async function show(opened, { afresh = false, through = 1 } = {}) {
    const own = next();
    const asked = placeAskedFor(opened, address.state);
    const form = JSON.stringify([opened.view, asked.source, asked.page]);
    const same = drawn?.path === opened.path && drawn.form === form ? drawn : undefined;
    const staying = !afresh && same?.spot === spotOf(address.state) ? same : undefined;
    const left = afresh ? undefined : history.state?.place;
    back.href = address.link({ note: "" });
    if (staying) staying.entry = location.hash;
    const reach = Math.max(through, same?.through ?? 1, left?.line ?? 1);
    const query = { path: opened.path, view: opened.view, ...opened.search, ...asked };
    const note = await load("note", { ...query, through: reach, revision: same?.revision }, own).catch(
      (error) => error,
    );
    if (own.aborted) return;
    if (note instanceof Error) return showFailure(note, opened, same, Boolean(staying));

    const before = staying ? (staying.away ?? place.now()) : left;
    const hadFocus = element.contains(document.activeElement);
    if (!same) {
      for (const part of [head, body, foot]) fill(part);
      memory.recall();
    }
    // A shorter list of related notes must not pull the page down under a reader who is at its end.
    foot.style.minHeight = staying ? `${foot.offsetHeight}px` : "";
    const refreshed = refreshEmbeds(body);
    draw(note, opened);
    const lines = staying?.marked && address.state.line ? followPassage(staying.marked) : note.passage;
    const blocks = lines ? blocksAt(body, lines) : [];
    markPassage(body, blocks, note.sentence);
    const marked = blocks.length ? anchorOf(blocks[0]) : staying?.marked;
    const spot = spotOf(address.state);
    drawn = { path: note.path, revision: note.revision, form, spot, entry: location.hash, through: reach, marked };
    if (before) place.restore(before);
    else place.reveal(blocks[0] ?? (asked.line && blocksAt(body, [asked.line, asked.to ?? asked.line])[0]));
    if (hadFocus && !element.contains(document.activeElement)) element.focus({ preventScroll: true });
    if (note.path !== opened.path) page.moved(note.path);
    await Promise.all([refreshed, showNeighbours(note.path, opened.view, own)]);
  }

  /** Return the lines to which the marked text has moved, and put those in the address. There are none if it is gone. */
  function followPassage(marked) {
    const shift = shiftOf(body, marked);
    if (shift === null) return null;
    const { line, to } = address.state;
    const lines = [Number(line) + shift, Number(to ?? line) + shift];
    if (shift) address.rewrite({ line: lines[0], to: to && lines[1] });
    return lines;
  }

  function draw(note, opened) {
    const { path, tree, marks } = note;
    const context = { path, trail: [`${path}#`], linkTo, view: opened.view, marks, scroller: element, memory };
    document.title = `${note.title} · brain`;
    redraw(head, noteHeader(note, address, context));
    // A note that opens with its own title would show it twice.
    const repeatsTitle = tree[0]?.[0] === "h1" && tree[0].length === 3 && tree[0][2] === note.title;
    drawTree(body, repeatsTitle ? tree.slice(1) : tree, context);
    redraw(tail, note.rest && busyButton("Show more of this note", () => show(opened, { through: note.rest })));
  }

  function showFailure(error, opened, same, stays) {
    // While the server is away, what has been read stays.
    if (stays && !error.code) return;
    // A file may be gone for a moment while it is saved or renamed, so its revision and the place in it are kept.
    const kept = same && { away: place.now(), ...same };
    clear(whyNotShown(error, opened.path, opened.view, () => show(opened)));
    drawn = kept;
  }

  function clear(message) {
    drawn = undefined;
    for (const part of [head, body, foot]) fill(part);
    redraw(tail, message);
    document.title = `${address.state.q || page.backLabel} · brain`;
  }

  async function showNeighbours(path, view, own) {
    const found = await load("neighbours", { path, view }, own).catch((error) => error);
    if (own.aborted) return;
    if (found instanceof Error) redraw(foot, h("p", null, "Its links cannot be shown. ", sentence(found.message)));
    else redraw(foot, neighbours(found, linkTo));
  }

  function close() {
    next();
    clear(empty("note", "No note is open", page.hint));
  }

  return { element, show, close };
}

/**
 * Return the place in a note to ask the server for: the one that the address names, or else the hit's.
 * @param {Opened} opened
 * @param {import("./address.js").State} state
 * @returns {Record<string, any>}
 */
function placeAskedFor({ hit }, { heading, line, to, page, source, top }) {
  if (heading || line || page || top || !hit) return { heading, line, to, page, source };
  return { ...hit, hit: 1, source };
}

/** Each entry of the browser's history keeps the place at which it was left, and what was unfolded or chosen there. */
function historyMemory(signal, scroller, place, isShown) {
  let choices = {};
  let timer;
  function remember() {
    if (isShown()) history.replaceState({ ...history.state, place: place.now(), choices }, "");
  }
  scroller.addEventListener("scroll", () => {
    clearTimeout(timer);
    timer = setTimeout(remember, REMEMBER_MS);
  });
  for (const type of ["click", "input", "pagehide"]) addEventListener(type, remember, { signal, capture: true });
  return {
    /** Take over the choices of the present entry, for a note that is drawn anew. */
    recall() {
      choices = history.state?.choices ?? {};
    },
    get: (key) => choices[key],
    set(key, value) {
      choices[key] = value;
      remember();
    },
  };
}

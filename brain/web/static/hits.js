// The list of hits or notes that the address asks for.

import { newestOnly } from "./api.js";
import { count, h, noteName, redraw, when } from "./dom.js";
import { load } from "./loading.js";
import { marked, markedParts } from "./marks.js";
import { isSearching } from "./search-controls.js";
import { day, listFailure, nothingFound, summaryOf } from "./summary.js";

const WHY = { words: "Words", meaning: "Meaning", both: "Words and meaning", name: "Name" };
/** These parts of the address say which list it is, and those after them how much of it is shown. */
const QUESTION = ["q", "mode", "case", "view", "folder", "tags", "since", "until", "sort"];
const EXTENT = ["shown", "unfolded"];
const MORE_HITS = 40;

const pick = (state, names) => Object.fromEntries(names.map((name) => [name, state[name]]));

/**
 * @param {AbortSignal} signal
 * @param {import("./address.js").Address} address
 * @param {(isNewList: boolean) => Promise<void>} onlisted It hears of each answer, and calls `draw`.
 */
export function hitList(signal, address, onlisted) {
  const summary = h("div.summary", { role: "status" });
  const rows = h("ol.hits");
  const below = h("div.more");
  const element = h("div.results", null, rows, below);
  const next = newestOnly(signal);
  const query = () => pick(address.state, [...QUESTION, ...EXTENT]);
  const question = () => JSON.stringify(pick(address.state, QUESTION));
  const isCurrent = () => answered === question();
  /** @type {any} */
  let found = { hits: [] };
  let asked = "";
  let answered = "";

  async function reload() {
    const own = next();
    const isNewList = !isCurrent();
    asked = JSON.stringify(query());
    if (isNewList) element.ariaBusy = "true";
    const answer = await load(isSearching(address.state) ? "search" : "notes", query(), own).catch((error) => error);
    if (own.aborted) return;
    if (!(answer instanceof Error)) show(answer);
    // While the server is away, a list that has been shown stays.
    else if (isNewList || "code" in answer) showFailure(answer);
    element.ariaBusy = null;
    if (isNewList) element.scrollTop = 0;
    answered = question();
    await onlisted(isNewList);
  }

  function show(answer) {
    found = answer;
    redraw(summary, summaryOf(found, address));
    const onclick = () => address.amend({ shown: found.hits.length + MORE_HITS });
    if (found.hits.length) redraw(below, found.more && h("button", { onclick }, "Show more"));
    else redraw(below, nothingFound(address.state));
  }

  function showFailure(error) {
    found = { hits: [] };
    redraw(summary);
    redraw(below, listFailure(error, reload));
  }

  const paths = () => found.hits.map((hit) => hit.path);
  const currentLink = () => rows.querySelector("[aria-current]");

  return {
    summary,
    element,
    reload,
    paths,
    currentLink,
    /** Whether the hits are those of the address's question. */
    isCurrent,
    isBehind: () => Boolean(found.behind),
    /** Return the note to open unasked. A note on another subject is none. */
    first: () => (found.weak ? undefined : paths()[0]),
    /** @returns {HTMLElement} */
    linkTo: (path) => /** @type {HTMLElement} */ (rows.children[paths().indexOf(path)].firstChild),
    pathAt: (node) => node.closest("li")?.dataset.key,
    /** Load the list if the address asks for another or a longer one, and return whether it does. */
    follow() {
      const differs = asked !== JSON.stringify(query());
      if (differs) reload();
      return differs;
    },
    /** Draw the rows, with that of the open note as the current one. */
    draw(openPath) {
      const was = currentLink();
      redraw(
        rows,
        found.hits.map((hit) => hitRow(hit, hit.path === openPath, address)),
      );
      if (currentLink() !== was) currentLink()?.scrollIntoView({ block: "nearest" });
    },
    /** Return what the note's pane needs to mark a note's matches, and to open it at its hit. */
    foundIn(path) {
      const hit = found.hits.find((each) => each.path === path);
      if (!hit || !found.searched) return {};
      const search = { q: found.searched, ...pick(address.state, ["mode", "case"]) };
      const [first] = hit.lines ?? [];
      if (first) return { search, hit: { line: first.line, page: first.page } };
      return { search, hit: { line: hit.line_start, to: hit.line_end, page: hit.page, preview: hit.snippet } };
    },
  };
}

function hitRow(hit, isOpen, address) {
  const date = hit.date ? h("time", { datetime: hit.date }, day(hit.date)) : hit.mtime && when(hit.mtime);
  const link = h(
    "a.hit",
    { href: address.link({ note: hit.path }), "aria-current": isOpen && "true" },
    h("div.head", null, h("strong", { dir: "auto" }, marked(hit.title, hit)), date),
    placeOf(hit),
    hit.snippet && h("p.snippet", { dir: "auto" }, marked(hit.snippet, hit)),
    whyFound(hit),
  );
  return h("li", { "data-key": hit.path }, link, hit.lines && matchingLines(hit, address));
}

function placeOf({ path, title, heading, page, place }) {
  const steps = [...path.split("/").slice(0, -1), heading !== title && heading, page && `page ${page}`, place];
  const text = steps.filter(Boolean).join(" › ");
  return text && h("p.place", null, text);
}

function whyFound({ matched, similarity, via }) {
  const reasons = [
    matched !== "words" && similarity > 0 && `${Math.round(similarity * 100)}% similar`,
    via && `linked from ${noteName(via)}`,
  ];
  const chip = h("span.chip", { class: matched }, WHY[matched]);
  return matched && h("p.why", null, chip, reasons.filter(Boolean).join(" · "));
}

/** Return a link to each matching line that the server has sent, and one that shows the others. */
function matchingLines({ path, lines, lines_total: total }, address) {
  function lineLink({ line, page, parts }) {
    const href = address.link(page ? { note: path, page } : { note: path, line });
    const number = h("small", null, page ? `p. ${page}` : line);
    const { state } = address;
    const isOpen = state.note === path && (page ? state.page === `${page}` : state.line === `${line}`);
    return h("a.line", { href, class: isOpen && "open", dir: "auto" }, number, h("span", null, markedParts(parts)));
  }
  const unfolded = address.state.unfolded?.split("\n") ?? [];
  const others = count(total - lines.length, "more line");
  const unfold = () => address.amend({ unfolded: [...unfolded, path].join("\n") });
  const fold = () => address.amend({ unfolded: unfolded.filter((other) => other !== path).join("\n") });
  const isUnfolded = unfolded.includes(path);
  return [
    lines.map(lineLink),
    isUnfolded && total > lines.length && h("p.why", null, `The note has ${others}.`),
    isUnfolded && h("button.unfold", { onclick: fold }, "Show fewer lines"),
    !isUnfolded && total > lines.length && h("button.unfold", { onclick: unfold }, `Show ${others}`),
  ];
}

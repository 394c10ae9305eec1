// A row of the list, and what is said above the list.

import { count, empty, h, icon, noteName, sentence, when } from "./dom.js";
import { marked } from "./prose.js";

const WHY = { words: "Words", meaning: "Meaning", both: "Words and meaning" };
const ORDERS = { newest: "Newest first", oldest: "Oldest first", name: "By name" };
const MOST_FILES = 10;
const day = (iso) => new Date(`${iso}T12:00`).toLocaleDateString("en", { dateStyle: "medium" });

export function hitRow(hit) {
  const place = [
    ...hit.path.split("/").slice(0, -1),
    hit.heading !== hit.title && hit.heading,
    hit.page && `page ${hit.page}`,
    hit.place,
  ]
    .filter(Boolean)
    .join(" › ");
  const close = hit.matched !== "words" && hit.similarity > 0 && `${Math.round(hit.similarity * 100)}% similar`;
  const reasons = [close, hit.via && `linked from ${noteName(hit.via)}`].filter(Boolean).join(" · ");
  const why =
    !hit.lines &&
    WHY[hit.matched] &&
    h("p.why", null, h("span.chip", { class: hit.matched }, WHY[hit.matched]), reasons);
  const date = hit.date ? h("time", { datetime: hit.date }, day(hit.date)) : hit.mtime && when(hit.mtime);
  const head = h("div.head", null, h("strong", { dir: "auto" }, marked(hit.title, hit.marks)), date);
  const line = ({ line: number, text }) =>
    h("p.line", { dir: "auto" }, h("small", null, number), h("span", null, marked(text, hit.marks)));
  const snippet = hit.lines
    ? [hit.lines.map(line), hit.other_lines > 0 && h("p.why", null, `and ${count(hit.other_lines, "more line")}`)]
    : hit.snippet && h("p.snippet", { dir: "auto" }, marked(hit.snippet, hit.marks));
  return h("li", null, h("a", null, head, place && h("p.place", null, place), snippet, why));
}

export function summaryOf(found, state, address) {
  const { hits, total, bases, more, assumed, instead, absent, attachments } = found;
  const searching = Boolean(state.q?.trim());
  let heading = `${ORDERS[state.sort] ?? "Recently changed"}, of ${count(total - bases, "note")}${bases ? ` and ${count(bases, "base")}` : ""}`;
  if (searching)
    heading =
      total == null
        ? `${more ? (state.sort ? "The first " : "The best ") : ""}${count(hits.length, "note")}`
        : count(total, "note");
  const other = instead && [
    ". Search for ",
    h("a", { href: address({ q: instead, note: "" }) }, instead.trim().split(/\s+/).pop()),
    " instead",
  ];
  const file = (path, at) => [at > 0 && ", ", h("a", { href: address({ note: path }) }, noteName(path))];
  return [
    h("p", null, heading, assumed?.length > 0 && [", searching for ", h("strong", null, assumed.join(", "))], other),
    state.view && h("p.seen", null, icon("eye"), "Only what agents may read"),
    found.understood && h("p.understood", null, "Understood: ", h("strong", null, understood(found.understood))),
    absent?.length > 0 && h("p.understood", null, "In no note: ", h("strong", null, absent.join(", "))),
    attachments &&
      h(
        "p.understood",
        null,
        `Also in ${count(found.attachments_total ?? attachments.length, "attachment")}: `,
        attachments.slice(0, MOST_FILES).map(file),
        attachments.length > MOST_FILES && ", …",
      ),
    [found.behind, ...(found.warnings ?? [])].map((text) => text && h("p.behind", null, sentence(text))),
  ];
}

function understood({ since, until, or, prefer, ...filters }) {
  const span = (from, to) => (from === to ? day(from) : `${day(from)} to ${day(to)}`);
  const time = since && `notes of ${span(since, until)}${or ? ` or ${span(or.since, or.until)}` : ""} rank higher`;
  const others = Object.entries(filters).map(([name, value]) => `${name} ${[value].flat().join(", ")}`);
  return [time, prefer && `the ${prefer} rank higher`, ...others].filter(Boolean).join("; ");
}

export function nothing({ q, view, folder, tags, since, until }) {
  if (folder || tags || since || until) return empty("search", "Nothing matches", "Try without one of the filters.");
  if (q?.trim())
    return empty(
      "search",
      "Nothing matches",
      view ? "Agents would find nothing for this." : "Try other words, or fewer.",
    );
  return empty("note", "No notes", view ? "Agents may read no note." : "Markdown files in the vault show up here.");
}

// What is said above a list or a piece of evidence, and in its place when there is none.

import { busyButton, count, empty, h, icon, notice, sentence } from "./dom.js";
import { isSearching } from "./search-controls.js";

const ORDERS = { newest: "Newest first", oldest: "Oldest first", name: "By name" };

export const day = (iso) => new Date(`${iso}T12:00`).toLocaleDateString("en", { dateStyle: "medium" });

/** @param {import("./address.js").Address} address */
export function summaryOf(found, address) {
  const { assumed, instead, unread } = found;
  const otherWord = instead && h("a", { href: address.link({ q: instead, note: "" }) }, lastWord(instead));
  return [
    h(
      "p",
      null,
      headline(found, address.state),
      assumed?.length > 0 && [", searching for ", h("strong", null, assumed.join(", "))],
      otherWord && [". Search for ", otherWord, " instead"],
    ),
    address.state.view && agentsOnly(),
    unread > 0 && h("p.understood", null, `Not searched: ${count(unread, "file")} such as pictures and bases`),
    remarksOn(found),
  ];
}

const lastWord = (text) => text.trim().split(/\s+/).pop();

export const agentsOnly = () => h("p.seen", null, icon("eye"), "Only what agents may read");

function headline({ hits, total, notes = total, more, weak, by_meaning_alone: byMeaningAlone }, state) {
  if (!isSearching(state)) return `${ORDERS[state.sort] ?? "Recently changed"}, of ${files(notes, total)}`;
  if (total != null) return files(notes, total);
  if (hits.length && weak) return "Nothing fits well. These are the nearest in meaning";
  const shown = files(hits.filter((hit) => !hit.format && hit.matched !== "name").length, hits.length);
  if (hits.length && byMeaningAlone) return `${shown}, by meaning alone`;
  if (!more) return shown;
  return `The ${state.sort ? "first" : "best"} ${shown}`;
}

function files(notes, total) {
  if (total === notes) return count(notes, "note");
  return notes ? `${count(notes, "note")} and ${count(total - notes, "other file")}` : count(total, "file");
}

/** Say what was read out of the query, which of its words no note holds, and why the answer may be partial. */
export function remarksOn({ understood, absent, behind, warnings = [] }) {
  return [
    understood && h("p.understood", null, "Understood: ", h("strong", null, inWords(understood))),
    absent?.length > 0 && h("p.understood", null, "In no note: ", h("strong", null, absent.join(", "))),
    [behind, ...warnings].map((text) => text && h("p.behind", null, sentence(text))),
  ];
}

function inWords({ since, until, or, prefer, ...filters }) {
  const span = (from, to) => (from === to ? day(from) : `${day(from)} to ${day(to)}`);
  const time = since && `notes of ${span(since, until)}${or ? ` or ${span(or.since, or.until)}` : ""} rank higher`;
  const others = Object.entries(filters).map(([name, value]) => `${name} ${[value].flat().join(", ")}`);
  return [time, prefer && `the ${prefer} rank higher`, ...others].filter(Boolean).join("; ");
}

export function nothingFound(state) {
  const { view, folder, tags, since, until } = state;
  if (folder || tags || since || until) return empty("search", "Nothing matches", "Try without one of the filters.");
  if (isSearching(state)) {
    return empty(
      "search",
      "Nothing matches",
      view ? "Agents would find nothing for this." : "Try other words, or fewer.",
    );
  }
  return empty("note", "No notes", view ? "Agents may read no note." : "Markdown files in the vault show up here.");
}

export function listFailure({ code, message }, tryAgain) {
  if (code === "permission_denied") return empty("lock", "Agents see nothing", sentence(message));
  // The same question would get the same refusal.
  return [notice(message), code !== "invalid_request" && busyButton("Try again", tryAgain)];
}

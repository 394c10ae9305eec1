// What stands around a note's text: its header, its backlinks and related notes, and why it cannot be shown.

import { busyButton, count, empty, h, noteName, notice, sentence, when } from "./dom.js";
import { build } from "./prose.js";

/**
 * @param {any} note
 * @param {import("./address.js").Address} address
 * @param {import("./prose.js").Context} context
 */
export function noteHeader(note, address, context) {
  const { state } = address;
  const otherView = address.link({ ...state, note: note.path, source: state.source ? "" : 1 });
  const switchView = note.has_source && h("a", { href: otherView }, state.source ? "Reading view" : "Source");
  const property = ([name, nodes]) => {
    const value = nodes.map((node) => build(node, context));
    return h("div", { "data-key": name }, h("dt", null, name), h("dd", null, value));
  };
  const earlier = context.linkTo({ note: note.path, line: note.first_line - 1 });
  // A match in a property is marked there.
  const properties = h("dl.properties", null, note.properties?.map(property));
  const matchIsHidden = note.match_is_in_source && !properties.querySelector("mark");
  return [
    h("p.place", null, h("span", null, note.path), switchView, when(note.mtime)),
    h("h2", { dir: "auto" }, note.title),
    properties.hasChildNodes() && properties,
    note.is_converted && h("p.about", null, "The file's text, without its layout and pictures."),
    [note.problem, ...(note.warnings ?? [])].map((text) => text && notice(text)),
    note.lacks_heading && notice(`This note has no heading or block “${state.heading.replaceAll("`", "")}”.`),
    matchIsHidden &&
      h("p.hint", null, "The match is in markup. ", h("a", { href: otherView }, "Show it in the source")),
    note.first_line > 1 && h("p.hint", null, h("a", { href: earlier }, "Show earlier lines")),
    note.pages > 1 && pager(note, context.linkTo),
  ];
}

function pager({ path, page, pages }, linkTo) {
  const to = (number, label) =>
    number >= 1 && number <= pages
      ? h("a", { href: linkTo({ note: path, page: number }), "data-key": label }, label)
      : h("i");
  return h(
    "p.pager",
    null,
    to(page - 1, "Previous"),
    h("span", null, `Page ${page} of ${pages}`),
    to(page + 1, "Next"),
  );
}

export function neighbours({ backlinks, total, related }, linkTo) {
  function row(path, line, title, about) {
    const link = h("a", { href: linkTo({ note: path, line }) }, h("strong", null, title), h("span", null, about));
    return h("li", { "data-key": path }, link);
  }
  const linking = backlinks.map((link) => row(link.path, link.line, noteName(link.path), link.context));
  const near = related?.map((hit) => row(hit.path, "", hit.title, whyRelated(hit)));
  const part = total > backlinks.length ? `, ${backlinks.length} of ${total.toLocaleString("en")}` : "";
  return h(
    "div",
    null,
    section(`Backlinks${part}`, linking, "No note links here."),
    near && section("Related", near, "No note is close to this one."),
  );
}

function section(title, rows, none) {
  const content = rows.length ? h("ul", null, rows) : h("p", null, none);
  return h("section", { "aria-label": title }, h("h3", null, title), content);
}

function whyRelated({ similarity, like, linked, shared_tags: tags }) {
  const reasons = [
    similarity > 0 && `${Math.round(similarity * 100)}% similar`,
    like && likeness(like),
    linked && "linked",
    tags?.length && count(tags.length, "shared tag"),
  ];
  return reasons.filter(Boolean).join(" · ");
}

function likeness({ heading, line_start: first, line_end: last }) {
  const lines = first === last ? `line ${first}` : `lines ${first}–${last}`;
  return `like ${lines} here${heading ? `, under ${heading}` : ""}`;
}

export function whyNotShown({ code, message }, path, view, tryAgain) {
  if (view && code === "permission_denied") return empty("lock", "Hidden from agents", sentence(message));
  if (code === "not_found")
    return empty("note", "No such note", `${path} is not in the vault. It may have been moved or deleted.`);
  return [notice(message), busyButton("Try again", tryAgain)];
}

// One file's part of a change, as a unified diff in which the words that differ stand out.

import { h } from "./dom.js";

const LINE_KINDS = { "+": "added", "-": "removed", "@": "range" };

/** @param {{path: string, from: string | null, action: string, diff: string}} file */
export function diff(file) {
  const text = file.diff.replace(/^--- .*\n\+\+\+ .*\n?/, "").replace(/\n$/, "");
  const lines = text.split("\n");
  const partners = pairs(lines);
  const shown = (line, at) => (line.startsWith("@@") ? place(line) : pointedOut(line, partners.get(at)));
  const body = lines.map((line, at) => h("span", { class: LINE_KINDS[line[0]] }, shown(line, at), "\n"));
  const caption = h("figcaption", null, captionOf(file, Boolean(text)));
  return h("figure.diff", null, caption, text && h("pre", { tabindex: 0 }, body));
}

/** Turn a range such as "@@ -5,7 +5,8 @@" into words. A deleted file's new range starts at 0. */
const place = (range) => `Line ${Math.max(Number(/\+(\d+)/.exec(range)?.[1]), 1)}`;

function captionOf({ path, from, action }, hasText) {
  if (action === "create") return `${path}, new`;
  if (action === "delete") return `${path}, deleted`;
  if (action === "move") return `${from} → ${path}${hasText ? "" : ", with its text as it was"}`;
  return path;
}

/**
 * Where some lines replace as many others, give each line's counterpart, by the line's index.
 * @param {string[]} lines
 * @returns {Map<number, string>}
 */
function pairs(lines) {
  const partners = new Map();
  const signs = lines.map((line) => line[0] ?? " ").join("");
  for (const { 1: removed, 2: added, index } of signs.matchAll(/(-+)(\+*)/g)) {
    if (removed.length !== added.length) continue;
    for (let at = index; at < index + added.length; at++) {
      partners.set(at, lines[at + added.length]);
      partners.set(at + added.length, lines[at]);
    }
  }
  return partners;
}

/** A paragraph is often one long line, so the words that differ from its counterpart stand out. */
function pointedOut(line, partner) {
  if (!partner) return line;
  const [own, other] = [line, partner].map((text) => text.slice(1).split(/(\s+)/));
  const most = Math.min(own.length, other.length);
  let head = 0;
  let tail = 0;
  while (head < most && own[head] === other[head]) head++;
  while (head + tail < most && own.at(-1 - tail) === other.at(-1 - tail)) tail++;
  if (!head && !tail) return line;
  const end = own.length - tail;
  const marked = h("mark", null, own.slice(head, end).join(""));
  return [line[0], own.slice(0, head).join(""), marked, own.slice(end).join("")];
}

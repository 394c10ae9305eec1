// Elements from the tree that the server sends: text, maths, pictures, embedded notes and bases.

import { baseTable } from "./bases.js";
import { h, reconcile } from "./dom.js";
import { keepDrawn, load, whenNear } from "./loading.js";
import { marked } from "./marks.js";
import { formula } from "./maths.js";

const TAGS = new Set([
  ..."p blockquote summary pre div br hr h1 h2 h3 h4 h5 h6 ul ol li table caption thead tbody tr th td".split(" "),
  ..."code kbd em strong small del ins u span sub sup".split(" "),
]);
const DEEPEST_EMBED = 4;
const FOLD_KEY_CHARS = 200;

/**
 * What a tree is drawn for.
 * @typedef {object} Context
 * @property {string} path The file that the tree is of.
 * @property {string[]} trail The open note, and then each embed on the way to this tree.
 * @property {(place: object) => string} linkTo It spells the address of a note, or of a place in one.
 * @property {string} [view] It is "agent" under the agents' rules.
 * @property {import("./marks.js").Marks | null} marks
 * @property {HTMLElement} scroller
 * @property {{get: (key: string) => any, set: (key: string, value: unknown) => void}} memory
 *   What the reader has unfolded or chosen in the note.
 */

/**
 * Draw a tree into `parent`. Blocks that have not changed stay as they are, with their pictures.
 * @param {HTMLElement} parent
 * @param {any[]} tree
 * @param {Context} context
 */
export function drawTree(parent, tree, context) {
  const shared = JSON.stringify([context.linkTo({ note: context.path }), context.marks]);
  const key = (node) => shared + JSON.stringify(node, (name, value) => (name === "lines" ? 0 : value));
  reconcile(parent, tree, key, (node) => h("div", null, build(node, context)).firstChild ?? h("span"));
  // A block that has only moved is kept, so lines are given out afterwards.
  if (context.trail.length === 1) {
    const lines = tree.flatMap(linesIn);
    for (const [at, block] of [...parent.querySelectorAll("[data-lines]")].entries()) {
      block.setAttribute("data-lines", lines[at].join(" "));
    }
  }
}

function linesIn(node) {
  if (typeof node === "string") return [];
  const inner = node.slice(2).flatMap(linesIn);
  return node[1].lines ? [node[1].lines, ...inner] : inner;
}

const textOf = (node) => (typeof node === "string" ? node : node.slice(2).map(textOf).join(""));

/**
 * Make what a node shows. A node is a string, or `[tag, attributes, ...children]`.
 * @param {any} node
 * @param {Context} context
 */
export function build(node, context) {
  if (typeof node === "string") return marked(node, context.marks);
  const [tag, attributes, ...nodes] = node;
  const placed = { "data-lines": Boolean(attributes.lines) && context.trail.length === 1 };
  if (tag === "math") return formula(textOf(node), attributes.display);
  if (tag === "img") return picture(attributes, textOf(node), context);
  if (tag === "time") return time(attributes.datetime);
  if (tag === "base") return h("div", placed, table(attributes.name, context));
  const children = nodes.map((child) => build(child, context));
  if (tag === "embed" && attributes.path) return embed(attributes, children, context);
  if (tag === "a" || tag === "embed") return link(attributes, children, context);
  const { start, title, colspan, rowspan, kind, status } = attributes;
  const shown = { class: attributes.class, start, title, colspan, rowspan, "data-kind": kind, "data-status": status };
  if (tag === "details") return h("details", { ...shown, ...folding(node, context) }, children);
  return h(TAGS.has(tag) ? tag : "span", { ...shown, ...placed }, children);
}

function link({ href, tag, path, heading, line, title, class: kind }, children, context) {
  if (href) {
    const outside = { href, class: kind, title: href, target: "_blank", rel: "noopener noreferrer" };
    return h("a.outside", outside, children.length ? children : href);
  }
  if (tag) return h("a.tag", { href: `#/search?${new URLSearchParams({ tags: tag })}` }, children);
  if (path) return h("a", { href: context.linkTo({ note: path, heading, line }), title: title ?? path }, children);
  return h("span.unlinked", { title: context.view ? "No such note, or hidden from agents" : "No such note" }, children);
}

/** Return the attributes of a fold, which is as the reader left it. It is known by its text. */
function folding(node, { memory, trail }) {
  const key = `fold ${trail} ${textOf(node).slice(0, FOLD_KEY_CHARS)}`;
  const isOpen = () => memory.get(key) ?? Boolean(node[1].open);
  return { open: isOpen(), ontoggle: ({ target }) => target.open === isOpen() || memory.set(key, target.open) };
}

function time(datetime) {
  return h("time", { datetime }, new Date(datetime).toLocaleString("en", { dateStyle: "medium", timeStyle: "short" }));
}

function picture({ path, target, page, width }, description, context) {
  const alt = description || target || path;
  const holder = h("span.unlinked", { title: path || "No such file" }, alt);
  function show() {
    load("picture", { path, page, view: context.view }).then(
      ({ src }) => holder.replaceWith(h("img", { src, alt, width })),
      (error) => holder.setAttribute("title", error.message),
    );
  }
  if (path) whenNear(holder, context.scroller, show);
  return holder;
}

function embed({ path, heading }, label, context) {
  const page = /^page=(\d+)/.exec(heading)?.[1];
  const href = context.linkTo({ note: path, heading: page ? "" : heading, page });
  const source = h("a", { href, title: path }, label.length ? label : path);
  const step = `${path}#${heading}`;
  if (context.trail.includes(step) || context.trail.length > DEEPEST_EMBED) return source;
  // An embedded base is about the note that holds it.
  if (/\.base$/i.test(path)) return table([path.split("/").pop(), heading].filter(Boolean).join("#"), context, source);
  const body = h("div.body");
  const inner = { ...context, path, trail: [...context.trail, step] };
  const ask = () => load("note", { path, heading, page, only: 1, view: context.view });
  keepDrawn(body, context.scroller, ask, ({ tree, rest }) => {
    drawTree(body, rest ? [...tree, ["a", { path, line: rest }, "Read on in that note"]] : tree, inner);
  });
  return h("div.embed", null, h("div.source-of", null, source), body);
}

function table(name, context, source) {
  return baseTable(name, context, (nodes) => nodes.map((node) => build(node, context)), source);
}

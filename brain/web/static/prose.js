// Elements from the tree that the server sends: text, maths, pictures, embedded notes and bases.

import { get } from "./api.js";
import { busyButton, count, fill, h, noteName, reconcile, sentence } from "./dom.js";

const TAGS = new Set(
  "p blockquote details summary pre code kbd ul ol li table caption thead tbody tr th td em strong small del ins u span div sub sup br hr h1 h2 h3 h4 h5 h6".split(
    " ",
  ),
);
const UNSPACED = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Hangul}\p{sc=Thai}]/u;
const DEEPEST_EMBED = 4;
const ROWS = 50;

/** The text, with each of the `words` in a `mark`. With `inWords`, they also count as a part of a longer word. */
export function marked(text, { words, inWords, matchCase } = {}) {
  if (!words?.length) return text;
  const pattern = (word) => {
    const literal = word.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&");
    return inWords || UNSPACED.test(word) ? literal : `(?<![\\p{L}\\p{N}])${literal}(?![\\p{L}\\p{N}])`;
  };
  const any = new RegExp(
    `(${words
      .toSorted((a, b) => b.length - a.length)
      .map(pattern)
      .join("|")})`,
    matchCase ? "u" : "iu",
  );
  return text.split(any).map((part, at) => (at % 2 ? h("mark", null, part) : part));
}

/**
 * Draw a tree into `parent`. Blocks that have not changed stay as they are, with their pictures and folds.
 * `context` has the `address` function, the `view`, the `marks`, the `scroller`, the note's `path`, and the `trail` of embeds.
 */
export function drawTree(parent, tree, context) {
  const shared = JSON.stringify([context.address({ note: context.path }), context.marks]);
  const key = (node) => shared + JSON.stringify(node, (name, value) => (name === "lines" ? 0 : value));
  reconcile(parent, tree, key, (node) => h("div", null, build(node, context)).firstChild ?? h("span"));
  if (context.trail.length === 1) {
    const lines = tree.flatMap(linesIn);
    parent.querySelectorAll("[data-lines]").forEach((block, at) => (block.dataset.lines = lines[at].join(" ")));
  }
}

/** Have what is embedded in `parent` catch up with the vault. */
export const refreshEmbeds = (parent) =>
  Promise.all([...parent.querySelectorAll(".embed")].map((embed) => embed.refresh?.()));

const linesIn = (node) =>
  typeof node === "string" ? [] : [...(node[1].lines ? [node[1].lines] : []), ...node.slice(2).flatMap(linesIn)];

export function build(node, context) {
  if (typeof node === "string") return marked(node, context.marks);
  const [tag, attributes, ...nodes] = node;
  const { lines, start, href, path, heading, line, title, open, colspan, rowspan, kind, status } = attributes;
  const placed = { "data-lines": lines && context.trail.length === 1 && "" };
  if (tag === "math") return mathml(["math", { display: attributes.display }, ...nodes]);
  if (tag === "img") return picture(attributes, nodes.join(""), context);
  if (tag === "base") return h("div", placed, table(attributes.name, context));
  const children = nodes.map((child) => build(child, context));
  if (tag === "embed" && path) return embed(attributes, children, context);
  if (tag === "a" && href)
    return h(
      "a.outside",
      { href, class: attributes.class, title: href, target: "_blank", rel: "noopener noreferrer" },
      nodes.length ? children : href,
    );
  if (tag === "a" && attributes.tag)
    return h("a.tag", { href: context.address({ q: "", note: "", folder: "", tags: attributes.tag }) }, children);
  if (tag === "a" && path)
    return h("a", { href: context.address({ note: path, heading, line }), title: title ?? path }, children);
  if (tag === "a" || tag === "embed")
    return h(
      "span.unlinked",
      { title: context.view ? "No such note, or hidden from agents" : "No such note" },
      children,
    );
  return h(
    TAGS.has(tag) ? tag : "span",
    {
      class: attributes.class,
      start,
      title,
      open,
      colspan,
      rowspan,
      "data-kind": kind,
      "data-status": status,
      ...placed,
    },
    children,
  );
}

function mathml(node) {
  if (typeof node === "string") return node;
  const [tag, { style, ...attributes }, ...children] = node;
  const element = document.createElementNS("http://www.w3.org/1998/Math/MathML", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  // The content security policy forbids the attribute.
  if (style) element.style.cssText = style;
  return fill(element, children.map(mathml));
}

/** A note may hold any number of pictures and embeds, so each is fetched when the reader comes near it. */
function whenNear(element, { scroller }, load) {
  const observer = new IntersectionObserver(
    (seen) => seen.some((each) => each.isIntersecting) && (observer.disconnect(), load()),
    { root: scroller, rootMargin: "1500px" },
  );
  observer.observe(element);
  return element;
}

function picture({ path, target, page, width }, description, context) {
  const alt = description || target || path;
  const holder = h("span.unlinked", { title: path || "No such file" }, alt);
  const load = () =>
    get("picture", { path, page, view: context.view }).then(
      ({ src }) => holder.replaceWith(h("img", { src, alt, width })),
      (error) => (holder.title = error.message),
    );
  return path ? whenNear(holder, context, load) : holder;
}

/** An element that `draw` fills from `load`, and again when the vault has changed. */
function live(element, context, load, draw) {
  let drawn,
    asked = 0;
  async function refresh() {
    const turn = ++asked;
    const [found, error] = await load().then(
      (content) => [content],
      (failure) => [null, failure],
    );
    const state = error?.message ?? JSON.stringify(found);
    if (turn !== asked || state === drawn) return;
    drawn = state;
    if (error) fill(element.lastChild, h("p.about", null, sentence(error.message)));
    else draw(found);
  }
  return whenNear(element, context, () => (element.refresh = refresh)());
}

function embed({ path, heading }, label, context) {
  const page = /^page=(\d+)/.exec(heading)?.[1];
  const link = h(
    "a",
    { href: context.address({ note: path, heading: page ? "" : heading, page }), title: path },
    label.length ? label : path,
  );
  const step = `${path}#${heading}`;
  if (context.trail.includes(step) || context.trail.length > DEEPEST_EMBED) return link;
  // An embedded base is about the note that holds it.
  if (/\.base$/i.test(path)) return table([path.split("/").pop(), heading].filter(Boolean).join("#"), context, link);
  const body = h("div.body");
  const inner = { ...context, path, trail: [...context.trail, step] };
  const load = () => get("note", { path, heading, page, only: 1, view: context.view });
  return live(h("div.embed", null, h("div.source-of", null, link), body), context, load, ({ tree, rest }) => {
    drawTree(body, rest ? [...tree, ["a", { path, line: rest }, "Read on in that note"]] : tree, inner);
  });
}

function table(name, context, link) {
  const [body, tabs] = [h("div.body"), h("div.source-of", null, link)];
  let shown = ROWS;
  const cell = (nodes) => nodes.map((node) => build(node, context));
  const load = () => get("base", { path: context.path, name, shown, view: context.view });
  const element = live(
    h("div.embed.base", null, tabs, body),
    context,
    load,
    ({ view, views, total, labels, summaries, rows, more, warnings }) => {
      const holder = view.slice(0, view.indexOf("#") + 1);
      const options = views
        .filter((each) => each.startsWith(holder))
        .map((each) => h("option", { value: each, selected: each === view }, each.slice(holder.length)));
      const onchange = ({ target }) => ((name = target.value), (shown = ROWS), element.refresh());
      fill(
        tabs,
        link,
        h("select", { "aria-label": "View of the base", onchange }, options),
        h("span", null, count(total, "result")),
      );
      const columns = Object.keys(rows[0]?.cells ?? {});
      const linked = columns.some((column) => /^file\.(name|basename|path)$/.test(column));
      const row = ({ path, cells, group }, at) => [
        group &&
          JSON.stringify(group) !== JSON.stringify(rows[at - 1]?.group) &&
          h("tr.group", null, h("th", { colspan: columns.length + !linked }, cell(group))),
        h(
          "tr",
          null,
          !linked && h("td", null, h("a", { href: context.address({ note: path }) }, noteName(path))),
          columns.map((column) => h("td", null, cell(cells[column] ?? []))),
        ),
      ];
      const title = (column) =>
        labels?.[column] ?? (column === "file.name" ? "Name" : column.replace(/^(note|formula)\./, ""));
      const head = h(
        "tr",
        null,
        !linked && h("th", null, "Note"),
        columns.map((column) => h("th", null, title(column))),
      );
      fill(
        body,
        rows.length > 0 && h("table", null, head, rows.map(row)),
        Object.entries(summaries ?? {}).map(([column, value]) =>
          h(
            "p.about",
            null,
            `${title(column)}: ${
              typeof value === "object"
                ? Object.entries(value ?? {})
                    .flat()
                    .join(" ")
                : value
            }`,
          ),
        ),
        warnings.map((warning) => h("p.about", null, sentence(warning))),
        more && busyButton("Show more rows", () => ((shown += 4 * ROWS), element.refresh())),
      );
    },
  );
  return element;
}

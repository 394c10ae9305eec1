// One view of a base, as a table with a choice of the other views.

import { busyButton, count, h, redraw, sentence } from "./dom.js";
import { keepDrawn, load } from "./loading.js";

const FIRST_ROWS = 50;
const MORE_ROWS = 200;

/**
 * @param {string} name The view to show first, as the note that holds the base names it.
 * @param {import("./prose.js").Context} context
 * @param {(nodes: any[]) => any} build It makes the elements of a value.
 * @param {HTMLElement} [link] It leads to the base's own file.
 */
export function baseTable(name, context, build, link) {
  const memoryKey = `base ${context.trail} ${name}`;
  let choice = context.memory.get(memoryKey) ?? { name, shown: FIRST_ROWS };
  const views = h("select", {
    "aria-label": "View of the base",
    hidden: true,
    onchange: () => choose({ name: views.value, shown: FIRST_ROWS }),
  });
  const total = h("span");
  const body = h("div.body");
  const ask = () => load("base", { path: context.path, view: context.view, ...choice });
  const refresh = keepDrawn(body, context.scroller, ask, draw);

  function choose(changes) {
    choice = { ...choice, ...changes };
    context.memory.set(memoryKey, choice);
    return refresh();
  }

  function draw(base) {
    const holder = base.view.slice(0, base.view.indexOf("#") + 1);
    const own = base.views.filter((view) => view.startsWith(holder));
    redraw(
      views,
      own.map((view) => h("option", { value: view }, view.slice(holder.length))),
    );
    views.value = base.view;
    views.hidden = false;
    redraw(total, count(base.total, "result"));
    redraw(
      body,
      base.rows.length > 0 && table(base, build),
      base.summaries.map(({ label, value }) => h("p.about", null, `${label}: `, value.length ? build(value) : "none")),
      base.warnings.map((warning) => h("p.about", null, sentence(warning))),
      base.failures.map(failure),
      base.more && busyButton("Show more rows", () => choose({ shown: choice.shown + MORE_ROWS })),
    );
  }

  return h("div.embed.base", null, h("div.source-of", null, link, views, total), body);
}

function table({ titles, rows }, build) {
  function row({ path, cells, group }, at) {
    const opensGroup = group && JSON.stringify(group) !== JSON.stringify(rows[at - 1]?.group);
    const values = cells.map((cell) => h("td", null, build(cell)));
    return [
      opensGroup && h("tr.group", { "data-key": path }, h("th", { colspan: titles.length }, build(group))),
      h("tr", { "data-key": path }, values),
    ];
  }
  const headers = titles.map((title) => h("th", null, title));
  return h("table", null, h("tr", null, headers), rows.map(row));
}

const failure = ({ expression, reason, files }) =>
  h("p.about", null, h("code", null, expression), ` in ${count(files, "file")}: ${reason}`);

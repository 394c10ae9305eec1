// Narrowing the list: the folder tree, the tags and the dates, and a chip for each filter that is on.

import { get, newestOnly } from "./api.js";
import { fill, h, icon, parentOf, redraw, sentence } from "./dom.js";

const MOST_SIBLINGS = 100;
const tagsOf = (state) => state.tags?.split(",").filter(Boolean) ?? [];
const without = (state, tag) =>
  tagsOf(state)
    .filter((other) => other !== tag)
    .join(",");

export function filterPanel(signal, address) {
  const next = newestOnly(signal);
  let [state, outline] = [{}, { folders: [], tags: [] }];
  const narrowed = (changes) => address({ ...changes, note: "", shown: "" });

  // A year that is being typed passes through 0002, 0020 and 0202.
  const onchange = ({ target: { name, value } }) =>
    value.startsWith("0") || (location.hash = narrowed({ [name]: value }));
  const day = (name) => h("input", { type: "date", name, onchange });
  const [since, until] = [day("since"), day("until")];
  const find = h("input", {
    type: "text",
    placeholder: "Find a folder or tag",
    "aria-label": "Find a folder or tag",
    oninput: () => draw(),
  });
  const trees = {
    folders: tree(
      "Folders",
      (path) => state.folder === path,
      (path, on) => narrowed({ folder: on ? "" : path }),
    ),
    tags: tree(
      "Tags",
      (tag) => tagsOf(state).includes(tag),
      (tag, on) => narrowed({ tags: on ? without(state, tag) : [...tagsOf(state), tag].join(",") }),
    ),
  };
  const dates = h(
    "section",
    { "aria-label": "Dates" },
    h("h2", null, "Dates"),
    h("label", null, "From", since),
    h("label", null, "To", until),
  );
  const problem = h("p.about");
  const element = h(
    "div.filters",
    { id: "filters" },
    dates,
    h("div.box", null, find),
    problem,
    trees.folders.element,
    trees.tags.element,
  );
  const chips = h("div.chips");

  function draw() {
    for (const [name, each] of Object.entries(trees)) each.draw(outline[name], find.value.trim().toLowerCase());
  }

  function follow(now) {
    state = now;
    for (const input of [since, until]) if (input !== document.activeElement) input.value = state[input.name] ?? "";
    const chip = (label, changes) =>
      h("a.chip.both", { href: narrowed(changes), "aria-label": `Remove the filter ${label}` }, label, " ×");
    fill(
      chips,
      state.folder && chip(`${state.folder}/`, { folder: "" }),
      tagsOf(state).map((tag) => chip(`#${tag}`, { tags: without(state, tag) })),
      state.since && chip(`from ${state.since}`, { since: "" }),
      state.until && chip(`to ${state.until}`, { until: "" }),
    );
    draw();
  }

  async function load() {
    const own = next();
    try {
      outline = await get("outline", { view: state.view }, own);
      fill(problem);
    } catch (error) {
      if (own.aborted) return;
      outline = { folders: [], tags: [] };
      fill(problem, sentence(error.message));
    }
    draw();
  }

  return { element, chips, follow, load };
}

/** Names that nest at their slashes, each a link. */
function tree(title, isOn, link) {
  const element = h("section", { "aria-label": title });
  const toggled = new Map();
  let drawn;

  function draw(names, wanted) {
    const children = Map.groupBy(names, ([name]) => parentOf(name));
    const chosen = names.map(([name]) => name).filter(isOn);
    const isOpen = (name) => toggled.get(name) ?? chosen.some((each) => `${each}/`.startsWith(`${name}/`));
    function item([name, notes]) {
      const onclick = () => (toggled.set(name, !isOpen(name)), draw(names, wanted));
      const twist = {
        "aria-expanded": String(isOpen(name)),
        "aria-label": `Within ${name}`,
        "data-key": `open:${name}`,
        onclick,
      };
      const branches = !wanted && children.has(name);
      const label = h("span", null, wanted ? name : name.split("/").pop());
      const own = h(
        "a",
        { href: link(name, isOn(name)), "aria-current": isOn(name) && "true", "data-key": name, title: name },
        label,
        h("small", null, notes.toLocaleString("en")),
      );
      return h(
        "li",
        null,
        h("div", null, branches ? h("button.twist", twist, icon("chevron")) : h("span.twist"), own),
        branches && isOpen(name) && list(children.get(name)),
      );
    }
    const list = (rows) =>
      h(
        "ul",
        null,
        rows.slice(0, MOST_SIBLINGS).map(item),
        rows.length > MOST_SIBLINGS &&
          h("li.about", null, `${(rows.length - MOST_SIBLINGS).toLocaleString("en")} more; find them by name`),
      );
    const top = wanted ? names.filter(([name]) => name.toLowerCase().includes(wanted)) : (children.get("") ?? []);
    // Drawing the same again would swallow a click that is under way.
    const state = JSON.stringify([names, wanted, [...toggled], link("", false), chosen]);
    if (state !== drawn) redraw(element, top.length > 0 && [h("h2", null, title), list(top)]);
    drawn = state;
  }

  return { element, draw };
}

// Narrowing the list: the folder tree, the tags and the dates, and a chip for each filter that is on.

import { newestOnly } from "./api.js";
import { h, icon, parentOf, redraw, sentence } from "./dom.js";
import { load } from "./loading.js";
import { NEW_LIST } from "./search-controls.js";

const MOST_SIBLINGS = 100;
const NO_OUTLINE = { folders: [], tags: [] };

/**
 * @param {AbortSignal} signal
 * @param {import("./address.js").Address} address
 */
export function filterPanel(signal, address) {
  const next = newestOnly(signal);
  const narrowed = (changes) => address.link({ ...NEW_LIST, ...changes });
  const chosenTags = () => address.state.tags?.split(",").filter(Boolean) ?? [];
  const isChosenFolder = (folder) => address.state.folder === folder;
  const isChosenTag = (tag) => chosenTags().includes(tag);
  const folders = tree("Folders", isChosenFolder, (folder) => narrowed({ folder: !isChosenFolder(folder) && folder }));
  const tags = tree("Tags", isChosenTag, togglingTag);
  const since = h("input", { type: "date", name: "since", onchange: chooseDay });
  const until = h("input", { type: "date", name: "until", onchange: chooseDay });
  const prompt = "Find a folder or tag";
  const find = h("input", { type: "text", placeholder: prompt, "aria-label": prompt, oninput: drawTrees });
  const days = [h("label", null, "From", since), h("label", null, "To", until)];
  const dates = h("section", { "aria-label": "Dates" }, h("h2", null, "Dates"), days);
  const problem = h("p.about");
  const parts = [dates, h("div.box", null, find), problem, folders.element, tags.element];
  const element = h("div.filters", { id: "filters" }, parts);
  const chips = h("div.chips");
  /** @type {typeof NO_OUTLINE | undefined} */
  let outline;

  function togglingTag(tag) {
    const others = chosenTags().filter((other) => other !== tag);
    return narrowed({ tags: (isChosenTag(tag) ? others : [...others, tag]).join(",") });
  }

  function chooseDay({ target }) {
    // A year that is being typed passes through 0002, 0020 and 0202.
    if (!target.value.startsWith("0")) address.go({ ...NEW_LIST, [target.name]: target.value });
  }

  function drawTrees() {
    const wanted = find.value.trim().toLowerCase();
    folders.draw(outline?.folders ?? [], wanted);
    tags.draw(outline?.tags ?? [], wanted);
  }

  /** Show the address's state. `before` is the one that was shown last. */
  function follow(before) {
    const { state } = address;
    for (const input of [since, until]) {
      // A field with half a date in it has no value, and setting one would wipe what has been typed.
      const value = state[input.name] ?? "";
      if (input.value !== value && state[input.name] !== before[input.name]) input.value = value;
    }
    redraw(
      chips,
      state.folder && chip(`${state.folder}/`, narrowed({ folder: "" })),
      chosenTags().map((tag) => chip(`#${tag}`, togglingTag(tag))),
      state.since && chip(`from ${state.since}`, narrowed({ since: "" })),
      state.until && chip(`to ${state.until}`, narrowed({ until: "" })),
    );
    drawTrees();
    if (!outline || state.view !== before.view) reload();
  }

  async function reload() {
    const own = next();
    const answer = await load("outline", { view: address.state.view }, own).catch((error) => error);
    if (own.aborted) return;
    outline = answer instanceof Error ? NO_OUTLINE : answer;
    redraw(problem, answer instanceof Error && sentence(answer.message));
    drawTrees();
  }

  return { element, chips, follow, reload };
}

function chip(label, href) {
  return h("a.chip.both", { href, "aria-label": `Remove the filter ${label}`, "data-key": label }, label, " ×");
}

/** Names that nest at their slashes, each a link that switches its filter. */
function tree(title, isOn, linkTo) {
  const element = h("section", { "aria-label": title });
  const toggled = new Map();

  /** Draw the names, each with its number of notes. With a `wanted` text, those that hold it stand in one list. */
  function draw(names, wanted) {
    const children = Map.groupBy(names, ([name]) => parentOf(name));
    const chosen = names.map(([name]) => name).filter(isOn);
    const isOpen = (name) => toggled.get(name) ?? chosen.some((each) => `${each}/`.startsWith(`${name}/`));

    function twist(name) {
      function onclick() {
        toggled.set(name, !isOpen(name));
        draw(names, wanted);
      }
      const attributes = { "aria-expanded": String(isOpen(name)), "aria-label": `Within ${name}`, onclick };
      return h("button.twist", attributes, icon("chevron"));
    }

    function item([name, notes]) {
      const branches = !wanted && children.has(name);
      const label = h("span", null, wanted ? name : name.split("/").pop());
      const attributes = { href: linkTo(name), "aria-current": isOn(name) && "true", title: name };
      const link = h("a", attributes, label, h("small", null, notes.toLocaleString("en")));
      const row = h("div", null, branches ? twist(name) : h("span.twist"), link);
      return h("li", { "data-key": name }, row, branches && isOpen(name) && list(children.get(name)));
    }

    function list(rows) {
      const others = rows.length - MOST_SIBLINGS;
      const hint = others > 0 && h("li.about", null, `${others.toLocaleString("en")} more; find them by name`);
      return h("ul", null, rows.slice(0, MOST_SIBLINGS).map(item), hint);
    }

    const top = wanted ? names.filter(([name]) => name.toLowerCase().includes(wanted)) : (children.get("") ?? []);
    redraw(element, top.length > 0 && [h("h2", null, title), list(top)]);
  }

  return { element, draw };
}

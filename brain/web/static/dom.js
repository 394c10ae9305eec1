// Everything on the page is built here, from elements and text nodes. No string is ever parsed as HTML.

const SVG = "http://www.w3.org/2000/svg";
const ICONS = {
  search: "M11 4a7 7 0 1 0 0 14 7 7 0 0 0 0-14zM20 20l-4-4",
  ask: "M4 5h16v11h-9l-5 4v-4H4zM8 9h8M8 12.5h5",
  agents: "M9 3v5M15 3v5M6 8h12v4a6 6 0 0 1-12 0zM12 18v3",
  folder: "M3 7a2 2 0 0 1 2-2h4l2 2.5h8a2 2 0 0 1 2 2V17a2 2 0 0 1-2 2H5a2 2 0 0 1-2-2z",
  activity: "M3 12h4l3-7 4 14 3-7h4",
  changes: "M4 12a8 8 0 1 0 2.5-5.8L4 8.5M4 4v4.5h4.5M12 8v4l3 2",
  settings: "M4 7h9M17 7h3M4 17h3M11 17h9M15 5a2 2 0 1 0 0 4 2 2 0 0 0 0-4zM9 15a2 2 0 1 0 0 4 2 2 0 0 0 0-4z",
  copy: "M9 9h11v11H9zM5 15H4V4h11v1",
  back: "M15 5l-7 7 7 7",
  chevron: "M9 6l6 6-6 6",
  lock: "M6 11h12v9H6zM8.5 11V8a3.5 3.5 0 0 1 7 0v3",
  eye: "M2.5 12S6 5.5 12 5.5 21.5 12 21.5 12 18 18.5 12 18.5 2.5 12 2.5 12zM12 9.5a2.5 2.5 0 1 0 0 5 2.5 2.5 0 0 0 0-5z",
  note: "M6 3h8l5 5v13H6zM14 3v5h5M9.5 13h6M9.5 17h6",
  warning: "M12 4l9.5 16h-19zM12 10v4.5M12 17.4v.1",
  check: "M5 12.5l4.5 4.5L19 7.5",
};

/**
 * What an element may hold. Lists nest, and false, null, undefined and "" are left out.
 * @typedef {Node | string | number | boolean | null | undefined | readonly unknown[]} Child
 */

/**
 * The type of element that a selector such as "input.wide" makes.
 * @template {string} Selector
 * @typedef {(Selector extends `${infer Tag}.${string}` ? Tag : Selector) extends infer Name
 *   ? Name extends keyof HTMLElementTagNameMap ? HTMLElementTagNameMap[Name] : HTMLElement
 *   : never} ElementOf
 */

/** @type {WeakMap<Node, {selector: string, listeners: [string, EventListener][]}>} */
const madeWith = new WeakMap();

/**
 * Make an element, as in `h("a.quiet", {href, onclick}, "Open")`. False and null attributes are left out.
 * @template {string} Selector
 * @param {Selector} selector
 * @param {Record<string, any> | null} [attributes]
 * @param {...Child} children
 * @returns {ElementOf<Selector>}
 */
export function h(selector, attributes, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  /** @type {[string, EventListener][]} */
  const listeners = [];
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (name.startsWith("on")) listeners.push([name.slice(2), value]);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  for (const [type, listener] of listeners) element.addEventListener(type, listener);
  if (classes.length) element.classList.add(...classes);
  madeWith.set(element, { selector, listeners });
  return /** @type {ElementOf<Selector>} */ (fill(element, children));
}

/**
 * Replace all that an element holds. What a poll draws goes through `redraw` or `reconcile` instead.
 * @template {Element} Parent
 * @param {Parent} element
 * @param {...Child} children
 */
export function fill(element, ...children) {
  element.replaceChildren();
  for (const child of nodesOf(children)) element.append(child);
  return element;
}

/**
 * @param {any[]} children
 * @returns {ChildNode[]}
 */
function nodesOf(children) {
  const present = children.flat(Infinity).filter((child) => child || child === 0);
  return present.map((child) => (child instanceof Node ? /** @type {ChildNode} */ (child) : new Text(child)));
}

/**
 * Make an element hold these children, by changing the ones that it has. So a click that is under way, the focus,
 * typed text and open `<details>` all outlast the call.
 *
 * A child is paired with an old one of the same selector and `data-key`, so each row of a list needs a key.
 * The old element stays and takes over the new one's listeners, which must therefore go by `event.currentTarget`.
 * @param {Element} element
 * @param {...Child} children
 */
export function redraw(element, ...children) {
  const old = Map.groupBy(element.childNodes, identityOf);
  const wanted = nodesOf(children).map((child) => {
    const counterpart = old.get(identityOf(child))?.shift();
    return counterpart ? update(counterpart, child) : child;
  });
  arrange(element, wanted);
}

/** @param {Node} node */
const dataKeyOf = (node) => (node instanceof HTMLElement ? node.dataset.key : undefined);

/** @param {Node} node */
const identityOf = (node) => `${madeWith.get(node)?.selector ?? node.nodeName} ${dataKeyOf(node) ?? ""}`;

// The user or `busy` sets these, so a redraw knows nothing of them.
const LIVE_ATTRIBUTES = new Set(["open", "aria-busy", "aria-disabled"]);

/**
 * Make a node like another of its kind, and return it.
 * @param {ChildNode} node
 * @param {ChildNode} model
 */
function update(node, model) {
  if (node === model) return node;
  if (!(node instanceof Element && model instanceof Element)) {
    if (node.nodeValue !== model.nodeValue) node.nodeValue = model.nodeValue;
    return node;
  }
  for (const name of new Set([...node.getAttributeNames(), ...model.getAttributeNames()])) {
    const value = model.getAttribute(name);
    if (LIVE_ATTRIBUTES.has(name) || value === node.getAttribute(name)) continue;
    if (value === null) node.removeAttribute(name);
    // The content security policy forbids setting a style as an attribute.
    else if (name === "style" && node instanceof HTMLElement) node.style.cssText = value;
    else node.setAttribute(name, value);
  }
  if (node instanceof HTMLInputElement && model instanceof HTMLInputElement) node.checked = model.checked;
  const made = madeWith.get(model);
  if (made) {
    for (const [type, listener] of madeWith.get(node)?.listeners ?? []) node.removeEventListener(type, listener);
    for (const [type, listener] of made.listeners) node.addEventListener(type, listener);
    madeWith.set(node, made);
  }
  redraw(node, [...model.childNodes]);
  return node;
}

/**
 * Give a parent exactly these children, without moving those that are in place.
 * @param {Element} parent
 * @param {ChildNode[]} children
 */
function arrange(parent, children) {
  const wanted = new Set(children);
  for (const child of [...parent.childNodes]) if (!wanted.has(child)) child.remove();
  let at = parent.firstChild;
  for (const child of children) {
    if (child === at) {
      at = child.nextSibling;
    } else if (at && child.contains(document.activeElement)) {
      // An element that is moved loses the focus, so those in front of it make way.
      while (at && at !== child) {
        const next = at.nextSibling;
        at.remove();
        at = next;
      }
      at = child.nextSibling;
    } else {
      parent.insertBefore(child, at);
    }
  }
}

/** @type {WeakMap<Node, unknown>} */
const itemKeys = new WeakMap();

/**
 * Give a parent one child for each item. An item whose key is as before is not drawn again, which suits long lists.
 * Any other is made anew, and updates the old child with the same `data-key`, if there is one, as `redraw` does.
 * @template Item
 * @param {Element} parent
 * @param {readonly Item[]} items
 * @param {(item: Item) => unknown} key
 * @param {(item: Item) => ChildNode} make
 */
export function reconcile(parent, items, key, make) {
  const old = Map.groupBy(parent.childNodes, (child) => itemKeys.get(child));
  const keys = items.map((item) => key(item));
  const unchanged = keys.map((each) => old.get(each)?.shift());
  const outdated = Map.groupBy([...old.values()].flat().filter(dataKeyOf), identityOf);

  function drawn(item) {
    const child = make(item);
    const counterpart = outdated.get(identityOf(child))?.shift();
    return counterpart ? update(counterpart, child) : child;
  }

  const children = items.map((item, at) => unchanged[at] ?? drawn(item));
  for (const [at, child] of children.entries()) itemKeys.set(child, keys[at]);
  arrange(parent, children);
}

export function icon(name) {
  const svg = document.createElementNS(SVG, "svg");
  const path = document.createElementNS(SVG, "path");
  svg.setAttribute("viewBox", "0 0 24 24");
  svg.setAttribute("aria-hidden", "true");
  svg.classList.add("icon");
  path.setAttribute("d", ICONS[name]);
  svg.append(path);
  return svg;
}

/** Return an element that the page's HTML has. */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

let toastTimer;

export function toast(message, { failed = false } = {}) {
  const box = byId("toast");
  fill(box, h("p", { class: failed && "failed" }, icon(failed ? "warning" : "check"), message));
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => fill(box), failed ? 9000 : 2500);
}

/** Run something that the owner asked for, and say how it went. */
export async function attempt(action, done) {
  try {
    await action();
    if (done) toast(done);
  } catch (error) {
    toast(error.message, { failed: true });
  }
}

/** Run `action` with `control` disabled, so that a second click cannot run it twice. */
export async function busy(control, action) {
  if (control.ariaDisabled) return;
  control.ariaDisabled = "true";
  control.ariaBusy = "true";
  try {
    await action();
  } finally {
    control.ariaDisabled = null;
    control.ariaBusy = null;
  }
}

/** Make a button that runs `action` once, even at a double click. */
export function busyButton(label, action, attributes) {
  const onclick = ({ currentTarget, detail }) => detail > 1 || busy(currentTarget, action);
  return h("button", { type: "button", ...attributes, onclick }, label);
}

export function copyButton(label, text, kind = "") {
  return h(
    "button",
    { type: "button", class: kind, onclick: () => attempt(() => copy(text), "Copied") },
    icon("copy"),
    label,
  );
}

export const copyable = (text) =>
  h("div.copyable", null, h("pre.code", { tabindex: 0 }, text), copyButton("Copy", text));

async function copy(text) {
  if (!navigator.clipboard)
    throw new Error("The browser copies only on localhost or HTTPS. Select the text to copy it.");
  await navigator.clipboard.writeText(text);
}

export function toggle(label, attributes) {
  return h(
    "label.switch",
    null,
    h("input", { type: "checkbox", role: "switch", ...attributes }),
    h("span", null, label),
  );
}

/** A row of radio buttons. `options` maps each value to its label. */
export function segments(name, options, chosen, onchange) {
  const option = ([value, label]) =>
    h(
      "label",
      null,
      h("input", { type: "radio", name, value, checked: value === chosen, "data-key": `${name}:${value}` }),
      label,
    );
  const attributes = { role: "radiogroup", "aria-label": name, onchange: (event) => onchange(event.target.value) };
  return h("div.segments", attributes, Object.entries(options).map(option));
}

export function filterBox(label, placeholder, oninput) {
  const input = h("input", { type: "search", placeholder, "aria-label": label, oninput: () => oninput(input.value) });
  return h("div.box", null, icon("search"), input);
}

export const page = (title, about, ...content) =>
  h("div.page", null, h("header", null, h("h1", null, title), h("p", null, about)), content);

export const card = (title, action, ...content) =>
  h("section.card", { "aria-label": title }, h("header", null, h("h2", null, title), action), content);

export const empty = (name, title, about) =>
  h("div.empty", null, icon(name), h("strong", null, title), h("p", null, about));

/** A message from the server, whose commands stand in backticks. */
export const sentence = (text) => text.split("`").map((part, at) => (at % 2 ? h("code", null, part) : part));

export const notice = (text) => h("p.notice", { role: "alert" }, icon("warning"), h("span", null, sentence(text)));

export const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

const RELATIVE = new Intl.RelativeTimeFormat("en", { numeric: "auto" });

/** Show a moment as "3 minutes ago", or as its date if it is over a week away. */
export function when(moment) {
  const date = new Date(moment);
  if (Number.isNaN(date.getTime())) return h("time");
  return h("time.relative", { datetime: date.toISOString(), title: date.toLocaleString() }, inWords(date));
}

/** Bring each time that `when` has drawn up to date. */
export function refreshTimes() {
  for (const time of document.querySelectorAll("time.relative")) {
    redraw(time, inWords(new Date(time.getAttribute("datetime") ?? "")));
  }
}

/** @param {Date} date */
function inWords(date) {
  const minutes = Math.round((date.getTime() - Date.now()) / 60000);
  const size = Math.abs(minutes);
  if (size < 1) return "just now";
  if (size < 60) return RELATIVE.format(minutes, "minute");
  if (size < 24 * 60) return RELATIVE.format(Math.round(minutes / 60), "hour");
  if (size < 7 * 24 * 60) return RELATIVE.format(Math.round(minutes / 1440), "day");
  return date.toLocaleDateString("en", { dateStyle: "medium" });
}

export const noteAddress = (note, more) => `#/search?${new URLSearchParams({ note, ...more })}`;

export const parentOf = (path) => path.slice(0, Math.max(path.lastIndexOf("/"), 0));

export const noteName = (path) => path.split("/").pop().replace(/\.md$/i, "");

// Everything on the page is built here, from elements and text nodes. No string is ever parsed as HTML.

const ICONS = {
  search: "M11 4a7 7 0 1 0 0 14 7 7 0 0 0 0-14zM20 20l-4-4",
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

/** `h("a.quiet", {href, onclick}, ...children)`. False and null attributes and children are left out. */
export function h(selector, attributes, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  if (classes.length) element.classList.add(...classes);
  return fill(element, children);
}

export function fill(element, ...children) {
  element.replaceChildren();
  for (const child of children.flat(Infinity)) if (child || child === 0) element.append(child);
  return element;
}

/** Like `fill`, but the keyboard stays on the control with the same `data-key`. */
export function redraw(element, ...children) {
  const key = element.contains(document.activeElement) && document.activeElement.dataset.key;
  fill(element, children);
  if (key) element.querySelector(`[data-key="${CSS.escape(key)}"]`)?.focus({ preventScroll: true });
}

const keys = new WeakMap();

/** Give `parent` one child for each item. A child whose item has the same key as before is not touched. */
export function reconcile(parent, items, key, make) {
  const old = Map.groupBy([...parent.childNodes], (child) => keys.get(child));
  const children = items.map((item) => {
    const own = key(item);
    const child = old.get(own)?.shift() ?? make(item);
    keys.set(child, own);
    return child;
  });
  for (const stale of [...old.values()].flat()) stale.remove();
  let at = parent.firstChild;
  for (const child of children) {
    if (child === at) at = at.nextSibling;
    else parent.insertBefore(child, at);
  }
}

export function icon(name) {
  const [svg, path] = ["svg", "path"].map((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag));
  svg.setAttribute("viewBox", "0 0 24 24");
  svg.setAttribute("aria-hidden", "true");
  svg.classList.add("icon");
  path.setAttribute("d", ICONS[name]);
  svg.append(path);
  return svg;
}

let toastTimer;

export function toast(message, { failed = false } = {}) {
  const box = document.getElementById("toast");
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
  control.ariaDisabled = control.ariaBusy = "true";
  try {
    await action();
  } finally {
    control.ariaDisabled = control.ariaBusy = null;
  }
}

export const busyButton = (label, action, attributes) =>
  h(
    "button",
    {
      type: "button",
      ...attributes,
      onclick: ({ currentTarget, detail }) => detail > 1 || busy(currentTarget, action),
    },
    label,
  );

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

export function when(moment) {
  const date = new Date(moment);
  if (Number.isNaN(date.getTime())) return h("time");
  const minutes = Math.round((date - Date.now()) / 60000);
  const size = Math.abs(minutes);
  let text = date.toLocaleDateString("en", { dateStyle: "medium" });
  if (size < 1) text = "just now";
  else if (size < 60) text = RELATIVE.format(minutes, "minute");
  else if (size < 24 * 60) text = RELATIVE.format(Math.round(minutes / 60), "hour");
  else if (size < 7 * 24 * 60) text = RELATIVE.format(Math.round(minutes / 1440), "day");
  return h("time", { datetime: date.toISOString(), title: date.toLocaleString() }, text);
}

export const noteAddress = (note, more) => `#/search?${new URLSearchParams({ note, ...more })}`;

export const parentOf = (path) => path.slice(0, Math.max(path.lastIndexOf("/"), 0));

export const noteName = (path) => path.split("/").pop().replace(/\.md$/i, "");

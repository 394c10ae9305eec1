// Signs the owner in, draws the frame, and shows the page that the address names.

import { activityPage } from "./activity.js";
import { agentsPage } from "./agents.js";
import { becomeOwner, get, KEY, watch } from "./api.js";
import { askPage } from "./ask.js";
import { changesPage } from "./changes.js";
import { byId, count, fill, h, icon, redraw, refreshTimes, sentence } from "./dom.js";
import { foldersPage } from "./folders.js";
import { searchPage } from "./search.js";
import { applyTheme, settingsPage } from "./settings.js";
import { drawSignIn, logo } from "./sign-in.js";

/**
 * A page that is being shown.
 * @typedef {object} Page
 * @property {HTMLElement} element
 * @property {(address: URLSearchParams) => void} [follow] It hears of the address, at first and at each change.
 * @property {() => void} [focusBox] It puts the keyboard into the page's search box.
 */

/**
 * The pages by their name in the address. `open` gets a signal that fires when its page is left.
 * @type {Record<string, {label: string, icon: string, open: (signal: AbortSignal) => Page}>}
 */
const PAGES = {
  search: { label: "Search", icon: "search", open: searchPage },
  ask: { label: "Ask", icon: "ask", open: askPage },
  agents: { label: "Agents", icon: "agents", open: agentsPage },
  folders: { label: "Folders", icon: "folder", open: foldersPage },
  activity: { label: "Activity", icon: "activity", open: activityPage },
  changes: { label: "Changes", icon: "changes", open: changesPage },
  settings: { label: "Settings", icon: "settings", open: settingsPage },
};

const LEFT_AT = "brain-left-at";
const LINK = "#link=";
const root = byId("app");
let visit = new AbortController();

async function start() {
  visit.abort();
  visit = new AbortController();
  const { signal } = visit;
  addEventListener("hashchange", () => location.hash.startsWith(LINK) && start(), { signal });
  let problem = "";
  function noteProblem(error) {
    problem = error.message;
  }
  if (location.hash.startsWith(LINK)) {
    const link = location.hash.slice(LINK.length);
    history.replaceState(null, "", `/${localStorage.getItem(LEFT_AT) ?? ""}`);
    await becomeOwner("POST", "auth/console", { link }).catch(noteProblem);
  }
  const status = await get("auth/status").catch(noteProblem);
  if (signal.aborted) return;
  if (status?.owner) {
    localStorage.removeItem(LEFT_AT);
    return showConsole(signal);
  }
  // The one-time link has an address of its own, and may be opened in another tab.
  if (location.hash.startsWith("#/")) localStorage.setItem(LEFT_AT, location.hash);
  addEventListener("storage", ({ key }) => key === KEY && start(), { signal });
  showSignIn(status, problem);
}

function showSignIn(status, problem) {
  async function signIn(password) {
    await becomeOwner("POST", "auth/console", { password });
    start();
  }
  const opening = status?.passwordSet ? "Or open" : "Open";
  const hint = status && sentence(`${opening} the one-time link that \`brain serve\` printed.`);
  document.title = "Sign in · brain";
  drawSignIn(root, { signIn: status?.passwordSet && signIn, hint, problem });
}

function showConsole(signal) {
  const main = h("main", { tabindex: -1 });
  const vault = h("small");
  const state = h("div.state");
  const waiting = h("b.waiting");
  // A phone has no room for the sidebar's foot, so there the link to Settings counts the problems.
  const troubles = h("b.waiting.on-phone");
  const badges = { changes: waiting, settings: troubles };
  const links = Object.entries(PAGES).map(([name, page]) => {
    const attributes = { href: `#/${name}`, "data-page": name };
    return h("a", attributes, icon(page.icon), h("span", null, page.label), badges[name]);
  });
  const brand = h("div.brand", null, logo(), h("div", null, h("strong", null, "brain"), vault));
  const skip = h("button.skip", { onclick: () => main.focus() }, "Skip to the page");
  const sidebar = h("aside", null, brand, h("nav", { "aria-label": "Pages" }, links), state);
  fill(root, h("div.shell", null, skip, sidebar, main));

  const refresh = watch("overview", signal, (overview, error) => {
    if (error) return redraw(state, h("a", { href: "#/settings", title: error.message }, dot("bad"), "Not connected"));
    redraw(vault, overview.vault);
    redraw(waiting, overview.approvals > 0 && [overview.approvals, h("span.unseen", null, " waiting for approval")]);
    redraw(troubles, overview.problems > 0 && [overview.problems, h("span.unseen", null, " to look at")]);
    redraw(state, stateLinks(overview));
    dispatchEvent(new Event("index-advanced"));
  });
  watch("version", signal, (found) => found && dispatchEvent(new Event("vault-changed")), 1);

  /** @type {Page & {name: string, stay: AbortController} | undefined} */
  let current;
  let lastSearch = "#/search";
  function route() {
    if (location.hash.startsWith(LINK)) return;
    const [, asked = "", query = ""] = /^#\/(\w*)\??(.*)/.exec(location.hash) ?? [];
    const name = Object.hasOwn(PAGES, asked) ? asked : "search";
    if (current?.name !== name) {
      current?.stay.abort();
      const stay = new AbortController();
      current = { name, stay, ...PAGES[name].open(AbortSignal.any([signal, stay.signal])) };
      fill(main, current.element).scrollTo(0, 0);
      const first = main.querySelector("[data-first]");
      (first instanceof HTMLElement ? first : main).focus();
      document.title = `${PAGES[name].label} · brain`;
      for (const link of links) link.ariaCurrent = link.dataset.page === name ? "page" : null;
    }
    current.follow?.(new URLSearchParams(query));
    // Coming back to Search from another page finds it as it was left.
    if (name === "search") lastSearch = location.hash || "#/search";
    links[0].href = name === "search" ? "#/search" : lastSearch;
  }

  function shortcut(event) {
    const typing = event.target.matches("input:not([type=checkbox], [type=radio]), textarea, select");
    if ((event.key === "/" && !typing) || (event.key === "k" && (event.ctrlKey || event.metaKey))) {
      event.preventDefault();
      if (current?.focusBox) current.focusBox();
      else location.hash = lastSearch;
    }
  }

  addEventListener("hashchange", route, { signal });
  addEventListener("keydown", shortcut, { signal });
  addEventListener("settings-changed", refresh, { signal });
  addEventListener("signed-out", start, { signal });
  route();
}

const dot = (kind) => h("i.dot", { class: kind });

/** The lines at the foot of the sidebar: what agents may do, how far the index is, and how many problems there are. */
function stateLinks(overview) {
  const { notes, pending, problems } = overview;
  const index = pending ? `Indexing, ${pending.toLocaleString("en")} to go` : `${count(notes, "note")} indexed`;
  return [
    // The list grows upwards, so the line that comes and goes is the first, and moves no other.
    problems > 0 && h("a", { href: "#/settings", "data-key": "problems" }, dot("busy"), count(problems, "problem")),
    accessLink(overview),
    h("a", { href: "#/settings" }, dot(pending ? "busy" : "good"), index),
  ];
}

function accessLink({ mode, contexts, locked_out: isLockedOut }) {
  const link = (page, kind, text) => h("a", { href: `#/${page}` }, dot(kind), text);
  if (!mode) return link("agents", null, "Agents are off");
  if (isLockedOut) return link("folders", "bad", "Agents see nothing");
  if (contexts?.length === 0) return link("agents", "bad", "Agents see nothing");
  return link("agents", "good", `Agents may ${mode}${contexts ? ` in ${count(contexts.length, "context")}` : ""}`);
}

applyTheme();
setInterval(refreshTimes, 20_000);
start();

// Signs the owner in, draws the frame, and shows the page that the address names.

import { activityPage } from "./activity.js";
import { agentsPage } from "./agents.js";
import { becomeOwner, get, KEY, watch } from "./api.js";
import { changesPage } from "./changes.js";
import { count, fill, h, icon, notice } from "./dom.js";
import { foldersPage } from "./folders.js";
import { searchPage } from "./search.js";
import { applyTheme, settingsPage } from "./settings.js";

// Each page takes a signal that fires when it is left, and returns `{element, follow?, focusBox?}`.
const PAGES = {
  search: ["Search", "search", searchPage],
  agents: ["Agents", "agents", agentsPage],
  folders: ["Folders", "folder", foldersPage],
  activity: ["Activity", "activity", activityPage],
  changes: ["Changes", "changes", changesPage],
  settings: ["Settings", "settings", settingsPage],
};

const LEFT_AT = "brain-left-at";
const root = document.getElementById("app");
const logo = () => h("img.logo", { src: "/static/icon.svg", alt: "" });
let visit = new AbortController();

async function start() {
  visit.abort();
  const { signal } = (visit = new AbortController());
  addEventListener("hashchange", () => location.hash.startsWith("#link=") && start(), { signal });
  let problem;
  if (location.hash.startsWith("#link=")) {
    const link = location.hash.slice("#link=".length);
    history.replaceState(null, "", `/${localStorage.getItem(LEFT_AT) ?? ""}`);
    await becomeOwner("POST", "auth/console", { link }).catch((error) => (problem = error.message));
  }
  const status = await get("auth/status").catch((error) => ((problem = error.message), null));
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
  const message = h("div", null, problem && notice(problem));
  const password = h("input", { type: "password", autocomplete: "current-password", required: true });
  async function onsubmit(event) {
    event.preventDefault();
    try {
      await becomeOwner("POST", "auth/console", { password: password.value });
      start();
    } catch (error) {
      fill(message, notice(error.message));
      password.select();
    }
  }
  const form = h(
    "form",
    { onsubmit },
    h("label.field", null, "Password", password),
    h("button.primary", null, "Sign in"),
  );
  const hint = [
    status?.passwordSet ? "Or open" : "Open",
    " the one-time link that ",
    h("code", null, "brain serve"),
    " printed.",
  ];
  document.title = "Sign in · brain";
  fill(
    root,
    h(
      "main.sign-in",
      null,
      logo(),
      h("h1", null, "Sign in to brain"),
      message,
      status?.passwordSet && form,
      status && h("p", null, hint),
    ),
  );
  password.focus();
}

function showConsole(signal) {
  const [main, vault, state, waiting] = [h("main", { tabindex: -1 }), h("small"), h("div.state"), h("b.waiting")];
  const links = Object.entries(PAGES).map(([name, [label, picture]]) =>
    h(
      "a",
      { href: `#/${name}`, "data-page": name },
      icon(picture),
      h("span", null, label),
      name === "changes" && waiting,
    ),
  );
  const brand = h("div.brand", null, logo(), h("div", null, h("strong", null, "brain"), vault));
  const skip = h("button.skip", { onclick: () => main.focus() }, "Skip to the page");
  fill(
    root,
    h("div.shell", null, skip, h("aside", null, brand, h("nav", { "aria-label": "Pages" }, links), state), main),
  );

  const refresh = watch("overview", signal, (overview, error) => {
    if (error)
      return fill(state, h("a", { href: "#/settings", title: error.message }, h("i.dot.bad"), "Not connected"));
    fill(vault, overview.vault);
    fill(waiting, overview.approvals > 0 && [overview.approvals, h("span.unseen", null, " waiting for approval")]);
    let agents = `Agents may ${overview.mode}${overview.contexts ? ` in ${count(overview.contexts.length, "context")}` : ""}`;
    if (overview.contexts?.length === 0) agents = "Agents see nothing";
    if (!overview.mode) agents = "Agents are off";
    const index = overview.pending
      ? `Indexing, ${overview.pending.toLocaleString("en")} to go`
      : `${count(overview.notes, "note")} indexed`;
    fill(
      state,
      h("a", { href: "#/agents" }, h("i.dot", { class: overview.mode && "good" }), agents),
      h("a", { href: "#/settings" }, h("i.dot", { class: overview.pending ? "busy" : "good" }), index),
      overview.problems > 0 && h("a", { href: "#/settings" }, h("i.dot.busy"), count(overview.problems, "problem")),
    );
    dispatchEvent(new Event("index-advanced"));
  });
  watch("version", signal, (found) => found && dispatchEvent(new Event("vault-changed")), 1);

  let current;
  let lastSearch = "#/search";
  function route() {
    if (location.hash.startsWith("#link=")) return;
    const [, asked, query] = /^(?:#\/(\w*)\??(.*))?/.exec(location.hash);
    const name = Object.hasOwn(PAGES, asked) ? asked : "search";
    if (current?.name !== name) {
      current?.stay.abort();
      const stay = new AbortController();
      current = { name, stay, ...PAGES[name][2](AbortSignal.any([signal, stay.signal])) };
      fill(main, current.element).scrollTo(0, 0);
      (main.querySelector("[data-first]") ?? main).focus();
      document.title = `${PAGES[name][0]} · brain`;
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
      if (current.focusBox) current.focusBox();
      else location.hash = lastSearch;
    }
  }

  addEventListener("hashchange", route, { signal });
  addEventListener("keydown", shortcut, { signal });
  addEventListener("settings-changed", refresh, { signal });
  addEventListener("signed-out", start, { signal });
  route();
}

applyTheme();
start();

// What stands above the hits: the search box, the mode, the order and the switches. Each writes to the address.

import { h, icon, segments, toggle } from "./dom.js";

const MODES = { hybrid: "Both", keyword: "Words", semantic: "Meaning", exact: "Exact", regex: "Regex" };
const AS_AGENT = "brain-as-agent";
const PAUSE_MS = 120;
const NEW_SEARCH_MS = 3000;

/** These changes to the address go with any that makes another list. */
export const NEW_LIST = { note: "", shown: "", unfolded: "" };

export const isSearching = (state) => Boolean(state.q?.trim());
const isLiteral = (state) => state.mode === "exact" || state.mode === "regex";

/**
 * Once it is on, only its switch ends "As an agent": neither Back nor another page may show a private note.
 * @param {import("./address.js").Address} address
 */
export function keepAgentsView(address) {
  if (address.state.view === "agent") sessionStorage.setItem(AS_AGENT, "on");
  else if (sessionStorage.getItem(AS_AGENT)) address.rewrite({ view: "agent" });
}

/**
 * @param {AbortSignal} signal
 * @param {import("./address.js").Address} address
 * @param {HTMLElement} chips The filters that are on.
 */
export function searchControls(signal, address, chips) {
  const box = searchBox(signal, address);
  const relist = (changes) => address.go({ ...NEW_LIST, ...changes });
  const modes = segments("Match by", MODES, "hybrid", (mode) => relist({ mode: mode === "hybrid" ? "" : mode }));
  const matchCase = toggle("Match case", { onchange: ({ target }) => relist({ case: target.checked && 1 }) });
  const asAgent = toggle("As an agent", { onchange: ({ target }) => switchView(target.checked) });
  const options = ["", "newest", "oldest", "name"].map((value) => h("option", { value }));
  const order = h("select", { "aria-label": "Order", onchange: () => relist({ sort: order.value }) }, options);
  const disclosure = { "aria-controls": "filters", "aria-expanded": "false", onclick: foldFilters };
  const filters = h("button.narrow", disclosure, icon("folder"), "Filters");
  const element = h(
    "div.tools",
    null,
    h("div.box", null, icon("search"), box, h("kbd", null, "/")),
    modes,
    h("div.row", null, filters, order, matchCase, asAgent),
    chips,
  );

  function foldFilters() {
    filters.ariaExpanded = String(filters.ariaExpanded === "false");
  }

  function switchView(isAgents) {
    sessionStorage.removeItem(AS_AGENT);
    address.amend({ view: isAgents && "agent" });
  }

  /** Show the address's state. `before` is the one that was shown last. */
  function follow(before) {
    const { state } = address;
    // What is being typed is ahead of the address.
    if (state.q !== before.q && box.value === (before.q ?? "")) box.value = state.q ?? "";
    for (const radio of modes.querySelectorAll("input")) radio.checked = radio.value === (state.mode ?? "hybrid");
    setSwitch(asAgent, state.view === "agent");
    setSwitch(matchCase, Boolean(state.case));
    matchCase.hidden = !isLiteral(state);
    for (const [at, label] of [usualOrder(state), "Newest", "Oldest", "By name"].entries()) options[at].text = label;
    options[3].hidden = isSearching(state);
    order.value = isSearching(state) && state.sort === "name" ? "" : (state.sort ?? "");
  }

  return { element, box, follow, isTyping: () => box.value !== (address.state.q ?? "") };
}

function setSwitch(label, isOn) {
  label.querySelector("input").checked = isOn;
}

function usualOrder(state) {
  if (!isSearching(state)) return "Recently changed";
  return isLiteral(state) ? "By path" : "Best match";
}

/** Make a box whose text goes into the address at each pause in the typing. */
function searchBox(signal, address) {
  let timer;
  let searchedAt = 0;
  const box = h("input", {
    type: "search",
    placeholder: "Search your notes",
    "aria-label": "Search your notes",
    maxlength: 2000,
    autocomplete: "off",
    spellcheck: "false",
    "data-first": true,
    onblur() {
      searchedAt = 0;
    },
    oninput: () => searchIn(PAUSE_MS, address.state.note),
  });

  function searchIn(delay, openAtKey) {
    clearTimeout(timer);
    timer = setTimeout(() => signal.aborted || search(openAtKey), delay);
  }

  function search(openAtKey) {
    if (!address.isFollowed) return searchIn(0, openAtKey);
    // A note that was opened during the pause stays open.
    const { note } = address.state;
    const changes = { ...NEW_LIST, q: box.value, note: note === openAtKey ? "" : note };
    // One search is one step back, however many keys it took.
    if (openAtKey || Date.now() - searchedAt > NEW_SEARCH_MS) address.go(changes);
    else address.replace(changes);
    searchedAt = Date.now();
  }

  return box;
}

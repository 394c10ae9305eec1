// Search as you type, with the chosen note beside the hits. The address holds the state, so Back and reload work.

import { coalesced, get, newestOnly } from "./api.js";
import { busyButton, empty, fill, h, icon, notice, reconcile, segments, sentence, toggle } from "./dom.js";
import { filterPanel } from "./filters.js";
import { hitRow, nothing, summaryOf } from "./hits.js";
import { notePane } from "./note.js";

const MODES = { hybrid: "Both", keyword: "Words", semantic: "Meaning", exact: "Exact", regex: "Regex" };
const AS_AGENT = "brain-as-agent";
const PAUSE_MS = 120,
  NEW_SEARCH_MS = 3000,
  PAGE = 20;
const isLiteral = (mode) => mode === "exact" || mode === "regex";

export function searchPage(signal) {
  const next = newestOnly(signal);
  const wide = matchMedia("(min-width: 901px)");
  let [state, hits, typedAt] = [{}, [], 0];
  // `listed` is the question last asked, and `drawn` the one whose answer shows. `implied` is open while no note is named.
  let followed, listed, drawn, implied, timer, behind, opening, seekingBox;

  const address = (changes) => {
    const kept = Object.entries({ ...state, heading: "", line: "", page: "", source: "", ...changes }).filter(
      ([, value]) => value,
    );
    return `#/search?${new URLSearchParams(kept)}`;
  };
  const go = (changes) => (location.hash = address({ note: "", shown: "", ...changes }));
  const update = (changes) => location.replace(address(changes));
  const amend = (changes) => update({ ...state, ...changes });

  function search(note) {
    // The address changes a moment before its event comes, and the pause may end in between.
    if (location.hash !== followed) return (timer = setTimeout(() => signal.aborted || search(note)));
    // One search is one step back, however many keys it took. A note that was opened during the pause stays open.
    const changes = { q: box.value, shown: "", note: state.note === note ? "" : state.note };
    if (Date.now() - typedAt > NEW_SEARCH_MS || note) go(changes);
    else update(changes);
    typedAt = Date.now();
  }

  const box = h("input", {
    type: "search",
    placeholder: "Search your notes",
    "aria-label": "Search your notes",
    maxlength: 2000,
    autocomplete: "off",
    spellcheck: "false",
    "data-first": true,
    onblur: () => (typedAt = 0),
    oninput() {
      clearTimeout(timer);
      opening = false;
      timer = setTimeout((note) => signal.aborted || search(note), PAUSE_MS, state.note);
    },
  });
  const modes = segments("Match by", MODES, "hybrid", (mode) => go({ mode: mode === "hybrid" ? "" : mode }));
  const matchCase = toggle("Match case", { onchange: ({ target }) => go({ case: target.checked ? 1 : "" }) });
  const asAgent = toggle("As an agent", {
    onchange: ({ target }) => (sessionStorage.removeItem(AS_AGENT), amend({ view: target.checked ? "agent" : "" })),
  });
  const order = h(
    "select",
    { "aria-label": "Order", onchange: () => go({ sort: order.value }) },
    ["", "newest", "oldest", "name"].map((value) => h("option", { value })),
  );
  const filters = filterPanel(signal, address);
  const narrow = h(
    "button.narrow",
    {
      "aria-controls": "filters",
      "aria-expanded": "false",
      onclick: () => (narrow.ariaExpanded = narrow.ariaExpanded === "false"),
    },
    icon("folder"),
    "Filters",
  );
  const [summary, list, more] = [h("div.summary", { role: "status" }), h("ol.hits"), h("div.more")];
  const results = h("div.results", null, list, more);
  const pane = notePane(signal, address, (path) => (state.note ? amend({ note: path }) : ((implied = path), choose())));
  const tools = h(
    "div.tools",
    null,
    h("div.box", null, icon("search"), box, h("kbd", null, "/")),
    modes,
    h("div.row", null, narrow, order, matchCase, asAgent),
    filters.chips,
  );
  const finder = h("div.finder", { onkeydown }, tools, filters.element, summary, results);
  const element = h("div.search", { onclick }, h("h1.unseen", null, "Search"), finder, pane.element);
  const linkTo = (path) => list.children[hits.findIndex((hit) => hit.path === path)]?.firstChild;

  /** A link to where we already are changes no address, but asks to go there again. */
  function onclick({ target }) {
    if (target.closest("a")?.getAttribute("href") === location.hash) choose({ afresh: true });
  }

  function onkeydown(event) {
    if (event.isComposing || (event.target !== box && !list.contains(event.target))) return;
    const focused = [...list.children].findIndex((row) => row.contains(event.target));
    const at = wide.matches ? hits.findIndex((hit) => hit.path === chosen()?.path) : focused;
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step && hits.length) {
      event.preventDefault();
      const { path } = hits[Math.min(Math.max(at + step, 0), hits.length - 1)];
      // On a narrow screen an open note covers the list, so there the arrows only move the focus.
      if (!wide.matches) return (at + step < 0 ? box : linkTo(path)).focus();
      if (event.target !== box) linkTo(path).focus();
      update({ note: path });
    } else if (event.key === "Enter" && event.target === box) {
      // Enter may come before the hits for what has just been typed.
      opening = box.value !== (state.q ?? "") || drawn !== listed;
      if (!opening) open(hits[Math.max(at, 0)]);
    }
  }

  function open(hit) {
    opening = false;
    if (!hit) return;
    location.hash = address({ note: hit.path });
    pane.element.focus();
  }

  function chosen() {
    const path = state.note ?? (wide.matches ? (implied ??= hits[0]?.path) : undefined);
    return path && (hits.find((hit) => hit.path === path) ?? { path });
  }

  function choose(options) {
    const [hit, was] = [chosen(), list.querySelector("[aria-current]")];
    const turned = element.classList.contains("reading") !== element.classList.toggle("reading", Boolean(state.note));
    hits.forEach(({ path }, at) => {
      const link = list.children[at].firstChild;
      link.href = address({ note: path });
      link.ariaCurrent = path === hit?.path ? "true" : null;
      if (link.ariaCurrent && link !== was && !options?.again) link.scrollIntoView({ block: "nearest" });
    });
    if (turned && !wide.matches) (state.note ? pane.element : (!seekingBox && was) || box).focus();
    if (seekingBox) box.select();
    seekingBox = false;
    return pane.show(hit || undefined, state, options);
  }

  async function load() {
    const [own, again, searching] = [next(), drawn === listed, Boolean(state.q?.trim())];
    const { note, heading, line, page, source, ...question } = state;
    if (!again) results.ariaBusy = "true";
    try {
      const found = await get(searching ? "search" : "notes", question, own);
      const literal = searching && isLiteral(state.mode);
      const marks = ({ words }) => ({ words, inWords: literal, matchCase: literal && Boolean(state.case) });
      hits = found.hits.map((hit) => ({ ...hit, marks: marks(hit), searched: literal ? "" : found.searched }));
      behind = found.behind;
      fill(summary, summaryOf(found, state, address));
      const longer = () => h("button", { onclick: () => amend({ shown: hits.length + 2 * PAGE }) }, "Show more");
      if (hits.length) reconcile(more, found.more ? ["more"] : [], String, longer);
      else fill(more, nothing(state));
    } catch (error) {
      if (own.aborted) return;
      if (!again || error.code) {
        hits = [];
        fill(summary);
        fill(
          more,
          error.code === "permission_denied"
            ? empty("lock", "Agents see nothing", sentence(error.message))
            : [notice(error.message), busyButton("Try again", load)],
        );
      }
    }
    results.ariaBusy = null;
    reconcile(list, hits, ({ score, line_start, line_end, ...shown }) => JSON.stringify(shown), hitRow);
    if (!again) [implied, results.scrollTop] = [undefined, 0];
    drawn = listed;
    const showing = choose({ again });
    if (opening && box.value === (state.q ?? "")) open(hits[0]);
    await showing;
  }

  function follow(query) {
    // Once it is on, only its switch ends "As an agent": neither Back nor another page may show a private note.
    if (query.get("view") === "agent") sessionStorage.setItem(AS_AGENT, "on");
    else if (sessionStorage.getItem(AS_AGENT)) {
      query.set("view", "agent");
      history.replaceState(history.state, "", `#/search?${query}`);
    }
    const before = state;
    followed = location.hash;
    state = Object.fromEntries([...query].filter(([, value]) => value));
    if (state.q !== before.q && box.value === (before.q ?? "")) box.value = state.q ?? "";
    showControls();
    filters.follow(state);
    if (!listed || state.view !== before.view) filters.load();
    const asked = listed;
    listed = JSON.stringify(
      ["q", "mode", "case", "view", "folder", "tags", "since", "until", "sort"].map((name) => state[name]),
    );
    if (listed !== asked || state.shown !== before.shown) load();
    else if (drawn === listed) choose();
  }

  function showControls() {
    const searching = Boolean(state.q?.trim());
    for (const radio of modes.querySelectorAll("input")) radio.checked = radio.value === (state.mode ?? "hybrid");
    asAgent.firstChild.checked = state.view === "agent";
    [matchCase.hidden, matchCase.firstChild.checked] = [!isLiteral(state.mode), Boolean(state.case)];
    const usual = !searching ? "Recently changed" : isLiteral(state.mode) ? "By path" : "Best match";
    [usual, "Newest", "Oldest", "By name"].forEach((label, at) => (order.options[at].text = label));
    order.options[3].hidden = searching;
    order.value = searching && state.sort === "name" ? "" : (state.sort ?? "");
  }

  function focusBox() {
    seekingBox = !box.checkVisibility();
    if (seekingBox) location.hash = address({ note: "" });
    else box.select();
  }

  const refresh = coalesced(() => Promise.all([filters.load(), load()]));
  addEventListener("vault-changed", refresh, { signal });
  addEventListener("index-advanced", () => behind && refresh(), { signal });
  wide.addEventListener("change", () => choose(), { signal });
  return { element, follow, focusBox };
}

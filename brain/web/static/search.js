// Search as you type, with the chosen note beside the hits. This joins the controls, the list and the note.

import { pageAddress } from "./address.js";
import { coalesced } from "./api.js";
import { h } from "./dom.js";
import { filterPanel } from "./filters.js";
import { hitList } from "./hits.js";
import { notePane } from "./note.js";
import { panes, wide } from "./panes.js";
import { isSearching, keepAgentsView, searchControls } from "./search-controls.js";

const STEPS = { ArrowDown: 1, ArrowUp: -1 };

/** @param {AbortSignal} signal */
export function searchPage(signal) {
  const address = pageAddress("search");
  const filters = filterPanel(signal, address);
  const controls = searchControls(signal, address, filters.chips);
  const list = hitList(signal, address, onlisted);
  const pane = notePane(signal, address, { backLabel: "Results", hint: "Pick one from the list.", moved });
  const { box } = controls;
  const finder = h("div.finder", { onkeydown }, controls.element, filters.element, list.summary, list.element);
  const layout = panes("Search", address, { finder, box, note: pane.element }, reopen);
  /** This note is open beside a list while the address names none. */
  let implied;
  /** The address names a note that the page opened, and not the reader. */
  let isUnasked = false;
  let opensFirstHit = false;

  function chosenPath() {
    if (address.state.note || !wide.matches) return address.state.note;
    implied ??= list.first();
    return implied;
  }

  async function showChosen(options) {
    const path = chosenPath();
    // Which note was changed last is not for long, so there the address has to say which is open.
    if (path && !address.state.note && !isSearching(address.state) && !controls.isTyping()) {
      address.rewrite({ note: path });
      isUnasked = true;
    }
    // A link in a list that is about to be replaced would take the focus along.
    layout.turn(list.isCurrent() ? list.currentLink() : null);
    list.draw(path);
    if (path) await pane.show({ path, view: address.state.view, ...list.foundIn(path) }, options);
    else pane.close();
  }

  function reopen() {
    isUnasked = false;
    showChosen({ afresh: true });
  }

  function onresize() {
    // On a narrow screen a note covers the search, which only the reader may choose.
    if (isUnasked && !wide.matches) {
      address.rewrite({ note: "" });
      layout.turn(null);
    }
    showChosen();
  }

  function onlisted(isNewList) {
    if (isNewList) {
      implied = undefined;
      // The old list is still drawn.
      layout.turn(null);
    }
    const shown = showChosen();
    if (opensFirstHit && !controls.isTyping()) open(list.paths()[0]);
    return shown;
  }

  function moved(path) {
    if (address.state.note) return address.amend({ note: path });
    implied = path;
    showChosen();
  }

  function open(path) {
    opensFirstHit = false;
    if (!path) return;
    isUnasked = false;
    address.go({ note: path });
    pane.element.focus();
  }

  function onkeydown(event) {
    const isInBox = event.target === box;
    if (event.isComposing || !(isInBox || list.element.contains(event.target))) return;
    const paths = list.paths();
    const at = paths.indexOf(wide.matches ? chosenPath() : list.pathAt(event.target));
    if (Object.hasOwn(STEPS, event.key) && paths.length) {
      event.preventDefault();
      stepTo(at + STEPS[event.key], isInBox);
    } else if (event.key === "Enter" && isInBox) {
      // Enter may come before the hits for what has just been typed.
      opensFirstHit = controls.isTyping() || !list.isCurrent();
      if (!opensFirstHit) open(paths[Math.max(at, 0)]);
    }
  }

  function stepTo(place, isInBox) {
    const paths = list.paths();
    const path = paths[Math.min(Math.max(place, 0), paths.length - 1)];
    // On a narrow screen an open note covers the list, so there the arrows only move the focus.
    if (!wide.matches) return (place < 0 ? box : list.linkTo(path)).focus();
    if (!isInBox) list.linkTo(path).focus();
    address.replace({ note: path });
  }

  /** @param {URLSearchParams} query */
  function follow(query) {
    const before = address.state;
    address.follow(query);
    isUnasked = false;
    keepAgentsView(address);
    controls.follow(before);
    filters.follow(before);
    if (!list.follow() && list.isCurrent()) showChosen();
  }

  const refresh = coalesced(() => Promise.all([filters.reload(), list.reload()]));
  addEventListener("vault-changed", refresh, { signal });
  addEventListener("index-advanced", () => list.isBehind() && refresh(), { signal });
  wide.addEventListener("change", onresize, { signal });
  box.addEventListener("input", () => {
    opensFirstHit = false;
  });
  return { element: layout.element, follow, focusBox: layout.focusBox };
}

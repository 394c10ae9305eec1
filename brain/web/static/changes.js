// What agents have changed, newest first, below what waits for approval.

import { addressFilter } from "./address-filter.js";
import { watch } from "./api.js";
import { drawApprovals } from "./approvals.js";
import { changeRow } from "./change-row.js";
import { busyButton, count, empty, h, notice, page, reconcile, redraw } from "./dom.js";

/** @import { Change } from "./change-row.js" */

const PAGE = 50;
const ABOUT = "Every change that is made through brain can be undone for 30 days. Open one to see its diff.";

export function changesPage(signal) {
  const waiting = h("div.stack.awaited");
  const newer = h("div.newer");
  const list = h("div");
  const end = h("div.end");
  /** @type {Map<string, ReturnType<typeof changeRow>>} The rows on the page, in order, by their change's id. */
  let rows = new Map();
  /** @type {{changes: Change[], more: boolean}} */
  let latest = { changes: [], more: false };
  let shown = PAGE;
  let isAskedFor = true;

  const texts = { label: "Filter changes", placeholder: "Filter by action, note or client" };
  const filter = addressFilter("changes", texts, () => {
    shown = PAGE;
    showAll();
  });
  const reload = watch("changes", signal, receive, 3, () => ({ q: filter.get("q"), shown }));

  watch("approvals", signal, (found, error) => {
    waiting.classList.remove("awaited");
    const reading = list.querySelector("[open]");
    const top = reading?.getBoundingClientRect().top ?? 0;
    // A server that is away is told of once, below the list.
    if (!error) drawApprovals(waiting, found);
    else redraw(waiting, "code" in error && notice(error.message));
    if (reading) waiting.closest("main")?.scrollBy(0, reading.getBoundingClientRect().top - top);
  });

  function receive(found, error) {
    if (error) return redraw(end, notice(error.message));
    latest = found;
    draw();
    refreshOpenRows();
  }

  /** Load the list, and show it whole even if a diff is open. */
  function showAll() {
    isAskedFor = true;
    return reload();
  }

  /** While a diff is open, newer changes wait behind a button, and the rows stay where they are. */
  function countHeldBack() {
    if (isAskedFor || !list.querySelector("[open]")) return 0;
    const known = latest.changes.findIndex(({ id }) => rows.has(id));
    return known < 0 ? latest.changes.length : known;
  }

  function draw() {
    const held = countHeldBack();
    isAskedFor = false;
    const before = rows;
    rows = new Map(held ? before : []);
    for (const change of latest.changes.slice(held)) {
      const row = before.get(change.id) ?? changeRow(change.id, showAll);
      row.show(change);
      rows.set(change.id, row);
    }
    const elements = [...rows.values()].map((row) => row.element);
    const itself = (element) => element;
    reconcile(list, elements, itself, itself);
    redraw(newer, held > 0 && h("button.primary", { onclick: showAll }, `Show ${count(held, "newer change")}`));
    redraw(end, ending());
  }

  function ending() {
    if (latest.more) return busyButton("Show older changes", showOlder);
    if (rows.size && filter.get("q")) return h("a", { href: "#/changes" }, "Show all changes");
    if (rows.size) return h("p.about", null, "There are no older changes.");
    if (filter.get("q")) return empty("changes", "No such change", "No change fits the filter.");
    return empty("changes", "No changes", "When an agent changes a note, you can review and undo it here.");
  }

  function showOlder() {
    shown = latest.changes.length + 2 * PAGE;
    return reload();
  }

  /** Any later change or save may get in the way of an undo, or out of it. */
  function refreshOpenRows() {
    for (const row of rows.values()) row.refresh();
  }

  addEventListener("vault-changed", refreshOpenRows, { signal });
  const history = h("div", null, newer, h("div.card.flush", null, list, end));
  return { element: page("Changes", ABOUT, waiting, filter.element, history), follow: filter.follow };
}

// One change: what it did and, once it is opened, its diffs and its undo.

import { api, coalesced, get } from "./api.js";
import { diff } from "./diff.js";
import { attempt, busyButton, count, h, icon, noteAddress, notice, reconcile, redraw, when } from "./dom.js";

/**
 * A row of /api/changes.
 * @typedef {object} Change
 * @property {string} id
 * @property {string} at
 * @property {string} tool
 * @property {string} caller
 * @property {string} description What it did, in one line.
 * @property {boolean} undone
 * @property {boolean} interrupted
 */

const FILES = 20;
const STATES = {
  gone: "has been moved or deleted since",
  edited: "has been edited since",
  new: "has been added since",
};

/**
 * @param {string} id
 * @param {() => Promise<void>} afterUndo
 */
export function changeRow(id, afterUndo) {
  const summary = h("summary");
  const action = h("div.stack");
  const steps = h("ol.steps");
  const diffs = h("div.stack");
  const rest = h("div");
  let shown = FILES;

  const refresh = coalesced(async () => {
    if (!element.open) return;
    try {
      drawDetails(await get("change", { id, shown }));
    } catch (error) {
      redraw(action, notice(error.message));
    }
  });
  // The undo comes first, as it would be out of sight below a long diff.
  const element = h("details.change", { ontoggle: refresh }, summary, h("div.stack", null, action, steps, diffs, rest));

  async function undo() {
    await attempt(() => api("POST", "undo", { body: { id } }), "Undone");
    await afterUndo();
  }

  function showMore() {
    shown += 5 * FILES;
    return refresh();
  }

  function drawDetails(change) {
    const left = change.files_total - change.files.length;
    redraw(action, undoOrObstacles(change));
    redraw(steps, change.steps.map(step));
    reconcile(diffs, change.files, (file) => file.path, diff);
    redraw(rest, left > 0 && busyButton(`Show more of its ${count(change.files_total, "file")}`, showMore));
  }

  function undoOrObstacles({ undone_by: undoId, can_undo: canUndo, changed_since: obstacles }) {
    if (undoId) return h("p.about", null, "To make it again, undo ", linkTo(undoId, "its undo"), ".");
    if (canUndo) return h("div", null, busyButton([icon("changes"), "Undo this change"], undo));
    return obstacles.length ? inTheWay(obstacles) : notice("One of its files cannot be read, so it cannot be undone.");
  }

  /** @param {Change} change */
  function show({ at, tool, caller, description, undone, interrupted }) {
    redraw(
      summary,
      icon("chevron"),
      h("span.what", null, description),
      tool === "apply_changes" && h("span.chip.meaning", null, "Batch"),
      undone && h("span.chip", null, "Undone"),
      interrupted && !undone && h("span.chip.busy", null, "Interrupted"),
      h("small", null, caller),
      when(at),
    );
    element.classList.toggle("undone", undone);
  }

  return { element, show, refresh };
}

const step = (text) => h("li", null, text);

const linkTo = (id, text) => h("a", { href: `#/changes?q=${id}` }, text);

/** Say why there is no undo, in one paragraph for each later change, and one for each save of another program. */
function inTheWay(obstacles) {
  const groups = Map.groupBy(obstacles, ({ by, path }) => by ?? path);
  return [...groups].map(([key, [{ path, state, by, by_description: later }, ...others]]) => {
    const file = state === "gone" ? path : h("a", { href: noteAddress(path) }, path);
    const cause = by
      ? [others.length > 0 && ", among others", ". Undo ", linkTo(by, "that later change"), ` first: ${later}.`]
      : [", outside brain. ", adviceFor(state)];
    return h("p.blocked", { "data-key": key }, file, ` ${STATES[state]}`, cause);
  });
}

function adviceFor(state) {
  if (state === "new") return "Move it out of the way, and this change can be undone.";
  if (state === "gone") return "Put it back, and this change can be undone.";
  return "An undo would lose that, so take this change back by hand.";
}

// What agents have changed, with a diff and an undo for each, and what waits for approval.

import { api, get, watch } from "./api.js";
import {
  attempt,
  busyButton,
  card,
  copyable,
  count,
  empty,
  fill,
  filterBox,
  h,
  icon,
  noteAddress,
  notice,
  page,
  reconcile,
  when,
} from "./dom.js";

const DONE = {
  write_note: "Wrote",
  append_note: "Appended to",
  edit_note: "Edited",
  update_properties: "Set properties of",
  move_note: "Moved",
  delete_note: "Deleted",
  undo_change: "Undid a change to",
  create_page: "Created",
  create_context: "Created",
  undo: "Undid a change to",
  rename_tag: "Renamed a tag in",
  apply_changes: "Changed",
};
const MOST_FILES = 10,
  PAGE = 50;
const LINE_KINDS = { "+": "added", "-": "removed", "@": "range" };

export function changesPage(signal) {
  const [waiting, newer, history, end] = [h("div.stack"), h("div.newer"), h("div"), h("div.end")];
  let [query, latest, rows] = [{}, null, new Map()];

  watch("approvals", signal, (found, error) => {
    const reading = history.querySelector("[open]");
    const top = reading?.getBoundingClientRect().top;
    if (error) fill(waiting, notice(error.message));
    else reconcile(waiting, found.approvals, (each) => each.id, approval);
    if (reading) waiting.closest("main").scrollBy(0, reading.getBoundingClientRect().top - top);
  });
  const reload = watch(
    "changes",
    signal,
    (found, error) => (error ? fill(end, notice(error.message)) : ((latest = found), draw())),
    3,
    () => query,
  );
  const ask = (changes) => ((query = { ...query, shown: null, ...changes }), reload());
  const filter = filterBox("Filter changes", "Filter by note, tool or client", (q) => (rows.clear(), ask({ q })));

  /** While a diff is open, newer changes wait behind a button, and the rows stay where they are. */
  function draw({ all } = {}) {
    const reading = !all && [...rows.values()].some((row) => row.element.open);
    const known = latest.changes.findIndex(({ id }) => rows.has(id));
    const held = !reading ? 0 : known < 0 ? latest.changes.length : known;
    const listed = latest.changes
      .slice(held)
      .map((change) => [change.id, (rows.get(change.id) ?? changeRow(change.id, undone)).show(change)]);
    rows = new Map([...(held ? rows : []), ...listed]);
    reconcile(
      history,
      [...rows],
      ([id]) => id,
      ([, row]) => row.element,
    );
    fill(
      newer,
      held > 0 && h("button.primary", { onclick: () => draw({ all: true }) }, `Show ${count(held, "newer change")}`),
    );
    if (latest.more)
      fill(
        end,
        busyButton("Show older changes", () => ask({ shown: latest.changes.length + 2 * PAGE })),
      );
    else if (rows.size) fill(end, h("p.about", null, "There are no older changes."));
    else if (query.q) fill(end, empty("changes", "No such change", "No change fits the filter."));
    else fill(end, empty("changes", "No changes", "When an agent changes a note, you can review and undo it here."));
  }

  const undone = async () => (await reload(), draw({ all: true }));

  function follow(address) {
    const q = address.get("q") ?? "";
    if (q === (query.q ?? "")) return;
    filter.querySelector("input").value = q;
    rows.clear();
    ask({ q });
  }

  const list = h("div", null, newer, h("div.card.flush", null, history, end));
  return {
    element: page("Changes", "Every change that an agent makes can be undone for 30 days.", waiting, filter, list),
    follow,
  };
}

function changeRow(id, afterUndo) {
  const [summary, diffs, action] = [h("summary"), h("div.stack"), h("div.stack")];
  const element = h("details.change", { ontoggle: load }, summary, h("div.stack", null, diffs, action));
  let shown;

  async function undo() {
    await attempt(() => api("POST", "undo", { body: { id } }), "Undone");
    await afterUndo();
  }

  async function load() {
    if (!element.open) return;
    try {
      const { files, undone, can_undo: canUndo, changed_since: obstacles } = await get("change", { id });
      reconcile(diffs, files, (file) => file.path, diff);
      fill(
        action,
        !undone &&
          (canUndo ? h("div", null, busyButton([icon("changes"), "Undo this change"], undo)) : obstacles.map(obstacle)),
      );
    } catch (error) {
      fill(action, notice(error.message));
    }
  }

  function show(change) {
    const { at, tool, caller, paths, moves, undone, interrupted } = change;
    const [named, others] = moves.length
      ? [moves[0].join(" → "), paths.length - moves.length - 1]
      : [paths[0], paths.length - 1];
    const what = h(
      "span.what",
      null,
      `${DONE[tool] ?? tool} `,
      h("strong", null, named),
      others > 0 && `${moves.length === 1 ? ", and updated" : " and"} ${count(others, "more file")}`,
    );
    const chip = undone ? h("span.chip", null, "Undone") : interrupted && h("span.chip.busy", null, "Interrupted");
    const state = JSON.stringify(change);
    if (state !== shown) {
      fill(summary, icon("chevron"), what, chip, h("small", null, caller), when(at));
      load();
    }
    shown = state;
    return { element, show };
  }

  return { element, show };
}

function obstacle({ path, by }) {
  const file = h("a", { href: noteAddress(path) }, path);
  if (by)
    return h(
      "p.about",
      null,
      file,
      " has changed since. Undo ",
      h("a", { href: `#/changes?q=${by}` }, "that later change"),
      " first.",
    );
  return h(
    "p.about",
    null,
    file,
    " has been edited, moved or deleted since, outside brain. An undo would lose that, so take this change back by hand.",
  );
}

function diff({ path, from, diff: whole }) {
  const text = whole.replace(/^--- .*\n\+\+\+ .*\n?/, "").replace(/\n$/, "");
  const lines = text.split("\n");
  const partners = pairs(lines);
  const body = lines.map((line, at) =>
    h("span", { class: LINE_KINDS[line[0]] }, pointedOut(line, partners.get(at)), "\n"),
  );
  const caption = h(
    "figcaption",
    null,
    from && from !== path ? `${from} → ${path}` : path,
    !text && from && from !== path && ", with its text as it was",
  );
  return h("figure.diff", null, caption, text && h("pre", { tabindex: 0 }, body));
}

/** Where some lines replace as many others, each line's counterpart, by its place. */
function pairs(lines) {
  const partners = new Map();
  for (const { 1: removed, 2: added, index } of lines
    .map((line) => line[0] ?? " ")
    .join("")
    .matchAll(/(-+)(\+*)/g)) {
    if (removed.length !== added.length) continue;
    for (let at = index; at < index + added.length; at++)
      partners.set(at, lines[at + added.length]).set(at + added.length, lines[at]);
  }
  return partners;
}

/** A paragraph is often one long line, so the words that differ from its counterpart stand out. */
function pointedOut(line, partner) {
  if (!partner) return line;
  const [own, other] = [line, partner].map((text) => text.slice(1).split(/(\s+)/));
  const most = Math.min(own.length, other.length);
  let [head, tail] = [0, 0];
  while (head < most && own[head] === other[head]) head++;
  while (head + tail < most && own.at(-1 - tail) === other.at(-1 - tail)) tail++;
  if (!head && !tail) return line;
  const end = own.length - tail;
  return [
    line[0],
    own.slice(0, head).join(""),
    h("mark", null, own.slice(head, end).join("")),
    own.slice(end).join(""),
  ];
}

function approval({ id, tool, caller, arguments: given, files, expires_at: expires, approve, reject }) {
  const file = ({ action, path, to }) =>
    h("li", null, h("span.chip.busy", null, action), h("a", { href: noteAddress(path) }, path), to && ` → ${to}`);
  const section = card(
    `An agent asks to run ${tool}`,
    h("span.about", null, "Asked by ", h("bdi", null, caller), ", expires ", when(expires)),
    files.length > 0 &&
      h(
        "ul.files",
        null,
        files.slice(0, MOST_FILES).map(file),
        files.length > MOST_FILES && h("li", null, `and ${files.length - MOST_FILES} more`),
      ),
    h(
      "details",
      null,
      h("summary", null, "The exact arguments"),
      h("pre.code.wrapped", null, JSON.stringify(given, null, 2)),
    ),
    h("p.about", null, "Only a terminal can grant this, so that no agent can click for you."),
    copyable(approve),
    h("details", null, h("summary", null, "To refuse it"), copyable(reject)),
  );
  section.classList.add("asking");
  return section;
}

// The folder tree, with what agents may read and write in each folder.

import { watchSetting } from "./api.js";
import { busyButton, empty, filterBox, h, icon, notice, page, parentOf, redraw } from "./dom.js";
import { FLAGS, isWithheld, matters } from "./folder-matters.js";

/** @import { Flag, Folder } from "./folder-matters.js" */

const OPEN_WHOLE_TREE = 40;
const MOST_ROWS = 400;
const ABOUT =
  "A folder that agents may not read does not exist for them. Folders inherit from their parent until you set them.";

const nameOf = (path) => path.split("/").pop() || "Whole vault";

export function foldersPage(signal) {
  const notices = h("div.stack");
  const table = h("div.card.flush");
  /** @type {Map<string, Folder>} It is empty until the server has answered, and while it does not. */
  let folders = new Map();
  /** @type {Set<string>} The folders whose children are shown. */
  let open = new Set();
  let isFirst = true;
  let isDamaged = false;
  let wanted = "";

  const save = watchSetting("folders", signal, (found, error) => {
    redraw(notices, error ? notice(error.message) : matters(found, save));
    folders = new Map(found?.folders.map((folder) => [folder.path, folder]));
    isDamaged = Boolean(found?.problem);
    if (found && isFirst) {
      open = firstOpen(found.folders);
      isFirst = false;
    }
    draw();
  });

  function draw() {
    const all = [...folders.values()];
    if (!all.length) return redraw(table);
    const inView = (path) => !path || (open.has(parentOf(path)) && inView(parentOf(path)));
    const shown = all.filter(({ path }) => (wanted ? path.toLowerCase().includes(wanted) : inView(path)));
    if (!shown.length) return redraw(table, empty("folder", "No such folder", "None has that name."));
    const parents = new Set(all.filter(({ path }) => path).map(({ path }) => parentOf(path)));
    const columns = ["Folder", "Notes", "Read", "Write"].map((label) => h("th", { scope: "col" }, label));
    const rows = shown.slice(0, MOST_ROWS).map((folder) => [row(folder, parents.has(folder.path)), exceptions(folder)]);
    const cut = `The first ${MOST_ROWS} folders are shown. Filter to find the others.`;
    redraw(
      table,
      h("table.folders", null, h("thead", null, h("tr", null, columns)), h("tbody", null, rows)),
      shown.length > MOST_ROWS && h("p.about.cut", null, cut),
    );
  }

  /** @param {Folder} folder */
  function row(folder, hasChildren) {
    const { path, read, outside } = folder;
    const name = h(
      "div.name",
      null,
      hasChildren && !wanted ? twist(path) : h("span.twist"),
      icon(read && !(path && outside) ? "folder" : "lock"),
      h("span", null, wanted ? path : nameOf(path)),
      !path && outside && h("small.about", null, "its own notes are hidden"),
    );
    name.style.setProperty("--depth", String(wanted || !path ? 0 : path.split("/").length));
    return h(
      "tr",
      { class: (!read || outside) && "denied", "data-key": path },
      h("th", { scope: "row" }, name),
      h("td.number", null, folder.notes.toLocaleString("en")),
      permissions(folder),
    );
  }

  function twist(path) {
    function onclick() {
      if (!open.delete(path)) open.add(path);
      draw();
    }
    const state = { "aria-expanded": String(open.has(path)), "aria-label": `Folders in ${nameOf(path)}` };
    return h("button.twist", { ...state, onclick }, icon("chevron"));
  }

  /**
   * A folder that is closed names the folders within it that their own rules keep open.
   * @param {Folder} folder
   */
  function exceptions({ path, own }) {
    const flag = FLAGS.find((each) => own[each] === false);
    if (!flag) return null;
    const below = [...folders.values()].filter((other) => other.path.startsWith(path && `${path}/`));
    const kept = below.filter((other) => other.own[flag] && other[flag] && !other.outside).map((other) => other.path);
    if (!kept.length) return null;
    const close = () => Promise.all(kept.map((folder) => save({ folder, flag, value: null })));
    const button = busyButton(flag === "read" ? "Hide these too" : "Close these too", close);
    const content = h("div.row", null, `Agents may still ${flag} ${kept.join(", ")}.`, button);
    return h("tr.exceptions", { "data-key": path }, h("td", { colspan: 4 }, content));
  }

  /** @param {Folder} folder */
  function permissions(folder) {
    const reason = (text) => h("td.reason", { colspan: 2 }, text);
    if (isDamaged) return reason("Hidden until the rules can be read");
    if (folder.outside && folder.path) return reason(h("a", { href: "#/agents" }, "Hidden: not a chosen context"));
    return FLAGS.map((flag) => h("td", null, permission(folder, flag)));
  }

  /**
   * @param {Folder} folder
   * @param {Flag} flag
   */
  function permission(folder, flag) {
    const { path } = folder;
    const isMoot = flag === "write" && !folder.read;
    const hasRule = !isMoot && folder.own[flag] != null;
    const label = `${flag === "read" ? "Read" : "Write"} ${path || "the whole vault"}`;
    const isParentOpen = !path || Boolean(folders.get(parentOf(path))?.[flag]);
    // A folder is opened by dropping its rule, as an allowance would keep it open when its parent is hidden.
    // But a restriction that came with its notes ends only by an allowance.
    const inherited = isParentOpen && flag in folder.origins ? true : null;
    const set = (value) => save({ folder: path, flag, value });

    const onchange = ({ target }) => set(target.checked && isParentOpen ? inherited : target.checked);
    const state = { checked: folder[flag], disabled: isMoot, "aria-label": label };
    const box = h("input", { type: "checkbox", role: "switch", ...state, onchange });

    function inheritAgain({ currentTarget }) {
      currentTarget.parentElement.querySelector("input").focus();
      set(inherited);
    }
    const reset = { "aria-label": `${label}: inherit again`, title: "Set on this folder. Click to inherit again." };
    const source = h("button.reset", { ...reset, onclick: inheritAgain }, "set here ×");
    return h(
      "div.permission",
      { class: !hasRule && "inherited" },
      h("label.switch", null, box),
      hasRule ? source : sourceOf(folder, flag),
    );
  }

  const filter = filterBox("Filter folders", "Filter folders", (text) => {
    wanted = text.trim().toLowerCase();
    draw();
  });
  return { element: page("Folders", ABOUT, notices, filter, table) };
}

/**
 * Say where a permission comes from that the folder has no rule for.
 * @param {Folder} folder
 * @param {Flag} flag
 */
function sourceOf(folder, flag) {
  if (flag === "write" && !folder.read) return h("small", null, "needs read");
  if (isWithheld(folder, flag)) {
    const origin = folder.origins[flag] || "elsewhere";
    return h("small", { title: `It holds notes from ${origin}.` }, "until you decide");
  }
  const from = flag === "read" ? folder.read_source : folder.write_source;
  if (from == null) return h("small", null, "default");
  // A rule of a vault around or within this one, or an app's backups.
  if (from === folder.path) return h("small", { title: "The rules of this vault do not decide here." }, "always");
  return h("small", { title: from }, `from ${from ? nameOf(from) : "the vault"}`);
}

/**
 * A small tree starts open. A large one opens just far enough to show each rule.
 * @param {Folder[]} folders
 */
function firstOpen(folders) {
  const hasRule = (folder) => FLAGS.some((flag) => folder.own[flag] != null || isWithheld(folder, flag));
  const open = new Set([""]);
  for (const { path } of folders.length > OPEN_WHOLE_TREE ? folders.filter(hasRule) : folders) {
    for (let above = parentOf(path); above; above = parentOf(above)) open.add(above);
  }
  return open;
}

// The folder tree, with what agents may read and write in each folder.

import { api, watchSetting } from "./api.js";
import { busyButton, empty, filterBox, h, icon, notice, page, parentOf, reconcile, redraw } from "./dom.js";

const OPEN_WHOLE_TREE = 40;
const MOST_ROWS = 400;
const nameOf = (path) => path.split("/").pop() || "Whole vault";
const hasRule = ({ own, renamed_from: was }) => own.read != null || own.write != null || Boolean(was);

export function foldersPage(signal) {
  const [notices, table] = [h("div.stack"), h("div.card.flush")];
  const known = h("datalist", { id: "folders" });
  let [folders, wanted] = [[], ""];
  let open;

  const save = watchSetting("folders", signal, (found, error) => {
    folders = found?.folders ?? [];
    const matters = error ? [["notice", error.message]] : unsettled(found);
    const make = {
      notice,
      withheld,
      stray,
      absent,
      remark: (text) => h("p.about", null, text, " See ", h("a", { href: "#/agents" }, "Agents"), "."),
    };
    reconcile(
      notices,
      matters,
      (matter) => JSON.stringify(matter),
      ([kind, value]) => make[kind](value),
    );
    redraw(known, found?.strays.length > 0 && folders.slice(1).map(({ path }) => h("option", { value: path })));
    if (found) open ??= firstOpen(folders);
    draw();
  });
  const post = (route, body) => save(() => api("POST", `folders/${route}`, { body }));
  const matter = (text, ...actions) => h("div.matter", null, h("p", null, text), h("div.row", null, actions));

  function withheld({ path, was, flag }) {
    const settle = (value) => () => save({ folder: path, flag, value });
    const text = [
      h("strong", null, path),
      ` holds notes from ${was}, so agents may not ${flag} there until you decide.`,
    ];
    return matter(text, busyButton("Keep it so", settle(false)), busyButton(`Let them ${flag}`, settle(true)));
  }

  function stray({ folder, read, write }) {
    const to = h("input", {
      list: "folders",
      placeholder: "Another folder",
      "aria-label": `Folder for the rule of ${folder}`,
    });
    const says = Object.entries({ read, write })
      .filter(([, value]) => value != null)
      .map(([flag, value]) => `${flag} ${value ? "on" : "off"}`)
      .join(", ");
    const move = busyButton("Move the rule", () => post("settle", { rule: folder, to: to.value }));
    const text = ["There is a rule (", says, ") for ", h("strong", null, folder), ", which is no folder."];
    return matter(
      text,
      h("span.field", null, to),
      move,
      busyButton("Remove the rule", () => post("settle", { rule: folder, to: null })),
    );
  }

  const absent = (cause) =>
    matter(
      `The file of these rules cannot be read, as ${cause}. The rules that it last held stay in force.`,
      busyButton("Write it again", () => post("rewrite")),
    );

  function draw() {
    const inView = (path) => !path || (open.has(parentOf(path)) && inView(parentOf(path)));
    const shown = folders.filter(({ path }) => (wanted ? path.toLowerCase().includes(wanted) : inView(path)));
    const parents = new Set(folders.filter(({ path }) => path).map(({ path }) => parentOf(path)));
    const head = h(
      "tr",
      null,
      ["Folder", "Notes", "Read", "Write"].map((label) => h("th", { scope: "col" }, label)),
    );
    const rows = shown
      .slice(0, MOST_ROWS)
      .map((folder) => [row(folder, parents.has(folder.path), wanted), exceptions(folder)]);
    redraw(
      table,
      rows.length
        ? h("table.folders", null, h("thead", null, head), h("tbody", null, rows))
        : empty("folder", "No folders", wanted && "None has that name."),
      shown.length > MOST_ROWS &&
        h("p.about.cut", null, `The first ${MOST_ROWS} folders are shown. Filter to find the others.`),
    );
  }

  function row(folder, hasChildren, flat) {
    const { path } = folder;
    const onclick = () => (open.delete(path) || open.add(path), draw());
    const twist = {
      "aria-expanded": String(open.has(path)),
      "aria-label": `Folders in ${nameOf(path)}`,
      "data-key": `open:${path}`,
      onclick,
    };
    const name = h(
      "div.name",
      null,
      hasChildren && !flat ? h("button.twist", twist, icon("chevron")) : h("span.twist"),
      icon(folder.read && !(path && folder.outside) ? "folder" : "lock"),
      h("span", null, flat ? path : nameOf(path)),
      !path && folder.outside && h("small.about", null, "its own notes are hidden"),
    );
    name.style.setProperty("--depth", flat || !path ? 0 : path.split("/").length);
    const cells = [
      h("th", { scope: "row" }, name),
      h("td.number", null, folder.notes.toLocaleString("en")),
      cell(folder, "read"),
      cell(folder, "write"),
    ];
    return h("tr", { class: (!folder.read || folder.outside) && "denied", "data-key": path }, cells);
  }

  /** A folder that is closed names the folders within it that their own rules keep open. */
  function exceptions(folder) {
    const flag = ["read", "write"].find((each) => folder.own[each] === false);
    const within = flag
      ? folders.filter(
          (other) =>
            other.own[flag] && other[flag] && !other.outside && other.path.startsWith(folder.path && `${folder.path}/`),
        )
      : [];
    const close = () => within.forEach(({ path }) => save({ folder: path, flag, value: null }));
    const text = `Agents may still ${flag} ${within.map(({ path }) => path).join(", ")}.`;
    return (
      within.length > 0 &&
      h(
        "tr.exceptions",
        null,
        h(
          "td",
          { colspan: 4 },
          h("div.row", null, text, busyButton(flag === "read" ? "Hide these too" : "Close these too", close)),
        ),
      )
    );
  }

  function cell(folder, flag) {
    if (folder.outside && folder.path)
      return h(
        "td",
        null,
        flag === "read" && h("a.outside-contexts", { href: "#/agents" }, "Hidden: not a chosen context"),
      );
    const [allowed, from] = [folder[flag], folder[`${flag}_source`]];
    const moot = flag === "write" && !folder.read;
    const own = !moot && folder.own[flag] != null;
    const withheld = !own && !allowed && folder.renamed_from;
    const label = `${flag === "read" ? "Read" : "Write"} ${folder.path || "the whole vault"}`;
    // Switching back on only drops the rule. An allowance of its own would keep the folder open when its parent is hidden.
    const inherits =
      !folder.renamed_from && (!folder.path || folders.find(({ path }) => path === parentOf(folder.path))[flag]);
    const box = h("input", {
      type: "checkbox",
      role: "switch",
      checked: allowed,
      disabled: moot,
      "aria-label": label,
      "data-key": label,
      onchange: ({ target }) =>
        save({ folder: folder.path, flag, value: target.checked && inherits ? null : target.checked }),
    });
    const reset = {
      "aria-label": `${label}: inherit again`,
      title: "Set on this folder. Click to inherit again.",
      onclick: ({ currentTarget }) => (
        currentTarget.parentNode.querySelector("input").focus(), save({ folder: folder.path, flag, value: null })
      ),
    };
    let source = h("small", { title: from }, from == null ? "default" : `from ${from ? nameOf(from) : "the vault"}`);
    if (withheld && !moot) source = h("small", { title: folder.renamed_from }, `was ${nameOf(folder.renamed_from)}`);
    else if (own) source = h("button.reset", reset, "set here ×");
    else if (moot) source = h("small", null, "needs read");
    return h("td", null, h("div.permission", { class: !own && "inherited" }, h("label.switch", null, box), source));
  }

  const filter = filterBox(
    "Filter folders",
    "Filter folders",
    (text) => ((wanted = text.trim().toLowerCase()), draw()),
  );
  const about =
    "A folder that agents may not read does not exist for them. Folders inherit from their parent until you set them.";
  return { element: page("Folders", about, notices, filter, table, known) };
}

function unsettled({ folders, problem, absence, strays, enabled, mode }) {
  const undecided = ({ own, read, read_source: source, path }) =>
    own.read == null && !read && source === path ? "read" : "write";
  const withheld = folders
    .filter((folder) => folder.renamed_from)
    .map((folder) => ({ path: folder.path, was: folder.renamed_from, flag: undecided(folder) }));
  return [
    problem && ["notice", `Agents can read nothing, as ${problem}`],
    absence && ["absent", absence],
    ...withheld.map((folder) => ["withheld", folder]),
    ...strays.map((rule) => ["stray", rule]),
    !enabled && ["remark", "Agent access is off, so for now they read nothing."],
    enabled && mode === "read" && ["remark", "Agents are in read mode, so for now they write nowhere."],
  ].filter(Boolean);
}

/** A small tree starts open. A large one opens just far enough to show each rule. */
function firstOpen(folders) {
  const open = new Set([""]);
  for (const { path } of folders.length > OPEN_WHOLE_TREE ? folders.filter(hasRule) : folders) {
    for (let above = parentOf(path); above; above = parentOf(above)) open.add(above);
  }
  return open;
}

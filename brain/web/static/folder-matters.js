// What the owner has to settle among the folders: renames, withheld folders, and rules whose folder is gone.

import { api } from "./api.js";
import { busyButton, count, h, notice } from "./dom.js";

/** @typedef {"read" | "write"} Flag */

/**
 * A row of /api/folders.
 * @typedef {object} Folder
 * @property {string} path It is "" for the vault's root.
 * @property {number} notes
 * @property {boolean} read
 * @property {boolean} write
 * @property {string | null} read_source The folder whose rule decides, or null for the default.
 * @property {string | null} write_source
 * @property {Record<Flag, boolean | null>} own What the folder's own rule says. Null is inherited.
 * @property {Partial<Record<Flag, string>>} origins The folder whose restriction came here with its notes.
 * @property {number} withheld_files
 * @property {boolean} outside Whether it lies outside the chosen contexts.
 */

/** @type {Flag[]} */
export const FLAGS = ["read", "write"];

/**
 * Whether a folder is closed only because of where its notes came from.
 * @param {Folder} folder
 * @param {Flag} flag
 */
export function isWithheld(folder, flag) {
  return flag in folder.origins && folder.own[flag] == null && (flag === "read" || folder.read);
}

const strong = (text) => h("strong", null, text);
const matter = (key, text, ...actions) =>
  h("div.matter", { "data-key": key }, h("p", null, text), h("div.row", null, actions));
const remark = (text) => h("p.about", null, text, " See ", h("a", { href: "#/agents" }, "Agents"), ".");
const post = (route, body) => () => api("POST", `folders/${route}`, { body });

/** Return what stands above the table. `save` is that of `watchSetting`. */
export function matters({ folders, problem, absence, strays, enabled, mode }, save) {
  if (problem) return notice(`Agents can read nothing, as ${problem}`);
  const withheld = folders.filter((folder) => FLAGS.some((flag) => isWithheld(folder, flag)));
  // A folder's rename is one matter, though it leaves both a withheld folder and a rule with none.
  const oldRuleOf = (folder) => strays.find((rule) => rule.heir === folder.path);
  const told = new Set(withheld.map(oldRuleOf));
  const rules = strays.filter((rule) => !told.has(rule));
  const options = () => folders.slice(1).map(({ path }) => h("option", { value: path }));
  return [
    absence && absentFile(absence, save),
    withheld.map((folder) => withheldFolder(folder, oldRuleOf(folder), save)),
    folders.filter((folder) => folder.withheld_files > 0).map((folder) => withheldFiles(folder, save)),
    rules.map((rule) => (rule.heir ? renamed(rule, folders, save) : stray(rule, save))),
    rules.length > 0 && h("datalist", { id: "folders" }, options()),
    !enabled && remark("Agent access is off, so for now they read nothing."),
    enabled && mode === "read" && remark("Agents are in read mode, so for now they write nowhere."),
  ];
}

function absentFile(cause, save) {
  const text = `The file of these rules cannot be read, as ${cause}. The rules that it last held stay in force.`;
  const rewrite = busyButton("Write it again", () => save(post("rewrite")));
  return matter("absent", text, rewrite);
}

/** @param {Folder} folder */
function withheldFolder(folder, oldRule, save) {
  const { path } = folder;
  const flags = FLAGS.filter((flag) => flag in folder.origins && folder.own[flag] == null);
  const [first] = flags;
  const origin = folder.origins[first] || "a hidden folder";

  function decide(decided, value) {
    const changes = decided.map((flag) => ({ folder: path, flag, value }));
    if (oldRule) changes.push(post("settle", { rule: oldRule.folder, to: null }));
    return Promise.all(changes.map(save));
  }

  const cause = oldRule ? `${origin}, which is gone` : origin;
  const text = [strong(path), ` holds notes from ${cause}, so agents may not ${first} there until you decide.`];
  const keep = busyButton("Keep it so", () => decide(flags, false));
  const allow = busyButton(`Let them ${first}`, () => decide([first], true));
  return matter(`withheld ${path}`, text, keep, allow);
}

/** @param {Folder} folder */
function withheldFiles({ path, withheld_files: files }, save) {
  const text = [
    strong(path),
    ` has ${count(files, "file")} from a hidden folder, which agents do not see there either.`,
  ];
  const allow = busyButton("Let them read all of it", () => save({ folder: path, flag: "read", value: true }));
  return matter(`files ${path}`, text, allow);
}

function inWords(rule) {
  const set = FLAGS.filter((flag) => rule[flag] != null);
  return set.map((flag) => `${flag} ${rule[flag] ? "on" : "off"}`).join(", ");
}

const moveRule = (rule, to, save) => save(post("settle", { rule: rule.folder, to }));

/** @param {Folder[]} folders */
function renamed(rule, folders, save) {
  const own = folders.find(({ path }) => path === rule.heir)?.own;
  const hasFollowed = FLAGS.every((flag) => rule[flag] == null || rule[flag] === own?.[flag]);
  const rename = [strong(rule.folder), " was renamed to ", strong(rule.heir)];
  const remove = busyButton("Remove the old rule", () => moveRule(rule, null, save));
  if (hasFollowed) return matter(rule.folder, [rename, `, which has its rule now (${inWords(rule)}).`], remove);
  const move = busyButton("Move the rule there", () => moveRule(rule, rule.heir, save));
  return matter(rule.folder, [rename, `, but its rule (${inWords(rule)}) has stayed behind.`], move, remove);
}

function stray(rule, save) {
  function onsubmit(event) {
    event.preventDefault();
    moveRule(rule, event.currentTarget.elements.to.value, save);
  }
  const label = `Folder for the rule of ${rule.folder}`;
  const to = h("input", {
    name: "to",
    list: "folders",
    required: true,
    placeholder: "Another folder",
    "aria-label": label,
  });
  const move = h("form.row", { onsubmit }, h("span.field", null, to), h("button", null, "Move the rule"));
  const remove = busyButton("Remove the rule", () => moveRule(rule, null, save));
  const text = [`There is a rule (${inWords(rule)}) for `, strong(rule.folder), ", which is no folder."];
  return matter(rule.folder, text, move, remove);
}

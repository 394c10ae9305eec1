// The state of the index, the password, and how the console looks.

import { becomeOwner, get, signOut, watch } from "./api.js";
import {
  attempt,
  busy,
  card,
  count,
  fill,
  h,
  noteAddress,
  notice,
  page,
  redraw,
  segments,
  sentence,
  toast,
} from "./dom.js";

const THEME = "brain-theme";
const PAGE_NAMES = { agents: "Agents", folders: "Folders" };

export function applyTheme(theme = localStorage.getItem(THEME) ?? "auto") {
  localStorage.setItem(THEME, theme);
  document.documentElement.dataset.theme = theme;
}

export function settingsPage(signal) {
  const index = h("div.stack.awaited");
  const password = h("div.stack.awaited");
  watch(
    "status",
    signal,
    (status, error) => {
      redraw(
        index,
        error ? notice(error.message) : [status.notices.map(advice), indexCard(status), problemsCard(status)],
      );
    },
    2,
  );

  const showPassword = () =>
    get("auth/status", null, signal).then(
      ({ passwordSet }) => fill(password, passwordCard(passwordSet, showPassword)),
      (error) => fill(password, notice(error.message)),
    );
  showPassword();

  const themes = segments(
    "Theme",
    { auto: "System", light: "Light", dark: "Dark" },
    localStorage.getItem(THEME),
    applyTheme,
  );
  const browser = card(
    "This browser",
    null,
    h("div.row.spread", null, themes, h("button", { onclick: () => attempt(signOut) }, "Sign out")),
  );
  return {
    element: page("Settings", "The state of the index, and who may open this console.", index, password, browser),
  };
}

/** A notice that a page can settle leads there. */
function advice({ text, page }) {
  const element = notice(text);
  if (page) element.lastElementChild?.append(" ", h("a", { href: `#/${page}` }, `Open ${PAGE_NAMES[page]}`));
  return element;
}

function indexCard(status) {
  const { files, files_pending: unread, pending, model, destination, withheld } = status;
  const total = Math.max(files + unread, pending);
  const done = total - pending;
  const running = [status.activity || status.runtime, status.fallback_reason].filter(Boolean).join("; ");
  const kept = withheld ? `, except ${count(withheld, "file")} that agents may not read` : "";
  const leftOut = status.not_served_by
    .map((table) => `. This vault is not one of those that [${table}] serves`)
    .join("");
  const facts = {
    Vault: status.vault,
    Holds: [count(status.notes, "note"), count(status.attachments, "attachment"), count(status.chunks, "passage")].join(
      ", ",
    ),
    Model: model === "none" ? "None, so search goes by words alone" : `${model}${running && ` (${running})`}`,
    Reranker: status.reranker === "none" ? "None" : `${status.reranker} (${status.reranker_state})`,
    "Your text": (destination ? `Is sent to ${destination}${kept}` : "Stays on this machine") + leftOut,
    Watcher: status.watcher.replace(/^./, (first) => first.toUpperCase()),
  };
  return card(
    "Index",
    indexState(status),
    h("p.figure", null, h("strong", null, done.toLocaleString("en")), ` of ${count(total, "file")} indexed`),
    h("progress", { max: total || 1, value: total ? done : 1, "aria-label": "Files indexed" }),
    h(
      "dl.facts",
      null,
      Object.entries(facts).map(([name, value]) => h("div", null, h("dt", null, name), h("dd", null, value))),
    ),
  );
}

function indexState(status) {
  if (status.index_error || status.model_error) return h("span.chip.bad", null, "Stopped");
  if (status.pending || !status.synced) return h("span.chip.busy", null, "Indexing");
  return h("span.chip.both", null, "Up to date");
}

function problemsCard({ problems, problems_total: total }) {
  const row = ({ path, reason }) =>
    h("li", { "data-key": path }, h("a", { href: noteAddress(path) }, path), h("p.about", null, sentence(reason)));
  const shown = h(
    "span.chip.busy",
    null,
    total > problems.length ? `${problems.length} of ${total.toLocaleString("en")}` : total,
  );
  return total > 0 && card("Notes with problems", shown, h("ul.problems", null, problems.map(row)));
}

function passwordCard(isSet, done) {
  const field = (autocomplete, minlength) => h("input", { type: "password", autocomplete, minlength, required: true });
  const current = field("current-password");
  const chosen = field("new-password", 8);
  const repeated = field("new-password", 8);
  const message = h("div");
  const submit = h("button.primary", null, isSet ? "Change password" : "Set password");

  function onsubmit(event) {
    event.preventDefault();
    busy(submit, () => save(chosen.value));
  }

  /** @param {string | null} password Null removes it. */
  async function save(password) {
    try {
      if (password !== null && password !== repeated.value)
        throw new Error("The two new passwords differ. Type them again.");
      await becomeOwner("PUT", "password", { current: current.value, password });
      toast(`Password ${password === null ? "removed" : "saved"}. All other logins and OAuth grants have ended.`);
      done();
    } catch (error) {
      fill(message, notice(error.message));
    }
  }
  const labelled = (label, input) => h("label.field", null, label, input);
  const about = isSet
    ? [
        "It opens this console, so keep it to yourself. Give agents ",
        h("a", { href: "#/agents" }, "a token"),
        ". Changing or removing it ends every login and OAuth grant. Tokens do not depend on it.",
      ]
    : [
        "Without one, the console opens only by its one-time link. Give agents ",
        h("a", { href: "#/agents" }, "a token"),
        ", never the password.",
      ];
  return card(
    "Password",
    h("span.chip", { class: isSet && "both" }, isSet ? "Set" : "Not set"),
    h("p.about", null, about),
    h(
      "form.stack",
      { onsubmit },
      h(
        "div.fields",
        null,
        isSet && labelled("Current password", current),
        labelled("New password", chosen),
        labelled("Repeat it", repeated),
      ),
      message,
      h(
        "div.row",
        null,
        submit,
        isSet &&
          h(
            "button",
            { type: "button", onclick: () => current.reportValidity() && busy(submit, () => save(null)) },
            "Remove password",
          ),
      ),
    ),
  );
}

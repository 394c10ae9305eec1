// Whether agents may connect, what they may do, and how to connect one.

import { get, watchSetting } from "./api.js";
import { card, copyable, copyButton, fill, h, notice, page, redraw, segments, sentence, toggle } from "./dom.js";
import { tokensCard } from "./tokens.js";

export const MODES = {
  read: ["Read", "Search and read. Nothing changes."],
  add: ["Add", "Also create pages and contexts."],
  write: ["Write", "Also edit and move notes. Every change can be undone."],
};

const LAST_CONTEXTS = "brain-last-contexts";
const remember = (contexts) => localStorage.setItem(LAST_CONTEXTS, JSON.stringify(contexts));

export function agentsPage(signal) {
  const [settings, connect] = [h("div.stack"), h("div.stack")];

  const save = watchSetting("access", signal, (access, error) => {
    redraw(settings, error ? notice(error.message) : [access.notices.map(notice), accessCard(access, save)]);
  });

  get("clients", null, signal).then(
    (found) => fill(connect, clientsCard(found), promptCard(found.prompt)),
    (error) => fill(connect, notice(error.message)),
  );
  return {
    element: page(
      "Agents",
      "Decide what agents may do with this vault, then connect one.",
      settings,
      connect,
      tokensCard(signal, MODES),
    ),
  };
}

function accessCard({ enabled, mode, allowedContexts: allowed, contexts, documents }, save) {
  const choice = ([value, [label, about]]) => {
    const input = h("input", {
      type: "radio",
      name: "mode",
      checked: value === mode,
      "data-key": value,
      onchange: () => save({ mode: value }),
    });
    return h("label.choice", null, input, h("strong", null, label), h("span", null, about));
  };
  const context = (name) => {
    function onchange({ target }) {
      const allowedContexts = [...target.closest(".picks").querySelectorAll(":checked")].map((box) => box.value);
      remember(allowedContexts);
      save({ allowedContexts });
    }
    return h(
      "label.pick",
      null,
      h("input", {
        type: "checkbox",
        value: name,
        checked: allowed.includes(name),
        "data-key": `context:${name}`,
        onchange,
      }),
      name,
    );
  };
  if (allowed) remember(allowed);
  const ticked = () =>
    JSON.parse(localStorage.getItem(LAST_CONTEXTS) ?? "[]").filter((name) => contexts.includes(name));
  const reach = segments(
    "Contexts",
    { all: "The whole vault", some: "Chosen contexts" },
    allowed ? "some" : "all",
    (value) => save({ allowedContexts: value === "all" ? null : ticked() }),
  );
  const about = allowed
    ? "A context is a top-level folder. Notes at the vault's root stay hidden."
    : "Except for the folders that you hide.";
  const power = toggle(enabled ? "On" : "Off", {
    checked: enabled,
    "aria-label": "Agent access",
    "data-key": "enabled",
    onchange: (event) => save({ enabled: event.target.checked }),
  });
  const readsDocuments = toggle("Documents", {
    checked: documents,
    "data-key": "documents",
    onchange: (event) => save({ documents: event.target.checked }),
  });
  return card(
    "Access",
    power,
    h(
      "p.about",
      null,
      enabled
        ? "Turning this off refuses every agent, in all your vaults."
        : "Every agent is refused. Turning this on opens this vault alone, with the settings below.",
    ),
    h("fieldset", null, h("legend", null, "Agents may"), h("div.choices", null, Object.entries(MODES).map(choice))),
    h(
      "fieldset",
      null,
      h("legend", null, "Agents see"),
      h("div.row", null, reach, h("p.about", null, about)),
      allowed && h("div.picks", null, [...new Set([...contexts, ...allowed])].map(context)),
    ),
    h(
      "fieldset",
      null,
      h("legend", null, "Agents also read"),
      h(
        "div.row",
        null,
        readsDocuments,
        h(
          "p.about",
          null,
          "Office files, tables, saved pages, mail and the like. Tokens made before keep what they had.",
        ),
      ),
    ),
  );
}

function clientsCard({ clients }) {
  const shown = h("div.stack");
  function show(name) {
    const { where, text } = clients.find((client) => client.name === name);
    fill(shown, h("p.about", null, sentence(where)), copyable(text));
  }
  show(clients[0].name);
  const names = Object.fromEntries(clients.map(({ name, title }) => [name, title]));
  return card("Connect a client", null, segments("Client", names, clients[0].name, show), shown);
}

function promptCard(prompt) {
  return card(
    "Or let an agent connect itself",
    copyButton("Copy prompt", prompt, "primary"),
    h("details", null, h("summary", null, "Read the prompt"), h("pre.code.wrapped", null, prompt)),
  );
}

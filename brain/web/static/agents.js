// Whether agents may connect, what they may do, and how to connect one.

import { get, watchSetting } from "./api.js";
import { briefingCard } from "./briefing.js";
import { card, copyable, copyButton, fill, h, notice, page, redraw, segments, sentence, toggle } from "./dom.js";
import { MODES, modeChoice } from "./modes.js";
import { tokensCard } from "./tokens.js";

const LAST_CONTEXTS = "brain-last-contexts";
const ABOUT = "Decide what agents may do with this vault, then connect one.";

export function agentsPage(signal) {
  const settings = h("div.stack.awaited");
  const connect = h("div.stack.awaited");

  const save = watchSetting("access", signal, (access, error) => {
    redraw(settings, error ? notice(error.message) : [access.notices.map(notice), accessCard(access, save)]);
  });

  get("clients", null, signal).then(
    (found) => fill(connect, clientsCard(found), promptCard(found.prompt)),
    (error) => fill(connect, notice(error.message)),
  );
  return { element: page("Agents", ABOUT, settings, connect, briefingCard(signal), tokensCard(signal)) };
}

const fieldset = (legend, ...content) => h("fieldset", { "data-key": legend }, h("legend", null, legend), content);

function accessCard(access, save) {
  const { enabled, mode, documents } = access;
  const power = toggle(enabled ? "On" : "Off", {
    checked: enabled,
    "aria-label": "Agent access",
    onchange: (event) => save({ enabled: event.target.checked }),
  });
  const aboutPower = enabled
    ? "Turning this off refuses every agent, in all your vaults."
    : "Every agent is refused. Turning this on opens this vault alone, with the settings below.";
  const modes = Object.keys(MODES).map((each) => modeChoice(each, each === mode));
  const readsDocuments = toggle("Documents", {
    checked: documents,
    onchange: (event) => save({ documents: event.target.checked }),
  });
  const aboutDocuments = "Office files, tables, saved pages, mail and the like. Tokens made before keep what they had.";
  return card(
    "Access",
    power,
    h("p.about", null, aboutPower),
    fieldset("Agents may", h("div.choices", { onchange: (event) => save({ mode: event.target.value }) }, modes)),
    fieldset("Agents see", contextsChoice(access, save)),
    fieldset("Agents also read", h("div.row", null, readsDocuments, h("p.about", null, aboutDocuments))),
  );
}

/** The browser remembers the chosen contexts, so that a look at "The whole vault" does not lose them. */
function contextsChoice({ allowedContexts: allowed, contexts, missingContexts: missing }, save) {
  const remember = (names) => localStorage.setItem(LAST_CONTEXTS, JSON.stringify(names));
  const remembered = () => JSON.parse(localStorage.getItem(LAST_CONTEXTS) ?? "[]").filter((n) => contexts.includes(n));
  if (allowed) remember(allowed);

  function onchange({ currentTarget }) {
    const allowedContexts = [...currentTarget.querySelectorAll(":checked")].map((box) => box.value);
    remember(allowedContexts);
    save({ allowedContexts });
  }

  function pick(name) {
    const box = h("input", { type: "checkbox", value: name, checked: allowed.includes(name) });
    const flaw = missing.includes(name) && h("span.chip.bad", null, "no such folder");
    return h("label.pick", { "data-key": name }, box, name, flaw);
  }

  const options = { all: "The whole vault", some: "Chosen contexts" };
  const choose = (value) => save({ allowedContexts: value === "all" ? null : remembered() });
  const about = allowed
    ? "A context is a top-level folder. Notes at the vault's root stay hidden."
    : ["Except for the ", h("a", { href: "#/folders" }, "folders that you hide"), "."];
  const advice = `There is no folder ${missing.join(" or ")}. If it was renamed, agents see it again once you tick its new name.`;
  return [
    h("div.row", null, segments("Contexts", options, allowed ? "some" : "all", choose), h("p.about", null, about)),
    allowed && h("div.picks", { onchange }, [...new Set([...contexts, ...allowed])].map(pick)),
    missing.length > 0 && notice(advice),
  ];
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

// MCP over HTTP: its address, and the tokens and OAuth grants that open it.

import { api, watch } from "./api.js";
import { attempt, busy, busyButton, card, copyable, fill, h, notice, redraw, sentence, toast, when } from "./dom.js";
import { MODES } from "./modes.js";

const LIFETIMES = [
  ["1", "1 day"],
  ["90", "90 days"],
  ["365", "1 year"],
  ["", "Until revoked"],
];
const FIRST_TOKEN = "first-start";
const WHO = {
  token: "Each client needs a token. It opens this vault as agents have it now, and gains nothing when you allow more.",
  open: "This server was started with --open: every program and account on this machine may connect without a token.",
  disabled: "This server was started without MCP.",
};

export function tokensCard(signal) {
  const about = h("div.stack.awaited");
  const list = h("ul.tokens");
  const form = newTokenForm(() => reload());

  const reload = watch("tokens", signal, (found, error) => {
    if (error) return redraw(about, notice(error.message));
    const who = found.mcp === "open" ? notice(WHO.open) : h("p.about", null, WHO[found.mcp]);
    redraw(about, who, found.mcp !== "disabled" && copyable(`${location.origin}/mcp`));
    redraw(
      list,
      found.tokens.map((token) => row(token, found.vault, revoke)),
    );
    form.offer(found.modes);
  });
  // The modes on offer follow the vault's.
  addEventListener("settings-changed", reload, { signal });

  async function revoke(name) {
    await attempt(() => api("DELETE", "tokens", { body: { name } }), `${name} is revoked.`);
    form.forget(name);
    await reload();
  }

  return card("Over HTTP", null, about, list, form.element);
}

function row({ name, kind, vaults, expires, expired, missing_contexts: missing }, served, revoke) {
  function rights({ mode, contexts, vault }) {
    const within = contexts ? ` in ${contexts.join(", ") || "no context"}` : "";
    if (vault === served) return `At most ${mode}${within}${vaults.length > 1 ? ", in this vault" : ""}`;
    return `At most ${mode}${within}, in ${vault ?? "no vault yet"}`;
  }
  const expiry = expires && [expired ? " · expired " : " · expires ", when(expires)];
  const flaw = `There is no folder ${missing.join(" or ")}. If it was renamed, revoke this and connect the client again.`;
  const who = h(
    "div",
    null,
    h("strong", null, name),
    " ",
    kind === "oauth" && h("span.chip.meaning", null, "OAuth"),
    h("small", null, vaults.map(rights).join(" · "), expiry),
    name === FIRST_TOKEN && h("small", null, sentence("`brain serve` made and printed this one at its first start.")),
    missing.length > 0 && h("small.flaw", null, flaw),
  );
  const button = busyButton("Revoke", () => revoke(name), { "aria-label": `Revoke ${name}` });
  return h("li", { "data-key": name }, who, button);
}

const select = (options) =>
  h(
    "select",
    null,
    options.map(([value, label]) => h("option", { value }, label)),
  );

const field = (label, input) => h("label.field", null, label, input);

/** The form has one place for its outcome, so a new token takes the place of an earlier error. */
function newTokenForm(afterCreating) {
  const name = h("input", { required: true, maxlength: 40, autocomplete: "off", placeholder: "Such as laptop" });
  const mode = select(Object.entries(MODES).map(([value, { label }]) => [value, label]));
  const days = select(LIFETIMES);
  days.value = "90";
  const button = h("button", null, "Create a token");
  const outcome = h("div.stack");
  let shownFor = "";

  async function create() {
    const body = { name: name.value.trim(), mode: mode.value, days: Number(days.value) || null };
    try {
      const { token } = await api("POST", "tokens", { body });
      await afterCreating();
      fill(outcome, secret(body.name, token));
      toast(`${body.name} has a token.`);
      shownFor = body.name;
      name.value = "";
      outcome.querySelector("button")?.focus({ preventScroll: true });
    } catch (error) {
      fill(outcome, notice(error.message));
    }
    outcome.scrollIntoView({ block: "center" });
  }

  function onsubmit(event) {
    event.preventDefault();
    busy(button, create);
  }

  /** Offer only those modes. */
  function offer(modes) {
    for (const option of mode.options) option.disabled = !modes.includes(option.value);
    if (!modes.includes(mode.value)) mode.value = "read";
  }

  /** Stop showing the secret of a token that has been revoked. */
  function forget(revoked) {
    if (revoked === shownFor) fill(outcome);
  }

  const fields = [field("Who holds it", name), field("May at most", mode), field("Lasts", days)];
  const element = h("div.stack", null, h("form.row.new-token", { onsubmit }, fields, button), outcome);
  return { element, offer, forget };
}

function secret(name, token) {
  const about = h("p", null, "Give this header to ", h("strong", null, name), ". Copy it now: it is shown only once.");
  return h("div.secret", null, about, copyable(`Authorization: Bearer ${token}`));
}

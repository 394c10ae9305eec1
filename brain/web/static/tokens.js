// MCP over HTTP: its address, and the tokens and OAuth grants that open it.

import { api, watch } from "./api.js";
import { attempt, busy, busyButton, card, copyable, fill, h, notice, reconcile, when } from "./dom.js";

const LIFETIMES = { 90: "90 days", 1: "1 day", 365: "1 year", "": "Until revoked" };
const WHO = {
  token: "Each client needs a token. It opens this vault as agents have it now, and gains nothing when you allow more.",
  open: "This server was started with --open: every program and account on this machine may connect without a token.",
  disabled: "This server was started without MCP.",
};

export function tokensCard(signal, modes) {
  const [about, list, secret] = [h("div.stack"), h("ul.tokens"), h("div.stack")];
  const reload = watch("tokens", signal, (found, error) => {
    if (error) return fill(about, notice(error.message));
    const who = found.mcp === "open" ? notice(WHO.open) : h("p.about", null, WHO[found.mcp]);
    fill(about, who, found.mcp !== "disabled" && copyable(`${location.origin}/mcp`));
    for (const option of mode.options) option.disabled = !found.modes.includes(option.value);
    if (!found.modes.includes(mode.value)) mode.value = "read";
    reconcile(
      list,
      found.tokens,
      (token) => JSON.stringify(token),
      (token) => row(token, found.vault),
    );
  });

  function row({ name, kind, vaults, expires, expired }, served) {
    async function revoke() {
      await attempt(() => api("DELETE", "tokens", { body: { name } }), `${name} is revoked.`);
      if (secret.dataset.name === name) fill(secret);
      await reload();
    }
    function rights({ mode, contexts, vault }) {
      const within = contexts ? ` in ${contexts.join(", ") || "no context"}` : "";
      if (vault === served) return `At most ${mode}${within}${vaults.length > 1 ? ", in this vault" : ""}`;
      return `At most ${mode}${within}, in ${vault ?? "no vault yet"}`;
    }
    const facts = h(
      "small",
      null,
      vaults.map(rights).join(" · "),
      expires && [expired ? " · expired " : " · expires ", when(expires)],
    );
    const who = h(
      "div",
      null,
      h("strong", null, name),
      " ",
      kind === "oauth" && h("span.chip.meaning", null, "OAuth"),
      facts,
    );
    return h("li", null, who, busyButton("Revoke", revoke, { "aria-label": `Revoke ${name}` }));
  }

  // The modes on offer follow the vault's.
  addEventListener("settings-changed", reload, { signal });

  const choice = (options) =>
    h(
      "select",
      null,
      options.map(([value, label]) => h("option", { value }, label)),
    );
  const name = h("input", { required: true, maxlength: 40, autocomplete: "off" });
  const mode = choice(Object.entries(modes).map(([value, [label]]) => [value, label]));
  const days = choice(Object.entries(LIFETIMES));
  days.value = "90";
  const button = h("button", null, "Create a token");
  async function create() {
    const { token } = await api("POST", "tokens", {
      body: { name: name.value, mode: mode.value, days: Number(days.value) || null },
    });
    fill(secret, copyable(`Authorization: Bearer ${token}`), h("p.about", null, "It is shown only now."));
    [secret.dataset.name, name.value] = [name.value.trim(), ""];
    await reload();
  }
  const field = (label, input) => h("label.field", null, label, input);
  const onsubmit = (event) => (event.preventDefault(), busy(button, () => attempt(create)));
  const form = h(
    "form.row.new-token",
    { onsubmit },
    field("Who holds it", name),
    field("May at most", mode),
    field("Lasts", days),
    button,
  );
  return card("Over HTTP", null, about, list, form, secret);
}

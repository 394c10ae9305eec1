// The page on which the owner lets an OAuth client in, or turns it away.

import { MODES } from "./agents.js";
import { api } from "./api.js";
import { card, fill, h, notice, page, segments } from "./dom.js";

const root = document.getElementById("app");
const id = location.hash.slice(1);
// The browser may be a phone's or a borrowed one, so this key opens only the consent, and is stored nowhere.
let consentKey;

async function start() {
  try {
    ask(await api("GET", "consent", { query: { id }, consentKey }));
  } catch (error) {
    if (error.code === "login_required") return signIn();
    fill(root, h("main.sign-in", null, h("h1", null, "Nothing was connected"), notice(error.message)));
  }
}

function signIn() {
  const message = h("div");
  const password = h("input", { type: "password", autocomplete: "current-password", required: true });
  async function onsubmit(event) {
    event.preventDefault();
    try {
      consentKey = (await api("POST", "auth/consent", { body: { password: password.value } })).key;
      start();
    } catch (error) {
      fill(message, notice(error.message));
      password.select();
    }
  }
  const form = h(
    "form",
    { onsubmit },
    h("label.field", null, "Password", password),
    h("button.primary", null, "Sign in"),
  );
  const about = h("p", null, "A client asks to use your notes. You decide on the next page.");
  fill(
    root,
    h(
      "main.sign-in",
      null,
      h("img.logo", { src: "/static/icon.svg", alt: "" }),
      h("h1", null, "Sign in to brain"),
      message,
      form,
      about,
    ),
  );
  password.focus();
}

function ask({ client, redirect, destination, vault, modes, contexts }) {
  const message = h("div.stack");
  const choice = (mode) =>
    h(
      "label.choice",
      null,
      h("input", { type: "radio", name: "mode", value: mode, checked: mode === "read" }),
      h("strong", null, MODES[mode][0]),
      h("span", null, MODES[mode][1]),
    );
  const choices = h("div.choices", null, modes.map(choice));
  const picks = h("div.stack");
  const pick = (name) => h("label.pick", null, h("input", { type: "checkbox", value: name }), name);
  const reach = segments("Contexts", { all: "All that agents may see", some: "Chosen contexts" }, "all", (value) =>
    fill(picks, value === "some" && h("div.picks", null, contexts.map(pick))),
  );
  const checked = (within) => [...within.querySelectorAll(":checked")].map((input) => input.value);

  async function decide(allow) {
    const body = { id, mode: allow ? checked(choices)[0] : null, contexts: picks.firstChild && checked(picks) };
    try {
      const answer = await api("POST", "consent", { body, consentKey });
      fill(
        root,
        h(
          "main.sign-in",
          null,
          h("h1", null, allow ? "Connected" : "Denied"),
          h("p", null, "You can close this page."),
        ),
      );
      location.replace(answer.redirect);
    } catch (error) {
      if (error.code === "login_required") return signIn();
      fill(message, notice(error.message));
    }
  }

  const buttons = h(
    "div.row",
    null,
    h("button.primary", { onclick: () => decide(true) }, "Allow"),
    h("button", { onclick: () => decide(false) }, "Deny"),
  );
  const content = [
    card(
      "Who asks",
      null,
      h("p", null, "It calls itself ", h("strong", null, h("bdi", null, client)), ". Any client can choose any name."),
      h("p", null, "Access goes to ", h("strong", null, destination), ", at this address:"),
      h("pre.code.wrapped", null, redirect),
    ),
    card(
      "What it gets",
      null,
      h("fieldset", null, h("legend", null, "It may"), choices),
      h("fieldset", null, h("legend", null, "It sees"), reach, picks),
      h(
        "p.about",
        null,
        "Hidden folders stay hidden, and it never gets the console. ",
        h("code", null, "brain token revoke"),
        " ends its access.",
      ),
    ),
  ];
  fill(
    root,
    h(
      "main",
      null,
      page(
        ["Connect a client to ", vault, "?"],
        "Allow this only if you have just started it yourself.",
        content,
        message,
        buttons,
      ),
    ),
  );
}

// Back must not bring a page that is still signed in.
addEventListener("pageshow", (event) => event.persisted && location.reload());
addEventListener("hashchange", () => location.reload());
start();

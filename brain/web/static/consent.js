// The page on which the owner lets an OAuth client in, or turns it away.

import { api } from "./api.js";
import { byId, card, fill, h, notice, page, segments, sentence } from "./dom.js";
import { modeChoice } from "./modes.js";
import { drawSignIn } from "./sign-in.js";

const root = byId("app");
const id = location.hash.slice(1);
// The browser may be a phone's or a borrowed one, so this key opens only the consent, and is stored nowhere.
let consentKey;

async function start() {
  try {
    ask(await api("GET", "consent", { query: { id }, consentKey }));
  } catch (error) {
    if (error.code === "login_required") return askForPassword();
    showOutcome("Nothing was connected", notice(error.message));
  }
}

const showOutcome = (title, text) => fill(root, h("main.sign-in", null, h("h1", null, title), text));

function askForPassword() {
  async function signIn(password) {
    consentKey = (await api("POST", "auth/consent", { body: { password } })).key;
    start();
  }
  drawSignIn(root, { signIn, hint: "A client asks to use your notes. You decide on the next page." });
}

/** With an `obstacle`, such as that agent access is off, the request can only be denied. */
function ask(question) {
  const { vault, obstacle } = question;
  const message = h("div.stack");
  const rights = rightsCard(question);

  /** @param {{mode: string | null}} decision A mode of null denies. */
  async function decide(decision) {
    try {
      const answer = await api("POST", "consent", { body: { id, ...decision }, consentKey });
      showOutcome(decision.mode ? "Connected" : "Denied", h("p", null, "You can close this page."));
      location.replace(answer.redirect);
    } catch (error) {
      if (error.code === "login_required") return askForPassword();
      fill(message, notice(error.message));
    }
  }

  const allow = obstacle
    ? h("button", { onclick: start }, "Check again")
    : h("button.primary", { onclick: () => decide(rights.chosen()) }, "Allow");
  const buttons = h("div.row", null, allow, h("button", { onclick: () => decide({ mode: null }) }, "Deny"));
  const offer = obstacle ? notice(`It cannot be allowed at present. ${obstacle}`) : rights.element;
  const about = "Allow this only if you have just started it yourself.";
  const content = page(`Connect a client to ${vault}?`, about, clientCard(question), offer, message, buttons);
  fill(root, h("main", null, content));
}

function clientCard({ client, destination, redirect }) {
  return card(
    "Who asks",
    null,
    h("p", null, "It calls itself ", h("strong", null, h("bdi", null, client)), ". Any client can choose any name."),
    h("p", null, "Access goes to ", h("strong", null, destination), ", at this address:"),
    h("pre.code.wrapped", null, redirect),
  );
}

function rightsCard({ modes, contexts }) {
  const choices = h(
    "div.choices",
    null,
    modes.map((mode) => modeChoice(mode, mode === "read")),
  );
  const picks = h("div.stack");
  const pick = (name) => h("label.pick", null, h("input", { type: "checkbox", value: name }), name);
  const reach = segments("Contexts", { all: "All that agents may see", some: "Chosen contexts" }, "all", (value) =>
    fill(picks, value === "some" && h("div.picks", null, contexts.map(pick))),
  );
  const about = "Hidden folders stay hidden, and it never gets the console. `brain token revoke` ends its access.";
  const element = card(
    "What it gets",
    null,
    h("fieldset", null, h("legend", null, "It may"), choices),
    h("fieldset", null, h("legend", null, "It sees"), reach, picks),
    h("p.about", null, sentence(about)),
  );
  const checked = (within) => [...within.querySelectorAll(":checked")].map((input) => input.value);
  const chosen = () => ({ mode: checked(choices)[0], contexts: picks.firstChild ? checked(picks) : null });
  return { element, chosen };
}

// Back must not bring a page that is still signed in.
addEventListener("pageshow", (event) => event.persisted && location.reload());
addEventListener("hashchange", () => location.reload());
start();

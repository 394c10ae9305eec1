// What an agent is told first: the briefing, under the rules that agents have now.

import { coalesced, watch } from "./api.js";
import { card, count, h, noteAddress, notice, redraw, segments, sentence } from "./dom.js";

const KINDS = { tool: "When it asks", hook: "By the start hook" };
const ABOUT = {
  tool: "Agents are told to call `get_briefing` first. It quotes your conventions, if you write them in `AGENTS.md`.",
  hook: "`brain hook start` gives this before the first message. It quotes no text that an agent could have written.",
};

export function briefingCard(signal) {
  const shown = h("div.stack.awaited");
  let kind = "tool";

  function draw(briefing, error) {
    if (error) return redraw(shown, failure(error));
    const { text, tokens, truncated, sources, warnings } = briefing;
    const size = `It is about ${count(tokens, "token")} long${truncated ? ", cut to fit its budget" : ""}.`;
    redraw(
      shown,
      h("p.about", null, sentence(ABOUT[kind])),
      warnings.map(notice),
      h("pre.code.wrapped", null, withLinks(text, sources)),
      h("p.about", null, `${size} A client that may see fewer folders is told less.`),
    );
  }

  const reload = watch("briefing", signal, draw, 30, () => ({ for: kind }));
  addEventListener("settings-changed", reload, { signal });
  addEventListener("vault-changed", coalesced(reload), { signal });

  function choose(value) {
    kind = value;
    reload();
  }
  return card("What an agent is told first", segments("Briefing", KINDS, kind, choose), shown);
}

function failure(error) {
  if (error.code !== "permission_denied") return notice(error.message);
  return h("p.about", null, "Nothing, as agents are refused at present.");
}

/** The briefing writes a note's path in quotes. Each becomes a link. */
function withLinks(text, sources) {
  const paths = new Map(sources.map(({ path }) => [JSON.stringify(path), path]));
  return text.split(/("(?:[^"\\\n]|\\.)*")/).map((part) => {
    const path = paths.get(part);
    return path ? h("a", { href: noteAddress(path) }, part) : part;
  });
}

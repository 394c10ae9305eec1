// Ask: the evidence that an agent gets for a question, word for word. A citation opens its lines beside it.

import { pageAddress } from "./address.js";
import { coalesced, newestOnly } from "./api.js";
import { copyButton, count, empty, h, icon, notice, redraw } from "./dom.js";
import { load } from "./loading.js";
import { marked } from "./marks.js";
import { notePane } from "./note.js";
import { panes } from "./panes.js";
import { agentsOnly, listFailure, remarksOn } from "./summary.js";

const ABOUT = "See the passages that an agent gets for a question, under its rules. The agent writes the answer.";

/** @param {AbortSignal} signal */
export function askPage(signal) {
  const address = pageAddress("ask");
  const next = newestOnly(signal);
  const prompt = "Ask your notes a question";
  const field = { type: "search", placeholder: prompt, "aria-label": prompt, maxlength: 2000, autocomplete: "off" };
  const box = h("input", { ...field, "data-first": true });
  const form = h(
    "form.tools.question",
    { onsubmit },
    h("div.box", null, icon("ask"), box),
    h("button.primary", null, "Ask"),
  );
  const summary = h("div.summary", { role: "status" });
  const results = h("div.results.evidence");
  const moved = (path) => address.amend({ note: path });
  const pane = notePane(signal, address, { backLabel: "Evidence", hint: "A citation opens its lines here.", moved });
  const finder = h("div.finder", null, form, summary, results);
  const layout = panes("Ask", address, { finder, box, note: pane.element }, () => showCited({ afresh: true }));
  const query = () => ({ q: address.state.q?.trim(), replies: address.state.replies });
  let asked = "";
  /** @type {any} The evidence, or the error that came in its place. */
  let answer;

  function onsubmit(event) {
    event.preventDefault();
    if (box.value === (address.state.q ?? "")) reload();
    else address.go({ q: box.value, note: "", replies: "" });
  }

  async function reload() {
    const own = next();
    asked = JSON.stringify(query());
    const found = query().q && (await load("evidence", query(), own).catch((error) => error));
    if (own.aborted) return;
    answer = found;
    results.ariaBusy = null;
    draw();
  }

  function draw() {
    const hasEvidence = answer && !(answer instanceof Error);
    redraw(
      summary,
      hasEvidence && [h("p", null, sizeOf(answer)), agentsOnly(), remarksOn({ ...answer, behind: null })],
    );
    if (hasEvidence) redraw(results, evidence(answer, address));
    else redraw(results, answer ? h("div.more", null, listFailure(answer, reload)) : empty("ask", "Ask", ABOUT));
  }

  function showCited(options) {
    const { note } = address.state;
    return note ? pane.show({ path: note, view: "agent" }, options) : pane.close();
  }

  /** @param {URLSearchParams} parameters */
  function follow(parameters) {
    const before = address.state;
    address.follow(parameters);
    if (address.state.q !== before.q) {
      box.value = address.state.q ?? "";
      results.scrollTop = 0;
    }
    layout.turn(results.querySelector("[aria-current]"));
    if (asked === JSON.stringify(query())) {
      draw();
    } else {
      results.ariaBusy = "true";
      reload();
    }
    showCited();
  }

  const refresh = coalesced(() => Promise.all([reload(), showCited()]));
  addEventListener("vault-changed", refresh, { signal });
  addEventListener("index-advanced", () => answer?.behind && refresh(), { signal });
  return { element: layout.element, follow, focusBox: layout.focusBox };
}

function sizeOf({ replies }) {
  const passages = replies.flatMap((reply) => reply.passages);
  const files = new Set(passages.map((passage) => passage.path));
  const tokens = replies.reduce((sum, reply) => sum + reply.tokens, 0);
  const size = h("strong", null, `About ${count(tokens, "token")}`);
  return (
    passages.length > 0 && [
      size,
      `: ${count(passages.length, "passage")} of ${count(files.size, "note")}, word for word`,
    ]
  );
}

function evidence(answer, address) {
  const { replies, weak, behind, more, text } = answer;
  const partial = behind && notice(`The evidence is partial. ${behind}`);
  if (!text) return [partial, empty("search", "No evidence", "An agent would get no passage for this question.")];
  const onclick = () => address.amend({ replies: replies.length + 1 });
  const reply = ({ passages, tokens }, at) => [
    at > 0 && h("h2", null, `Reply ${at + 1}, about ${count(tokens, "token")}`),
    passages.map((passage) => quotation(passage, answer, address)),
  ];
  return [
    weak && notice("The evidence is weak: no passage fits the question well. The agent is told so too."),
    partial,
    replies.map(reply),
    h("p.about", null, whatIsLeft(answer)),
    h("div.row", null, more && h("button", { onclick }, "Get the next reply"), copyButton("Copy", text)),
  ];
}

function whatIsLeft({ left_out: leftOut, truncated, more }) {
  const next = more ? " An agent can ask for the next reply." : "";
  if (leftOut) return `There was no room for ${count(leftOut, "more note")} as good as these.${next}`;
  return truncated ? `Other passages match less well.${next}` : "That is all that matches.";
}

function quotation({ citation, path, line, to, page, text, opens_file: opensFile }, marks, address) {
  const place = page ? { page } : { line, to };
  const isOpen = Object.entries({ note: path, ...place }).every(([name, value]) => address.state[name] === `${value}`);
  const link = h(
    "a.citation",
    { href: address.link({ note: path, ...place }), "aria-current": isOpen && "true" },
    citation,
  );
  const attributes = { class: !opensFile && "later", "data-key": `${path} ${line} ${page}` };
  return h("section.quotation", attributes, link, h("p", { dir: "auto" }, marked(text, marks)));
}

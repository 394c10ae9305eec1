// What agents have asked for, newest first.

import { addressFilter } from "./address-filter.js";
import { watch } from "./api.js";
import { busyButton, count, empty, h, notice, page, reconcile, redraw, segments, when } from "./dom.js";

const PAGE = 50;
const OUTCOMES = { all: "All", failed: "Refused or failed" };
const ABOUT =
  "Calls from agents to this vault, over stdio and HTTP. The log keeps the latest few thousand of all your vaults.";

export function activityPage(signal) {
  const calls = h("ol.calls");
  const end = h("div.end");
  const outcomes = h("div");
  let shown = PAGE;

  const texts = { label: "Filter calls", placeholder: "Filter by tool, client, text or error" };
  const filter = addressFilter("activity", texts, () => {
    shown = PAGE;
    drawOutcomes();
    reload();
  });
  const query = () => ({ q: filter.get("q"), failed: filter.get("failed"), shown });
  const reload = watch("activity", signal, draw, 2, query);

  function drawOutcomes() {
    const choose = (value) => filter.set("failed", value === "failed" ? "1" : "");
    redraw(outcomes, segments("Show", OUTCOMES, filter.get("failed") ? "failed" : "all", choose));
  }

  function draw(found, error) {
    reconcile(calls, found?.entries ?? [], (entry) => JSON.stringify(entry), row);
    redraw(end, error ? notice(error.message) : ending(found));
  }

  function ending({ entries, total }) {
    if (total > entries.length) {
      const part = h("p.about", null, `${entries.length} of ${count(total, "call")}`);
      return [part, busyButton("Show older calls", showOlder)];
    }
    if (total) return h("p.about", null, count(total, "call"));
    if (filter.get("q") || filter.get("failed")) {
      return empty("activity", "No such call", "No call in the log fits the filter.");
    }
    return empty("activity", "No calls yet", "Each call that an agent makes shows up here, refused ones too.");
  }

  function showOlder() {
    shown += 4 * PAGE;
    return reload();
  }

  drawOutcomes();
  const tools = h("div.row", null, filter.element, outcomes);
  return { element: page("Activity", ABOUT, tools, h("div.card.flush", null, calls, end)), follow: filter.follow };
}

function row(entry) {
  const { at, tool, client, ok, detail } = entry;
  return h(
    "li",
    null,
    h("i.dot", { class: ok ? "good" : "bad" }),
    h("span.who", null, h("code", null, tool), h("small", null, client)),
    h("span.detail", null, spelledOut(detail)),
    h("span.outcome", null, outcome(entry)),
    when(at),
  );
}

function outcome({ ok, error, results, change }) {
  if (!ok) return h("span.chip.bad", null, String(error ?? "failed").replaceAll("_", " "));
  if (change) return h("a", { href: `#/changes?q=${encodeURIComponent(change)}` }, "Changed");
  return Number.isInteger(results) && count(results, "result");
}

/** Write an argument without JSON's quotes. A step of a batch is its tool and its paths. */
function inWords(value) {
  if (Array.isArray(value)) return value.map(inWords).join(", ");
  if (value === null || typeof value !== "object") return String(value);
  if (value.tool) return [value.tool, value.path, value.to && `to ${value.to}`].filter(Boolean).join(" ");
  const pairs = Object.entries(value).map(([name, inner]) => `${name}: ${inWords(inner)}`);
  return `{${pairs.join("; ")}}`;
}

/** The log holds the arguments as JSON, which is cut short if they are long. */
function spelledOut(detail) {
  try {
    return Object.entries(JSON.parse(detail)).map(([name, value]) =>
      h("span", null, h("small", null, `${name} `), h("bdi", null, inWords(value)), " "),
    );
  } catch {
    return detail;
  }
}

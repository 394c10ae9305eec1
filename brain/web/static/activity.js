// What agents have asked for, newest first.

import { watch } from "./api.js";
import { busyButton, count, empty, fill, filterBox, h, notice, page, reconcile, segments, when } from "./dom.js";

const PAGE = 50;

export function activityPage(signal) {
  const [calls, end] = [h("ol.calls"), h("div.end")];
  let query = {};

  const reload = watch(
    "activity",
    signal,
    (found, error) => {
      const { entries = [], total = 0 } = found ?? {};
      reconcile(calls, entries, (entry) => JSON.stringify([entry, when(entry.at).textContent]), row);
      const older =
        total > entries.length && busyButton("Show older calls", () => ask({ shown: entries.length + 4 * PAGE }));
      if (error) fill(end, notice(error.message));
      else if (total)
        fill(end, h("p.about", null, `${older ? `${entries.length} of ` : ""}${count(total, "call")}`), older);
      else if (query.q || query.failed)
        fill(end, empty("activity", "No such call", "No call in the log fits the filter."));
      else
        fill(end, empty("activity", "No calls yet", "Each call that an agent makes shows up here, refused ones too."));
    },
    2,
    () => query,
  );
  const ask = (changes) => ((query = { ...query, shown: null, ...changes }), reload());

  const outcomes = segments("Show", { all: "All", failed: "Refused or failed" }, "all", (value) =>
    ask({ failed: value === "failed" ? 1 : null }),
  );
  const tools = h(
    "div.row",
    null,
    filterBox("Filter calls", "Filter by tool, client, text or error", (q) => ask({ q })),
    outcomes,
  );
  const about =
    "Calls from agents to this vault, over stdio and HTTP. The log keeps the latest few thousand of all your vaults.";
  return { element: page("Activity", about, tools, h("div.card.flush", null, calls, end)) };
}

function row({ at, tool, client, ok, error, detail, results, change }) {
  const done = change
    ? h("a", { href: `#/changes?q=${encodeURIComponent(change)}` }, "Changed")
    : Number.isInteger(results) && count(results, "result");
  const outcome = ok ? done : h("span.chip.bad", null, String(error ?? "failed").replaceAll("_", " "));
  const who = h("span.who", null, h("code", null, tool), h("small", null, client));
  return h(
    "li",
    null,
    h("i.dot", { class: ok ? "good" : "bad" }),
    who,
    h("span.detail", null, spelledOut(detail)),
    h("span.outcome", null, outcome),
    when(at),
  );
}

/** The log holds the arguments as JSON, which is cut short if they are long. */
function spelledOut(detail) {
  try {
    const shown = (value) => (typeof value === "string" ? value : JSON.stringify(value));
    return Object.entries(JSON.parse(detail)).map(([name, value]) =>
      h("span", null, h("small", null, `${name} `), h("bdi", null, shown(value)), " "),
    );
  } catch {
    return detail;
  }
}

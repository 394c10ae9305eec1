// The requests that wait for the owner's approval. Only a terminal can decide one.

import { card, copyable, h, noteAddress, reconcile, when } from "./dom.js";

const MOST_FILES = 10;

/** @param {Element} parent */
export function drawApprovals(parent, { approvals, lapsed }) {
  const draw = (request) => (request.cause ? lapsedRequest(request) : openRequest(request));
  reconcile(parent, [...approvals, ...lapsed], ({ id, cause }) => `${id} ${cause}`, draw);
}

function openRequest({ tool, caller, arguments: given, files, expires_at: expires, approve, reject }) {
  const left = files.length - MOST_FILES;
  const listed = [files.slice(0, MOST_FILES).map(fileRow), left > 0 && h("li", null, `and ${left} more`)];
  const exactly = h("pre.code.wrapped", null, JSON.stringify(given, null, 2));
  const section = card(
    `An agent asks to run ${tool}`,
    h("span.about", null, "Asked by ", h("bdi", null, caller), ", expires ", when(expires)),
    files.length > 0 && h("ul.files", null, listed),
    h("details", null, h("summary", null, "The exact arguments"), exactly),
    h("p.about", null, "To allow it, run this in a terminal. There is no button, so that no agent can click for you."),
    copyable(approve),
    h("details", null, h("summary", null, "To refuse it"), copyable(reject)),
  );
  section.classList.add("asking");
  return section;
}

function fileRow({ action, path, to }) {
  const name = action === "create" ? path : h("a", { href: noteAddress(path) }, path);
  return h("li", null, h("span.chip.busy", null, action), name, to && ` → ${to}`);
}

function lapsedRequest({ tool, caller, cause }) {
  const text = ` to run ${tool} has lapsed, as ${cause}. There is nothing to decide.`;
  return h("p.about.lapsed", null, "The request of ", h("bdi", null, caller), text);
}

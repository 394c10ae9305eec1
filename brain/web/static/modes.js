// The modes that the owner can give, on the Agents page and on the consent page.

import { h } from "./dom.js";

export const MODES = {
  read: { label: "Read", about: "Search and read. Nothing changes." },
  add: { label: "Add", about: "Also create pages and contexts." },
  write: { label: "Write", about: "Also edit and move notes. Every change can be undone." },
};

export function modeChoice(mode, checked) {
  const { label, about } = MODES[mode];
  const input = h("input", { type: "radio", name: "mode", value: mode, checked });
  return h("label.choice", null, input, h("strong", null, label), h("span", null, about));
}

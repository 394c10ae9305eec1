// The filter of a list, kept in the address, so that a reload, Back and a link all bring it back.

import { h, icon } from "./dom.js";

/**
 * @param {string} page The page's name in the address.
 * @param {{label: string, placeholder: string}} texts
 * @param {() => void} onchange It is called when the filter has changed, whether by typing or by the address.
 */
export function addressFilter(page, { label, placeholder }, onchange) {
  let values = new URLSearchParams(location.hash.split("?").slice(1).join("?"));
  const input = h("input", { type: "search", placeholder, "aria-label": label, oninput: () => set("q", input.value) });
  input.value = values.get("q") ?? "";

  /** Set one value, or with "" remove it. Typing adds nothing to the browser's history. */
  function set(name, value) {
    if (value) values.set(name, value);
    else values.delete(name);
    history.replaceState(null, "", values.size ? `#/${page}?${values}` : `#/${page}`);
    onchange();
  }

  /** @param {URLSearchParams} address */
  function follow(address) {
    if (String(address) === String(values)) return;
    values = address;
    input.value = values.get("q") ?? "";
    onchange();
  }

  const get = (name) => values.get(name) ?? "";
  return { element: h("div.box", null, icon("search"), input), get, set, follow };
}

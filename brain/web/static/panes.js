// The two panes of Search and Ask: what was found, and beside it the open note. A narrow screen shows one at a time.

import { h } from "./dom.js";

export const wide = matchMedia("(min-width: 901px)");

/**
 * @param {string} title
 * @param {import("./address.js").Address} address
 * @param {{finder: HTMLElement, box: HTMLInputElement, note: HTMLElement}} parts
 * @param {() => void} reopen It is called at a click on a link to where we already are, which changes no address.
 */
export function panes(title, address, { finder, box, note }, reopen) {
  const onclick = ({ target }) => target.closest("a")?.getAttribute("href") === location.hash && reopen();
  const element = h("div.panes", { onclick }, h("h1.unseen", null, title), finder, note);
  let seekingBox = false;

  return {
    element,
    /** Show the pane that the address asks for, and take the keyboard there. `last` is the link to the note just left. */
    turn(last) {
      const isReading = Boolean(address.state.note);
      const turns = isReading !== element.classList.contains("reading");
      element.classList.toggle("reading", isReading);
      if (seekingBox) box.select();
      else if (turns && !wide.matches) (isReading ? note : (last ?? box)).focus();
      seekingBox = false;
    },
    focusBox() {
      seekingBox = !box.checkVisibility();
      if (seekingBox) address.go({ note: "" });
      else box.select();
    },
  };
}

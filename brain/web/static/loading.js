// Fetching what the pages that show notes draw: never in the middle of a click, and embeds only once they are near.

import { get } from "./api.js";
import { h, redraw, sentence } from "./dom.js";

// A control that opens a menu of the system's never tells when the pointer is released.
const LONGEST_CLICK_MS = 1000;
let clickEnded = Promise.resolve();

function onpointerdown() {
  clickEnded = new Promise((resolve) => {
    const listening = new AbortController();
    function end() {
      listening.abort();
      // The click's own event comes after the pointer's.
      setTimeout(resolve);
    }
    for (const type of ["pointerup", "pointercancel"]) addEventListener(type, end, { signal: listening.signal });
    setTimeout(end, LONGEST_CLICK_MS);
  });
}

addEventListener("pointerdown", onpointerdown, { capture: true });

/**
 * Like `get`, but an answer waits for a click that is under way, whose target it might move or replace.
 * @param {string} route
 * @param {Record<string, any>} query
 * @param {AbortSignal} [signal]
 */
export async function load(route, query, signal) {
  const answer = await get(route, query, signal).finally(() => clickEnded);
  signal?.throwIfAborted();
  return answer;
}

/** A note may hold any number of pictures and embeds, so each is fetched when the reader comes near it. */
export function whenNear(element, scroller, action) {
  function onchange(entries) {
    if (!entries.some((entry) => entry.isIntersecting)) return;
    observer.disconnect();
    action();
  }
  const observer = new IntersectionObserver(onchange, { root: scroller, rootMargin: "1500px" });
  observer.observe(element);
}

/** @type {WeakMap<Element, () => Promise<void>>} */
const refreshers = new WeakMap();

/**
 * Draw an embed's body from `ask` once it is near, and again at `refreshEmbeds`. Returns a function that does so now.
 * @param {HTMLElement} body
 * @param {HTMLElement} scroller
 * @param {() => Promise<any>} ask
 * @param {(answer: any) => void} draw
 */
export function keepDrawn(body, scroller, ask, draw) {
  let drawn = "";
  let turns = 0;
  async function refresh() {
    turns += 1;
    const turn = turns;
    const answer = await ask().catch((error) => error);
    const state = answer instanceof Error ? answer.message : JSON.stringify(answer);
    if (turn !== turns || state === drawn) return;
    drawn = state;
    if (answer instanceof Error) redraw(body, h("p.about", null, sentence(answer.message)));
    else draw(answer);
  }
  whenNear(body, scroller, () => {
    refreshers.set(body, refresh);
    refresh();
  });
  return refresh;
}

/** Have what is embedded in `parent` catch up with the vault. */
export function refreshEmbeds(parent) {
  return Promise.all([...parent.querySelectorAll(".embed > .body")].map((body) => refreshers.get(body)?.()));
}

// Calls to the server. The owner's secret is half in a cookie and half here, where no other port can read it.

import { attempt } from "./dom.js";

export const KEY = "brain-console-key";

// A new password ends the old login a moment before its answer brings the next.
let renewing;

/**
 * Call a route under /api, and return its JSON. The error of a refusal has the server's `code` and `message`.
 * @param {"GET" | "POST" | "PUT" | "PATCH" | "DELETE"} method
 * @param {string} route
 * @param {{query?: Record<string, any> | null, body?: object, signal?: AbortSignal, consentKey?: string}} [options]
 * @returns {Promise<any>}
 */
export async function api(method, route, { query, body, signal, consentKey } = {}) {
  const given = Object.entries(query ?? {}).filter(([, value]) => value != null && value !== "");
  const headers = { "Content-Type": "application/json", "X-Console-Key": localStorage.getItem(KEY) ?? "" };
  if (consentKey) headers["X-Consent-Key"] = consentKey;
  let response;
  let content;
  try {
    const address = `/api/${route}${given.length ? `?${new URLSearchParams(given)}` : ""}`;
    response = await fetch(address, { method, headers, signal, body: body && JSON.stringify(body) });
    content = await response.json();
  } catch (error) {
    throw signal?.aborted ? error : new Error("The server does not answer. Is `brain serve` still running?");
  }
  if (!response.ok) {
    if (content.error.code === "login_required") signedOut(headers["X-Console-Key"]);
    throw Object.assign(new Error(content.error.message), content.error);
  }
  return content;
}

async function signedOut(key) {
  await Promise.allSettled([renewing]);
  if (key === (localStorage.getItem(KEY) ?? "")) dispatchEvent(new Event("signed-out"));
}

export const get = (route, query, signal) => api("GET", route, { query, signal });

/** For the calls that answer with a new owner's secret. */
export function becomeOwner(method, route, body) {
  renewing = api(method, route, { body }).then(({ key }) => localStorage.setItem(KEY, key));
  return renewing;
}

export async function signOut() {
  await api("POST", "auth/logout");
  localStorage.removeItem(KEY);
  dispatchEvent(new Event("signed-out"));
}

/** Each call of the result cancels the one before, so a slow answer never overwrites a newer one. */
export function newestOnly(parent) {
  let running;
  return () => {
    running?.abort();
    running = new AbortController();
    return AbortSignal.any([parent, running.signal]);
  };
}

/** Calls that come while `action` runs lead to one more run after it, so a busy vault cannot starve the page. */
export function coalesced(action) {
  let running = false;
  let wanted = false;
  return async () => {
    wanted = true;
    if (running) return;
    running = true;
    try {
      while (wanted) {
        wanted = false;
        await action();
      }
    } finally {
      running = false;
    }
  };
}

/**
 * What a `watch` calls with each new answer, or with null and the failure.
 * @typedef {(content: any, error: Error | null) => unknown} Show
 */

/**
 * Watch a setting, and return a function that saves changes to it, in the order in which they were made.
 * A change is the body of a PATCH, or a function that makes another call.
 * @param {string} route
 * @param {AbortSignal} signal
 * @param {Show} show
 * @returns {(change: object) => Promise<void>}
 */
export function watchSetting(route, signal, show) {
  let queue = Promise.resolve();
  let unsaved = 0;
  // Drawing an older state between two quick clicks would take the second one back.
  const reload = watch(route, signal, (content, error) => unsaved > 0 || show(content, error));
  return (change) => {
    const send = typeof change === "function" ? change : () => api("PATCH", route, { body: change });
    unsaved += 1;
    queue = queue.then(async () => {
      await attempt(send, "Saved. It holds from the agents' next call.");
      unsaved -= 1;
      if (unsaved > 0) return;
      reload();
      dispatchEvent(new Event("settings-changed"));
    });
    return queue;
  };
}

/**
 * Load a route now, and again while the tab is in view. Returns a function that loads and shows it at once.
 * @param {string} route
 * @param {AbortSignal} signal
 * @param {Show} show
 * @param {number} [seconds] The pause between two loads.
 * @param {() => Record<string, any> | null} [query]
 */
export function watch(route, signal, show, seconds = 3, query = () => null) {
  const next = newestOnly(signal);
  let shown;
  let timer;
  async function load() {
    clearTimeout(timer);
    const own = next();
    if (shown === undefined || !document.hidden) {
      const [content, error] = await get(route, query(), own).then(
        (found) => [found, null],
        (failure) => [null, failure],
      );
      if (own.aborted) return;
      const state = error?.message ?? JSON.stringify(content);
      if (state !== shown) show(content, error);
      shown = state;
    }
    if (!own.aborted) timer = setTimeout(load, seconds * 1000);
  }
  document.addEventListener("visibilitychange", load, { signal });
  load();
  return () => {
    shown = undefined;
    return load();
  };
}

// The address of a page that shows notes. It holds the page's state, so Back and reload work.

/** These name a place within the open note, and so do not carry over to a link. */
const WITHIN_NOTE = { heading: "", line: "", to: "", page: "", source: "", top: "" };

/** @typedef {Record<string, string>} State */
/** @typedef {ReturnType<typeof pageAddress>} Address */

/** @param {string} page */
export function pageAddress(page) {
  /** @type {State} */
  let state = {};
  let followed = "";

  /** Spell the address with these changes. An empty value takes its name out. */
  function link(changes) {
    const kept = Object.entries({ ...state, ...WITHIN_NOTE, ...changes }).filter(([, value]) => value);
    return `#/${page}?${new URLSearchParams(kept)}`;
  }

  /** @param {URLSearchParams} query */
  function follow(query) {
    state = Object.fromEntries([...query].filter(([, value]) => value));
    followed = location.hash;
  }

  return {
    get state() {
      return state;
    },
    /** The address changes a moment before its event comes, and until then the state is behind it. */
    get isFollowed() {
      return location.hash === followed;
    },
    link,
    follow,
    /** Take a step that Back undoes. */
    go(changes) {
      location.hash = link(changes);
    },
    /** Take a step in place of the last one. */
    replace(changes) {
      location.replace(link(changes));
    },
    /** Change the last step, and stay at the same place in the note. */
    amend(changes) {
      location.replace(link({ ...state, ...changes }));
    },
    /** Make the address say what is shown already. No event follows. */
    rewrite(changes) {
      if (!this.isFollowed) return;
      const hash = link({ ...state, ...changes });
      history.replaceState(history.state, "", hash);
      follow(new URLSearchParams(hash.slice(hash.indexOf("?"))));
    },
  };
}

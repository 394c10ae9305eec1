// The reader's place in a note: marking a passage, and holding a block still while the page changes around it.

/** @typedef {{line: number, text: string}} Anchor A block, known by its text and else by its first line. */
/** @typedef {Partial<Anchor> & {offset?: number, top?: number}} Place Plain data, which the history can keep. */

const ANCHOR_CHARS = 200;
/** A passage that starts further down than this share of the pane is scrolled up to the second share. */
const IN_SIGHT = 0.7;
const REVEALED_AT = 0.2;

const linesOf = (block) => block.dataset.lines.split(" ").map(Number);
const textOf = (block) => block.textContent.slice(0, ANCHOR_CHARS);
const blocksIn = (root) => [...root.querySelectorAll("[data-lines]")];
const innermost = (root) => blocksIn(root).filter((block) => !block.querySelector("[data-lines]"));

/** @returns {Anchor} */
export const anchorOf = (block) => ({ line: linesOf(block)[0], text: textOf(block) });

function nearestTo(line, blocks) {
  const distance = (block) => Math.abs(linesOf(block)[0] - line);
  return blocks.toSorted((one, other) => distance(one) - distance(other))[0];
}

/** Return by how many lines the block with an anchor's text has moved, or null if it is gone. */
export function shiftOf(root, { line, text }) {
  const same = blocksIn(root).filter((block) => textOf(block) === text);
  return same.length ? linesOf(nearestTo(line, same))[0] - line : null;
}

/** Return the outermost blocks that start within those lines, or else the innermost that touch them. */
export function blocksAt(root, [first, last]) {
  const touching = blocksIn(root).filter((block) => linesOf(block)[0] <= last && linesOf(block)[1] >= first);
  const holdsAnother = (block) => touching.some((inner) => inner !== block && block.contains(inner));
  const fitting = new Set(touching.filter((block) => linesOf(block)[0] >= first || !holdsAnother(block)));
  return [...fitting].filter((block) => !fitting.has(block.parentElement.closest("[data-lines]")));
}

/** Mark these blocks or, where the browser can, only that sentence of theirs. */
export function markPassage(root, blocks, sentence) {
  for (const block of root.querySelectorAll(".passage")) block.classList.remove("passage", "in-part");
  for (const block of blocks) block.classList.add("passage");
  CSS.highlights?.delete("answer");
  const range = CSS.highlights && sentence && blocks.length === 1 && rangeOf(sentence, blocks[0]);
  if (!range) return;
  blocks[0].classList.add("in-part");
  CSS.highlights.set("answer", new Highlight(range));
}

/** Find a text that is a part of a block's, whatever the spaces in either. */
function rangeOf(text, block) {
  /** @type {[Node, number][]} */
  const places = [];
  let letters = "";
  const walker = document.createTreeWalker(block, NodeFilter.SHOW_TEXT);
  while (walker.nextNode()) {
    for (const found of (walker.currentNode.nodeValue ?? "").matchAll(/\S/g)) {
      places.push([walker.currentNode, found.index]);
      letters += found[0];
    }
  }
  const wanted = text.replace(/\s/g, "");
  const start = letters.indexOf(wanted);
  if (start < 0 || wanted === letters) return null;
  const [lastNode, lastOffset] = places[start + wanted.length - 1];
  const range = new Range();
  range.setStart(...places[start]);
  range.setEnd(lastNode, lastOffset + 1);
  return range;
}

/** Pictures and embeds arrive late and push the text down, so a place is held until the reader scrolls. */
export function placeKeeper(scroller, content) {
  const below = (block) => block.getBoundingClientRect().top - scroller.getBoundingClientRect().top;
  /** @type {{move: () => void, place?: Place} | null} */
  let held = null;
  let expectedTop = 0;
  let expectedHeight = 0;

  function settle() {
    held?.move();
    expectedTop = scroller.scrollTop;
    expectedHeight = scroller.scrollHeight;
  }

  function hold(move, place) {
    held = { move, place };
    settle();
  }

  function release() {
    held = null;
  }

  new ResizeObserver(settle).observe(content);
  scroller.addEventListener("scroll", () => {
    // When the height has changed, it is the browser that scrolled.
    if (expectedHeight === scroller.scrollHeight && Math.abs(scroller.scrollTop - expectedTop) > 2) release();
  });
  for (const type of ["pointerdown", "keydown", "wheel"]) scroller.addEventListener(type, release, { passive: true });

  return {
    /** @returns {Place | undefined} */
    now() {
      // A place near the end cannot be reached until what follows it has arrived.
      // A passage that is being held in sight has no place: it is revealed again, as pictures may be still to come.
      if (held) return held.place;
      const blocks = scroller.scrollTop ? innermost(content).filter((block) => block.checkVisibility()) : [];
      const block = blocks.find((each) => below(each) + each.offsetHeight > 0) ?? blocks.at(-1);
      return block ? { ...anchorOf(block), offset: below(block) } : { top: scroller.scrollTop };
    },
    /**
     * Go to the block with the same text, or else to the one that is now at its line.
     * @param {Place} place
     */
    restore(place) {
      const { line, text, offset = 0, top = 0 } = place;
      const blocks = line ? innermost(content) : [];
      const same = blocks.filter((block) => textOf(block) === text);
      const block = nearestTo(line, same.length ? same : blocks);
      hold(() => {
        const step = block ? below(block) - offset : top - scroller.scrollTop;
        // Even a step of nothing would end a scroll that is under way.
        if (Math.abs(step) >= 1) scroller.scrollBy(0, step);
      }, place);
    },
    /** Bring a block into sight, or without one the note's start. */
    reveal(block) {
      for (let fold = block?.closest("details"); fold; fold = fold.parentElement.closest("details")) fold.open = true;
      hold(() => {
        const from = block ? below(block) + scroller.scrollTop : 0;
        const height = scroller.clientHeight;
        scroller.scrollTo(0, from > height * IN_SIGHT ? from - height * REVEALED_AT : 0);
      });
    },
  };
}

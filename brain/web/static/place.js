// The reader's place in a note: finding a passage, and holding a block still while the page changes around it.

const linesOf = (block) => block.dataset.lines.split(" ").map(Number);
const textOf = (block) => block.textContent.slice(0, 200);
const innermost = (root) =>
  [...root.querySelectorAll("[data-lines]")].filter((block) => !block.querySelector("[data-lines]"));

/** The outermost blocks that lie within those lines, or else the innermost that touch them. */
export function passage(root, first, last) {
  const touching = [...root.querySelectorAll("[data-lines]")].filter(
    (block) => linesOf(block)[0] <= last && linesOf(block)[1] >= first,
  );
  const fitting = new Set(
    touching.filter(
      (block) => linesOf(block)[0] >= first || !touching.some((inner) => inner !== block && block.contains(inner)),
    ),
  );
  return [...fitting].filter((block) => !fitting.has(block.parentElement.closest("[data-lines]")));
}

/** Pictures and embeds arrive late and push the text down, so a place is held until the reader scrolls. */
export function placeKeeper(scroller, content) {
  const below = (block) => block.getBoundingClientRect().top - scroller.getBoundingClientRect().top;
  let held, expected, height;
  const settle = () => (held?.move(), ([expected, height] = [scroller.scrollTop, scroller.scrollHeight]));
  const hold = (move, place) => ((held = { move, place }), settle());
  new ResizeObserver(settle).observe(content);
  // When the height has changed, it is the browser that scrolled.
  scroller.addEventListener(
    "scroll",
    () => height === scroller.scrollHeight && Math.abs(scroller.scrollTop - expected) > 2 && (held = null),
  );
  for (const event of ["pointerdown", "keydown", "wheel"])
    scroller.addEventListener(event, () => (held = null), { passive: true });

  return {
    /** Plain data, which the browser's history can keep. */
    now() {
      // A place near the end cannot be reached until what follows it has arrived.
      // A passage that is being held in sight has no place: it is revealed again, as pictures above it may be still to come.
      if (held) return held.place;
      const blocks = scroller.scrollTop ? innermost(content).filter((block) => block.checkVisibility()) : [];
      const block = blocks.find((each) => below(each) + each.offsetHeight > 0) ?? blocks.at(-1);
      return block
        ? { line: linesOf(block)[0], text: textOf(block), offset: below(block) }
        : { top: scroller.scrollTop };
    },
    /** Go to the block with the same text, or else to the one that is now at its line. */
    restore(place) {
      const { line, text, offset, top } = place;
      const blocks = line ? innermost(content) : [];
      const same = blocks.filter((each) => textOf(each) === text);
      const distance = (each) => Math.abs(linesOf(each)[0] - line);
      const [block] = (same.length ? same : blocks).toSorted((a, b) => distance(a) - distance(b));
      hold(() => {
        const off = block ? below(block) - offset : (top ?? 0) - scroller.scrollTop;
        // Even a step of nothing would end a scroll that is under way.
        if (Math.abs(off) >= 1) scroller.scrollBy(0, off);
      }, place);
    },
    reveal(block) {
      for (let fold = block?.closest("details"); fold; fold = fold.parentElement.closest("details")) fold.open = true;
      hold(() => {
        const from = block ? below(block) + scroller.scrollTop : 0;
        scroller.scrollTo(0, from > scroller.clientHeight * 0.7 ? from - scroller.clientHeight * 0.2 : 0);
      });
    },
  };
}

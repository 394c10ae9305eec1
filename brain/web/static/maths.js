// Formulas, which Temml draws as MathML. It builds elements itself, and trusts no command that links or loads.

import { h } from "./dom.js";

// A label would become an id of the page, and a reference a change of its address.
// Temml draws \pmb with a style attribute, which the content security policy forbids.
const MACROS = {
  "\\label": "\\@firstoftwo{}",
  "\\ref": "\\text{#1}",
  "\\eqref": "\\text{(#1)}",
  "\\pmb": "\\boldsymbol",
};
/** A space or a rule may take so many em, and so many pt. */
const LARGEST_SIZE = [50, 500];

/** Draw LaTeX. A formula that cannot be drawn is shown as it was written, with the reason. */
export function formula(latex, display) {
  const element = h("span.formula");
  const options = { displayMode: display, throwOnError: true, maxSize: LARGEST_SIZE, macros: { ...MACROS } };
  try {
    /** @type {any} */ (globalThis).temml.render(latex, element, options);
    return element;
  } catch (error) {
    const dollars = display ? "$$" : "$";
    const reason = error instanceof Error ? error.message.trim() : "";
    return h("code", { title: `This formula cannot be drawn. ${reason}` }, dollars, latex, dollars);
  }
}

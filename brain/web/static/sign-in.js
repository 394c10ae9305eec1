// The sign-in page, which the console and the consent page share.

import { fill, h, notice } from "./dom.js";

export const logo = () => h("img.logo", { src: "/static/icon.svg", alt: "" });

/**
 * @param {HTMLElement} root
 * @param {object} options
 * @param {(password: string) => Promise<void>} [options.signIn] It throws at a wrong password. Without it, there is no form.
 * @param {import("./dom.js").Child} [options.hint]
 * @param {string} [options.problem]
 */
export function drawSignIn(root, { signIn, hint, problem }) {
  const message = h("div", null, problem && notice(problem));
  const password = h("input", { type: "password", autocomplete: "current-password", required: true });
  async function onsubmit(event) {
    event.preventDefault();
    try {
      await signIn?.(password.value);
    } catch (error) {
      fill(message, notice(error.message));
      password.select();
    }
  }
  const field = h("label.field", null, "Password", password);
  const form = signIn && h("form", { onsubmit }, field, h("button.primary", null, "Sign in"));
  const title = h("h1", null, "Sign in to brain");
  fill(root, h("main.sign-in", null, logo(), title, message, form, hint && h("p", null, hint)));
  password.focus();
}

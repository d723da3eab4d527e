// The page for someone who has no session.

import { signIn } from "./api.js";
import { fill, h } from "./dom.js";

export function signInPage(reason) {
  const problem = h("p.problem", { role: "alert" }, reason);
  const token = h("input", {
    id: "token",
    type: "password",
    autocomplete: "off",
    required: true,
    placeholder: "eg1.…",
  });

  async function submit(event) {
    event.preventDefault();
    try {
      await signIn(token.value.trim());
    } catch (error) {
      fill(problem, error.message);
      token.select();
    }
  }

  return h(
    "main.sign-in",
    {},
    h(
      "form.card",
      { onsubmit: submit },
      h("img", { src: "icon.svg", alt: "" }),
      h("h1", {}, "Sign in to Epigraph"),
      h(
        "p",
        {},
        "Run ",
        h("code", {}, "epigraph console"),
        " for an address that signs you in, or paste a token from ",
        h("code", {}, "epigraph agents token ID"),
        ".",
      ),
      h("label", { for: "token" }, "Token"),
      token,
      problem,
      h("button.primary", {}, "Sign in"),
    ),
  );
}

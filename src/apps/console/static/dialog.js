// Forms for writes.
//
// - A dialog sends what the person saw when it opened, such as a version or a claim's fence. The
//   daemon refuses the write if that has changed since.
// - A dialog closes only once its write is known to have been made. If it has to be opened again,
//   as after a refusal or a new sign-in, it still has what was typed.

import { attempt } from "./actions.js";
import { session } from "./api.js";
import { fill, h } from "./dom.js";

/** What was typed into the last dialog whose write failed: `{key, values}`. */
let draft = null;

let fieldCount = 0;

/** Returns a labelled input. With `rows` it has several lines. `options` may be a promise. */
export function field(label, { value = "", rows, hint, options, ...attributes } = {}) {
  const id = `field-${++fieldCount}`;
  const input = h(rows ? "textarea" : "input", {
    id,
    rows,
    dir: "auto",
    autocomplete: "off",
    list: options && `${id}-options`,
    "aria-describedby": hint && `${id}-hint`,
    ...attributes,
  });
  input.value = value;
  const first = input.value; // as the browser has normalised it
  const choices = options && h("datalist", { id: `${id}-options` });
  // They are only suggestions, so the field works without them.
  Promise.resolve(options).then(
    (values) =>
      values &&
      fill(
        choices,
        values.map((value) => h("option", { value })),
      ),
    () => {},
  );
  const element = h(
    "div.field",
    {},
    h("label", { for: id }, label),
    input,
    choices,
    hint && h("small", { id: `${id}-hint` }, hint),
  );
  input.isChanged = () => input.value !== first;
  return { element, read: () => input.value, isChanged: input.isChanged };
}

/** The attributes of an input that needs more than spaces. */
export const REQUIRED = { required: true, pattern: ".*\\S.*" };

/**
 * Asks for `fields` and a reason, and then calls `send(reason, signal)`.
 *
 * `signal` aborts if the person closes the dialog while the write is under way. `reason` is
 * "required", "optional" or "none". `warning` describes what cannot be undone, and `hidesSubject`
 * keeps the subject out of the report of the outcome. `id` identifies a subject whose text may change.
 */
export function dialog({
  verb,
  done,
  subject,
  id = subject,
  about,
  warning,
  fields = [],
  reason: reasonIs = "required",
  hidesSubject,
  send,
}) {
  const reason = field(reasonIs === "required" ? "Reason" : "Reason (optional)", {
    ...(reasonIs === "required" && REQUIRED),
    hint: "It is kept in the history, with your name.",
  });
  const problem = h("p.problem", { role: "alert" });
  const confirm = h(warning ? "button.primary.danger" : "button.primary", {}, verb);
  const closing = new AbortController();
  const key = JSON.stringify([session().agent, verb, location.hash, id]);
  const inputs = () => [...element.querySelectorAll("input, textarea")];
  // The reason's label is not used, since a node may have a property that is called "Reason".
  const nameOf = (input) => (reason.element.contains(input) ? null : input.labels[0].textContent);

  async function submit(event) {
    event.preventDefault();
    confirm.disabled = true;
    fill(problem);
    const typed = inputs().filter((input) => input.isChanged());
    draft = { key, values: new Map(typed.map((input) => [nameOf(input), input.value])) };
    const isMade = await attempt({
      done,
      subject: hidesSubject ? "the node" : subject,
      send: () => send(reason.read().trim() || null, closing.signal),
      showProblem: (text) => element.isConnected && element.open && fill(problem, text),
    });
    confirm.disabled = false;
    if (!isMade) return;
    draft = null;
    element.close();
  }

  function onclose() {
    closing.abort();
    element.remove();
  }

  const element = h(
    "dialog",
    { "aria-labelledby": "dialog-title", onclose },
    h(
      "form",
      { onsubmit: submit },
      h("h2", { id: "dialog-title" }, verb),
      h("p.subject", { dir: "auto" }, subject),
      about && h("p.note", {}, about),
      warning && h("p.notice.bad", {}, h("strong", {}, "This cannot be undone. "), warning),
      fields.map((it) => it.element ?? it),
      reasonIs !== "none" && reason.element,
      problem,
      h(
        "div.actions",
        {},
        h("button", { type: "button", onclick: () => element.close() }, "Cancel"),
        confirm,
      ),
    ),
  );
  document.body.append(element);
  if (draft?.key === key) {
    for (const input of inputs()) input.value = draft.values.get(nameOf(input)) ?? input.value;
  }
  element.showModal();
}

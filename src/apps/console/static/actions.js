// Writes: asking for a reason or a confirmation, sending, and saying truly what came of it.

import { Refusal } from "./api.js";
import { clip } from "./components.js";
import { fill, h } from "./dom.js";
import { refreshAll } from "./live.js";

const OVERDUE_MS = 4000; // after this the outcome counts as unknown, until an answer comes
const SHOWN_MS = 8000; // good news then goes by itself

/** Refusals that are sure to have changed nothing. After any other, the write may have been made. */
const REFUSED = [
  "access_denied",
  "auth",
  "conflict",
  "invalid_request",
  "limit_exceeded",
  "not_found",
];

const lines = h("div", { role: "status" });

/** The corner of the page that says what came of each write. */
export function outcomes() {
  fill(lines);
  return h(
    "aside.outcomes",
    { "aria-label": "Outcomes" },
    h(
      "p.outcome.warning.overdue-warning",
      {},
      "Waiting for the daemon. What is shown may be out of date.",
    ),
    lines,
  );
}

/** Adds a line, which the result can replace with `update(tone, headline, detail)`. */
export function report(...first) {
  const line = h("div.outcome", {});
  let timer;
  function update(tone, headline, detail) {
    const dismiss = h(
      "button.quiet",
      { "aria-label": "Dismiss", onclick: () => line.remove() },
      "×",
    );
    line.className = `outcome ${tone}`;
    lines.append(fill(line, h("p", {}, h("strong", {}, headline), " ", detail), dismiss));
    clearTimeout(timer);
    if (tone === "good") timer = setTimeout(() => line.remove(), SHOWN_MS);
  }
  update(...first);
  return { update, remove: () => line.remove() };
}

/**
 * Sends a write and reports its outcome. After a refusal, it resolves to `{refusal, line}`.
 *
 * `done` is the headline of success. `send` may give a `detail` to follow it, or `already`,
 * a headline for a write that someone else had made first.
 */
export function attempt({ done, subject, send }) {
  const about = clip(subject, 80);
  const line = report("plain", "Sending…", about);
  return new Promise((resolve) => {
    const unknown = (why) => {
      line.update("warning", "Outcome unknown:", `${about}. ${why}`);
      resolve({});
    };
    const timer = setTimeout(unknown, OVERDUE_MS, "The daemon has not answered yet.");

    async function run() {
      const result = await send();
      if (result?.decision === "deny")
        throw new Refusal({ code: "access_denied", message: `Policy denies this: ${result.rule}` });
      if (result?.already) line.update("warning", `${result.already}:`, about);
      else if (result?.decision === "ask")
        line.update("warning", "Proposed, and waits for approval:", about);
      else line.update("good", `${done}:`, result?.detail ?? about);
      resolve({});
    }

    function fail(error) {
      if (!error.code) reportError(error); // a fault of the console's own
      if (!REFUSED.includes(error.code))
        return unknown(`It may have been applied: look before you repeat it. ${error.message}`);
      line.update("bad", `Not ${done.toLowerCase()}:`, `${about}. ${error.message}`);
      resolve({ refusal: error, line });
    }

    run()
      .catch(fail)
      .finally(() => {
        clearTimeout(timer);
        refreshAll();
      });
  });
}

let fieldCount = 0;

/** A labelled input. With `rows` it takes several lines, and `options` may be a promise. */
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
  return { element, read: () => input.value, isChanged: () => input.value !== first };
}

/**
 * Asks for `fields` and a reason, then calls `send(reason)`. A refusal leaves what was typed.
 * `warning` marks what cannot be undone, and `hidesSubject` keeps the subject out of the outcome.
 */
export function dialog({
  verb,
  done,
  subject,
  about,
  warning,
  fields = [],
  needsReason = true,
  hidesSubject,
  send,
}) {
  const reason = field(needsReason ? "Reason" : "Reason (optional)", {
    required: needsReason,
    pattern: ".*\\S.*",
    hint: "It is kept in the history, with your name.",
  });
  const problem = h("p.problem", { role: "alert" });
  const confirm = h(warning ? "button.primary.danger" : "button.primary", {}, verb);

  async function submit(event) {
    event.preventDefault();
    confirm.disabled = true;
    const { refusal, line } = await attempt({
      done,
      subject: hidesSubject ? "the node" : subject,
      send: () => send(reason.read().trim() || null),
    });
    confirm.disabled = false;
    if (!refusal || !element.open) return element.close();
    line.remove();
    fill(problem, refusal.message);
  }

  const element = h(
    "dialog",
    { "aria-labelledby": "dialog-title", onclose: () => element.remove() },
    h(
      "form",
      { onsubmit: submit },
      h("h2", { id: "dialog-title" }, verb),
      h("p.subject", { dir: "auto" }, clip(subject, 300)),
      about && h("p.note", {}, about),
      warning && h("p.notice.bad", {}, h("strong", {}, "This cannot be undone. "), warning),
      [...fields, reason].map((it) => it.element ?? it),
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
  element.showModal();
}

// Sends writes, and reports what came of each.

import { Refusal } from "./api.js";
import { clip } from "./components.js";
import { fill, h } from "./dom.js";
import { refreshAll } from "./live.js";

const OVERDUE_MS = 4000; // after this the outcome is reported as unknown, until an answer comes
const SHOWN_MS = 8000; // how long a report of success stays on the screen

/** Errors that are sure to have changed nothing. After any other, the write may have been made. */
const REFUSED = [
  "access_denied",
  "auth",
  "conflict",
  "invalid_request",
  "limit_exceeded",
  "not_found",
];

const lines = h("div", { role: "status" });

/** Returns the corner of the page that reports what came of each write. */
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

/** Adds a line to the outcomes. The result's `update(tone, headline, detail)` replaces it. */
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
 * Sends a write and reports its outcome. Resolves to whether it is known to have been made.
 *
 * `done` is the headline of success. The result of `send()` may have a `detail` to follow it, or
 * `already`, which is the headline for a write that someone else had made first.
 * `showProblem(text)` lets a form show a problem itself. It returns false if it no longer can.
 */
export async function attempt({ done, subject, send, showProblem }) {
  const about = clip(subject, 80);
  const line = report("plain", "Sending…", about);
  function problem(tone, headline, detail) {
    if (showProblem?.(`${headline} ${detail}`)) line.remove();
    else line.update(tone, headline, `${about}. ${detail}`);
  }
  const unknown = (why) => problem("warning", "Outcome unknown:", why);
  const timer = setTimeout(unknown, OVERDUE_MS, "The daemon has not answered yet.");
  try {
    const result = await send();
    if (result?.decision === "deny") throw refusal(`Policy denies this: ${result.rule}`);
    if (result?.already) line.update("warning", `${result.already}:`, about);
    else if (result?.decision === "ask")
      line.update("warning", "Proposed, and waits for approval:", about);
    else line.update("good", `${done}:`, result?.detail ?? about);
    return true;
  } catch (error) {
    if (error.name === "AbortError") {
      problem("warning", "Stopped:", "It wrote nothing, unless it had already finished.");
    } else if (REFUSED.includes(error.code)) {
      problem("bad", `Not ${done.toLowerCase()}:`, error.message);
    } else {
      if (!error.code) reportError(error); // a bug in the console itself
      unknown(`It may have been applied: look before you repeat it. ${error.message}`);
    }
    return false;
  } finally {
    clearTimeout(timer);
    refreshAll();
  }
}

/** Returns an error that says that nothing was written, for a check that the page makes itself. */
export const refusal = (message) => new Refusal({ code: "invalid_request", message });

/** Returns a click handler that sends a write with no dialog, once for a double click. */
export const onFirstClick = (options) => (event) => event.detail > 1 || attempt(options);

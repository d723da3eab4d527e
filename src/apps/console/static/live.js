// Keeps part of the page up to date by polling.
//
// A browser has six connections to a host for all its tabs, so six open feeds would hang them all.
// A panel therefore asks again after a pause, and does not ask while its tab is hidden.

import { fill, h } from "./dom.js";
import { notingMoves, patch } from "./patch.js";
import { failure, loading } from "./components.js";

const REST_PER_WORK = 5; // the pause is at least this many times as long as the last load
const OVERDUE_MS = 6000; // after this, the page warns that what it shows may be out of date

const writes = new EventTarget();
let panels = 0;

/** Makes every panel load again now. */
export const refreshAll = () => writes.dispatchEvent(new Event("write"));

/** Resolves after `seconds` once the tab is in view, or at once when one of `signals` aborts. */
function pause(seconds, ...signals) {
  return new Promise((resolve) => {
    const over = new AbortController();
    const wake = () => {
      clearTimeout(timer);
      over.abort();
      resolve();
    };
    const timer = Number.isFinite(seconds)
      ? setTimeout(() => document.hidden || wake(), seconds * 1000)
      : undefined;
    const listening = { signal: over.signal };
    if (timer)
      document.addEventListener("visibilitychange", () => document.hidden || wake(), listening);
    for (const signal of signals) signal.addEventListener("abort", wake, listening);
    if (signals.some((signal) => signal.aborted)) wake();
  });
}

/**
 * Returns an element that shows `render(await load(limit), more)` until `signal` aborts.
 *
 * It loads again `every` so many seconds, or at once while `unfinished()` is true, and changes only
 * what differs. `stamp()` is an optional cheap check: nothing is loaded while its result stays the
 * same. `limit` starts at `step`, and `more()` returns a button that raises it. The element's
 * `refresh()` loads at once.
 */
export function live(signal, { load, render, stamp, unfinished, every = 2, step = 50 }) {
  const element = h("div.live", { "aria-busy": "true", "data-key": `live ${++panels}` }, loading());
  let limit = step;
  let shown, stamped, hurry;

  element.refresh = () => {
    stamped = undefined;
    hurry.abort();
  };
  writes.addEventListener("write", element.refresh, { signal });
  const showMore = () => {
    limit += step;
    element.refresh();
  };
  const more = () => h("button.more", { "data-key": "more", onclick: showMore }, "Show more");

  function show(state, build) {
    if (signal.aborted || state === shown) return;
    // `patch` keeps other panels still, which on the first load would scroll this one out of view.
    if (shown === undefined) notingMoves(() => fill(element, build()));
    else patch(element, build());
    element.removeAttribute("aria-busy");
    shown = state;
  }

  async function update() {
    try {
      if (stamp) {
        const latest = JSON.stringify(await stamp());
        if (latest === stamped) return;
        stamped = latest;
      }
      const data = await load(limit);
      show(JSON.stringify([data, limit]), () => render(data, more));
    } catch (error) {
      if (signal.aborted) return;
      stamped = undefined;
      show(error.message, () => failure(error, element.refresh));
      if (!error.code) reportError(error); // a bug in the console itself
    }
  }

  (async () => {
    while (!signal.aborted) {
      hurry = new AbortController();
      const began = performance.now();
      const timer = setTimeout(() => shown && element.classList.add("overdue"), OVERDUE_MS);
      await update();
      clearTimeout(timer);
      element.classList.remove("overdue");
      const worked = (performance.now() - began) / 1000;
      const rest = Math.max(every, Math.min(REST_PER_WORK * worked, 30));
      await pause(unfinished?.() ? 0 : rest, signal, hurry.signal);
    }
  })();
  return element;
}

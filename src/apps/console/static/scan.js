// What is gathered from all the graphs that the person may read, a batch of them at a time.

import { ask } from "./api.js";

export const MOST_CARDS = 1000; // as many as the gateway gives

/**
 * Returns a scan of all graphs by one of the console's routes.
 *
 * `load(limit)` gives what `route` has found so far, as `{items, cut, missing, progress}`. The scan
 * is `unfinished()` until each graph has been asked, or a load fails.
 */
export function scan(route, signal) {
  let [start, watched, complete] = [0, [], false];
  let wanted, wasFull, answered;

  async function load(asked) {
    const limit = Math.min(asked, MOST_CARDS);
    if (limit !== wanted) [start, complete, wanted] = [0, false, limit];
    answered = false;
    const { items, missing, graphs, next } = await ask(route, { limit, start, watched }, signal);
    answered = true;
    start = next;
    watched = [...new Set(items.map((it) => it.graph))];
    const full = items.length === limit;
    complete = start === 0 || (complete && (full || !wasFull)); // a full list ends a scan early
    wasFull = full;
    const [done, all] = [start, graphs].map((it) => it.toLocaleString("en"));
    const progress = !complete && `Looked in ${done} of ${all} graphs…`;
    return { items, cut: full && limit < MOST_CARDS, missing, progress };
  }

  return { load, unfinished: () => answered && !complete };
}

// What is gathered from all the graphs that the person may read, a stretch of them at a time.

import { ask } from "./api.js";
import { fill, h } from "./dom.js";
import { note } from "./components.js";

const MOST_PROBLEMS = 3;

/**
 * `load(limit)` gives the items that `route` has found so far, and `status` is an element that says
 * what they lack. It is `unfinished()` until each graph has been asked, or a load fails.
 */
export function survey(route, signal) {
  const status = h("div.survey", {});
  let [start, watched, complete] = [0, [], false];
  let wanted, wasFull, answered;

  async function load(limit) {
    if (limit !== wanted) [start, complete, wanted] = [0, false, limit];
    answered = false;
    const found = await ask(route, { limit, start, watched }, signal);
    answered = true;
    start = found.next;
    watched = [...new Set(found.items.map((it) => it.graph))];
    const full = found.items.length === limit;
    complete = start === 0 || (complete && (full || !wasFull)); // a full list ends a round early
    wasFull = full;
    const [done, all] = [start, found.graphs].map((it) => it.toLocaleString("en"));
    fill(status, [!complete && note(`Looked in ${done} of ${all} graphs…`), gaps(found)]);
    return found.items;
  }

  return { load, status, unfinished: () => answered && !complete };
}

export function gaps({ problems }) {
  const others = problems.length - MOST_PROBLEMS;
  return [
    problems.slice(0, MOST_PROBLEMS).map((it) => h("p.problem", {}, `Not shown. ${it}`)),
    others > 0 && h("p.problem", {}, `And ${others} more.`),
  ];
}

// A list of things to approve or reject.

import { fill, h } from "../dom.js";
import { live } from "../live.js";
import { empty } from "../components.js";
import { survey } from "../scan.js";

const MOST_CARDS = 1000;

/**
 * `route` gives the items. `describe(item)` gives `{key, label, content, choices}`. A choice is
 * `{text, approves, send}`. `report` gets a line on each ruling.
 */
export function queue(signal, report, { route, describe, none }) {
  // Kept apart from the cards, which are built again whenever the queue changes.
  const problems = new Map();
  const underWay = new Set();

  function card(item) {
    const { key, label, content, choices } = describe(item);
    const problem = h("p.problem", { role: "alert" }, problems.get(key));

    async function decide(event, { approves: approved, send }) {
      // The second click of a double click could land on the card that has moved up.
      if (event.detail > 1 || underWay.has(key)) return;
      underWay.add(key);
      try {
        await send();
        report(`${approved ? "Approved" : "Rejected"}: ${label}`);
      } catch (error) {
        problems.set(key, error.message);
        fill(problem, problems.get(key));
        report(`Not ${approved ? "approved" : "rejected"}: ${label}`);
      }
      underWay.delete(key);
      list.refresh();
    }

    const button = (choice, index) =>
      h(
        !choice.approves ? "button.danger" : index ? "button" : "button.primary",
        {
          "data-key": `${choice.text} ${key}`,
          "aria-label": `${choice.text}: ${label}`,
          onclick: (event) => decide(event, choice),
        },
        choice.text,
      );
    const actions = h("div.actions", {}, choices.map(button));
    return h("li.card.waiting", {}, h("div", {}, content, problem), actions);
  }

  const waiting = survey(route, signal);
  const list = live(signal, {
    every: 4,
    unfinished: waiting.unfinished,
    async load(wanted) {
      const limit = Math.min(wanted, MOST_CARDS);
      const items = await waiting.load(limit);
      return { items, cut: items.length === limit && limit < MOST_CARDS };
    },
    render: ({ items, cut }, more) =>
      items.length ? [h("ul.queue", {}, items.map(card)), cut && more()] : empty(...none),
  });
  return [waiting.status, list];
}

// What waits for a person's decision, and what was decided.

import {
  agentChip,
  badge,
  empty,
  omissions,
  graphLink,
  isWhole,
  list,
  moment,
  title,
  value,
} from "../components.js";
import { h } from "../dom.js";
import { live } from "../live.js";
import { scan } from "../scan.js";
import { decidedClassification, waitingClassification } from "./classifications.js";
import { decidedProposal, waitingCard, waitingProposal } from "./proposals.js";

export const name = "Approvals";

export function open(signal) {
  function cards(route, card, none, options) {
    const { load, unfinished } = scan(route, signal);
    const render = (found, more) => [
      omissions(found),
      list(`ul.cards.${route}`, found.items.map(card)),
      !found.items.length && isWhole(found) && empty(...none),
      found.cut && more(),
    ];
    return live(signal, { load, unfinished, render, every: 3, ...options });
  }

  const element = h(
    "div.page",
    {},
    title(1, "Approvals"),
    h("h2", {}, "Changes to intent"),
    cards("proposals", (it) => waitingCard(waitingProposal(it)), [
      "No change waits",
      "When policy asks for approval of an agent's change, it appears here.",
    ]),
    h("h2", {}, "Classifications"),
    cards("classifications", (it) => waitingCard(waitingClassification(it)), [
      "No classification waits",
      "A path that a taxonomy's policy does not approve appears here.",
    ]),
    h("h2", {}, "Decided"),
    cards("decisions", decided, ["Nothing has been decided"], { every: 10, step: 20 }),
  );
  return { element, show() {} };
}

function decided(item) {
  const { key, approved, by, reason, content } = (
    item.proposal ? decidedProposal : decidedClassification
  )(item);
  return [
    key,
    h(
      "div.card.decided",
      {},
      h(
        "div.byline",
        {},
        approved ? badge("Approved", "good") : badge("Rejected", "bad"),
        by && ["by", agentChip(by)],
        "in",
        graphLink(item.graph),
        h("small", {}, moment(item.time)),
      ),
      content,
      reason && h("blockquote", {}, value(reason)),
    ),
  ];
}

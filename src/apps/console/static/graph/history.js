// Who changed a node, when, why and how.

import { firstOf, operate } from "../api.js";
import { h } from "../dom.js";
import { live } from "../live.js";
import { agentChip, clip, facts, moment, note, value } from "../components.js";

const MOST_CHANGES = 50; // of one revision

export function history(graph, id, signal) {
  return live(signal, {
    stamp: () => operate("graph.info", { graph }, signal),
    load: (limit) => firstOf("history.read", { graph, id }, limit, signal),
    step: 25,
    render: ({ items, more: cut }, more) =>
      items.length
        ? [h("ol.history", {}, items.map(revision)), cut && more()]
        : note("Nothing has been written to it."),
  });
}

function revision({ before, after, version, time, actor, cause }) {
  return h(
    "li",
    {},
    h(
      "div.byline",
      {},
      agentChip(actor),
      !before ? "added it" : after ? "changed it" : "removed it",
      h("small", {}, `v${version} · `, moment(time)),
    ),
    cause && h("p.cause", {}, value(cause)),
    before && after && changes(new Map(Object.entries(before)), new Map(Object.entries(after))),
  );
}

function changes(before, after) {
  const differs = (key) => JSON.stringify(before.get(key)) !== JSON.stringify(after.get(key));
  const keys = [...new Set([...before.keys(), ...after.keys()])].filter(differs);
  const change = (key) => [
    before.has(key) && h("del", {}, value(before.get(key))),
    " ",
    after.has(key) && h("ins", {}, value(after.get(key))),
  ];
  return [
    facts(keys.slice(0, MOST_CHANGES).map((key) => [clip(key, 80), change(key)])),
    keys.length > MOST_CHANGES && note(`And ${keys.length - MOST_CHANGES} more.`),
  ];
}

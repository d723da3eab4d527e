// The hits of a search. Each opens its node's neighbourhood.

import { href } from "../address.js";
import { operate } from "../api.js";
import {
  badge,
  clip,
  empty,
  omissions,
  isWhole,
  list,
  note,
  period,
  title,
} from "../components.js";
import { h } from "../dom.js";
import { labelOf } from "../intent.js";
import { live } from "../live.js";

const HITS_PER_STEP = 20;
const MOST_HITS = 100;

export function searchResults(query, graph, signal) {
  const load = (k) => operate("search.query", { query, k, graphs: graph ? [graph] : null }, signal);

  function render(found, more) {
    const { hits, notes, missing } = found;
    return [
      omissions(found),
      list("ol.cards.hits", hits.map(hit)),
      !hits.length && isWhole(found) && empty("Nothing was found", "Try other words, or fewer."),
      hits.length > 0 && hits.length % HITS_PER_STEP === 0 && hits.length < MOST_HITS && more(),
      graph && h("a.more", { href: href("graphs", { q: query }) }, "Search every graph"),
      notes.filter((it) => !missing.includes(it)).map((it) => note(it)),
    ];
  }

  return h(
    "div.page.chosen",
    {},
    title(1, `Results for “${clip(query, 80)}”${graph ? ` in ${graph}` : ""}`),
    live(signal, { load, render, step: HITS_PER_STEP, every: 15 }),
  );
}

function hit(found) {
  const { graph, id, name, passage, properties, relevant } = found;
  const { type, node_type: kind = type, about } = properties;
  const subjects = type === "Fact" && name === id && Array.isArray(about) && about.join(", ");
  const label = properties.record === "intent_node" ? labelOf(properties) : subjects || name;
  return [
    JSON.stringify([graph, id]),
    h(
      "a.card",
      { href: href("graphs", { graph, node: id }) },
      h(
        "div.byline",
        {},
        h("strong", {}, clip(label, 120)),
        typeof kind === "string" && badge(clip(kind, 40), "accent"),
        !relevant && badge("weak match"),
        h("small.origin", {}, graph),
      ),
      passage !== label && h("p", { dir: "auto" }, clip(passage, 600)),
      period(found),
    ),
  ];
}

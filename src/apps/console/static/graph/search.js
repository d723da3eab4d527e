// The hits of a search. Each opens its node's neighbourhood.

import { href } from "../address.js";
import { operate } from "../api.js";
import { h } from "../dom.js";
import { live } from "../live.js";
import { labelOf } from "../intent.js";
import { badge, clip, empty, note, title } from "../components.js";

const HITS_PER_STEP = 20;
const MOST_HITS = 100;

export function searchResults(query, graph, signal) {
  const load = (k) => operate("search.query", { query, k, graphs: graph ? [graph] : null }, signal);

  function render({ hits, notes }, more) {
    const elsewhere =
      graph && h("a.more", { href: href("graphs", { q: query }) }, "Search every graph");
    return [
      hits.length
        ? h("ol.hits", {}, hits.map(hit))
        : empty("Nothing was found", "Try other words, or fewer."),
      hits.length > 0 && hits.length % HITS_PER_STEP === 0 && hits.length < MOST_HITS && more(),
      elsewhere,
      notes.map((it) => note(it)),
    ];
  }

  return h(
    "div.page",
    {},
    title(2, `Results for “${clip(query, 80)}”${graph ? ` in ${graph}` : ""}`),
    live(signal, { load, render, step: HITS_PER_STEP, every: Infinity }),
  );
}

const textsIn = (it) =>
  it && typeof it === "object"
    ? Object.values(it).flatMap(textsIn)
    : [String(it ?? "")].filter(Boolean);

function hit({ graph, id, properties }) {
  const { type, node_type: kind = type, ...rest } = properties;
  const label = properties.record === "intent_node" ? labelOf(properties) : id;
  const words = textsIn(rest.text ?? rest.summary ?? rest.attributes ?? rest).filter(
    (it) => it !== label,
  );
  return h(
    "li",
    {},
    h(
      "a.card",
      { href: href("graphs", { graph, node: id }) },
      h(
        "div.byline",
        {},
        h("strong", {}, clip(label, 120)),
        typeof kind === "string" && badge(clip(kind, 40), "accent"),
        h("small", {}, graph),
      ),
      h("p", { dir: "auto" }, clip(words.join(" · "), 240)),
    ),
  );
}

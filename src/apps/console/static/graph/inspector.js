// A node or an edge, with its properties and history. The links are the keyboard's way through the
// drawing.

import { href } from "../address.js";
import {
  badge,
  clip,
  empty,
  list,
  note,
  period,
  properties,
  section,
  sources,
  title,
  value,
} from "../components.js";
import { fill, h } from "../dom.js";
import { MOST_CARDS } from "../scan.js";
import { nodeButtons } from "./editing.js";
import { history } from "./history.js";

const SOURCE_KEYS = ["source_refs", "sources", "source"];
const FACT_KEYS = ["type", "text", "at", "until", "replaced_by"]; // shown above the properties

const back = (graph) => h("a.back", { href: href("graphs", { graph }) }, graph);

const listed = (all) => (Object.keys(all).length ? properties(all) : note("It has no properties."));

export function nodeInspector(page, { node: id, outgoing, incoming }) {
  const { graph, read, draw, links, watch } = page;
  const heading = title(1, clip(id, 120));
  const cursors = { outgoing, incoming };

  function side(name, heading, otherEnd, found, link) {
    const { degree, edges, cursor } = found[name];
    const row = ({ source, target, type, key, [otherEnd]: other }) => [
      JSON.stringify([other, type, key]),
      link(other),
      h(
        "a.edge",
        { href: href("graphs", { graph, source, target }), title: "Inspect this edge" },
        clip(type, 120) || "edge",
      ),
    ];
    const next = href("graphs", { graph, node: id, ...cursors, [name]: cursor });
    return (
      degree > 0 &&
      section(
        [heading, " ", badge(degree.toLocaleString("en"))],
        list("ul.rows", edges.map(row), { "aria-label": heading }),
        cursor && h("a.more", { href: next }, `Next ${name} edges`),
      )
    );
  }

  const factRow = (fact) => [
    fact.id,
    h("a", { href: href("graphs", { graph, node: fact.id }), dir: "auto" }, clip(fact.text, 240)),
    period(fact),
  ];

  function render(found) {
    const { drawing, node, fact, facts, retracted } = found;
    draw(drawing, { centre: id });
    const { label = id, type } = drawing.nodes.find((it) => it.id === id) ?? {};
    fill(heading, clip(label, 120));
    const gone =
      retracted.length > 0 && section("Retracted facts", list("ul.facts", retracted.map(factRow)));
    if (!node)
      return [empty("There is no such node", "If it was removed, its history is below."), gone];
    const link = links(drawing);
    const cited = SOURCE_KEYS.flatMap((key) => node.properties[key] ?? []);
    const shownElsewhere = [...SOURCE_KEYS, ...(fact ? FACT_KEYS : [])];
    const rest = Object.fromEntries(
      Object.entries(node.properties).filter(([key]) => !shownElsewhere.includes(key)),
    );
    return [
      note(
        type && [badge(type, "accent"), " "],
        label !== id && [h("code", {}, id), " · "],
        `version ${node.version}`,
      ),
      fact &&
        h(
          "div.fact",
          {},
          fact.text !== label && h("p", {}, value(fact.text)),
          period(fact),
          fact.replaced_by &&
            h(
              "a",
              { href: href("graphs", { graph, node: fact.replaced_by }) },
              "The fact that replaced it",
            ),
        ),
      h("div.actions.small", {}, nodeButtons(graph, found, label)),
      section("Properties", listed(rest)),
      cited.length > 0 && section("Sources", sources(cited)),
      facts.length > 0 && section("Latest facts", list("ul.facts", facts.map(factRow))),
      gone,
      side("outgoing", "Outgoing", "target", found, link),
      side("incoming", "Incoming", "source", found, link),
      !found.outgoing.degree &&
        !found.incoming.degree &&
        section("Neighbours", note("It has no edges.")),
    ];
  }

  return [
    back(graph),
    heading,
    watch({ load: () => read("node", { id, ...cursors }), render }),
    section("History", history(page, { id })),
  ];
}

export function edgeInspector(page, { source, target = "" }) {
  const { graph, read, draw, links, watch } = page;
  const load = (limit) => read("edges", { source, target, limit: Math.min(limit, MOST_CARDS) });

  function render({ edges, cut, drawing }, more) {
    draw(drawing, { pair: [source, target] });
    const link = links(drawing);
    const edge = ({ properties: { type, ...rest }, key = "" }) => [
      JSON.stringify([type, key]),
      h(
        "p.subject",
        {},
        type === undefined ? "No type" : value(type),
        key && [" ", badge(`key ${key}`)],
      ),
      listed(rest),
    ];
    return [
      list("ul.rows", [["ends", link(source), "→", link(target)]]),
      list("ul.edges", edges.map(edge)),
      !edges.length && empty("There is no such edge", "If it was removed, its history is below."),
      cut && edges.length < MOST_CARDS && more(),
    ];
  }

  return [
    back(graph),
    title(1, "Edge"),
    watch({ load, render }),
    section("History", history(page, { id: source, target })),
  ];
}

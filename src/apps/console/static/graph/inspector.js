// A node's properties, sources, neighbours and history. Its links are the keyboard's way through
// the drawing.

import { href } from "../address.js";
import { ask, operate } from "../api.js";
import { fill, h } from "../dom.js";
import { live } from "../live.js";
import { badge, clip, empty, note, properties, section, sources, title } from "../components.js";
import { history } from "./history.js";

const SOURCE_KEYS = ["source_refs", "sources", "source"];

export function nodeLink(graph, canvas, { id, label, type }, detail) {
  return h(
    "a",
    { href: href("graphs", { graph, node: id }) },
    h("span.dot", { "data-hue": canvas.hueOf(type) }),
    h("span.label", {}, label),
    detail && h("small", {}, detail),
  );
}

export function inspector(
  { graph, canvas, draw, stamp, signal },
  { node: id, outgoing, incoming },
) {
  const heading = title(2, clip(id, 120));
  const cursors = { outgoing, incoming };

  async function load() {
    const node = await operate("node.read", { graph, id }, signal);
    return node && { node, ...(await ask("neighbourhood", { graph, id, ...cursors }, signal)) };
  }

  function side(name, heading, otherEnd, found) {
    const { degree, edges, cursor } = found[name];
    const dots = new Map(found.drawing.nodes.map((dot) => [dot.id, dot]));
    const row = (edge) =>
      dots.has(edge[otherEnd]) &&
      h("li", {}, nodeLink(graph, canvas, dots.get(edge[otherEnd]), edge.type));
    const next = href("graphs", { graph, node: id, ...cursors, [name]: cursor });
    return (
      degree > 0 &&
      section(
        [heading, " ", badge(degree.toLocaleString("en"))],
        h("ul.rows", { "aria-label": heading }, edges.map(row)),
        cursor && h("a.more", { href: next }, `Next ${name} edges`),
      )
    );
  }

  function render(found) {
    draw(found?.drawing ?? { nodes: [], edges: [] }, id);
    if (!found) return empty("There is no such node", "If there was, its history is below.");
    const { label = id, type } = found.drawing.nodes.find((dot) => dot.id === id) ?? {};
    fill(heading, label);
    const all = found.node.properties;
    const cited = SOURCE_KEYS.flatMap((key) => all[key] ?? []);
    const rest = Object.fromEntries(
      Object.entries(all).filter(([key]) => !SOURCE_KEYS.includes(key)),
    );
    return [
      note(
        type && [badge(type, "accent"), " "],
        label !== id && [h("code", {}, id), " · "],
        `version ${found.node.version}`,
      ),
      section("Properties", Object.keys(rest).length ? properties(rest) : note("It has none.")),
      section("Sources", cited.length ? sources(cited) : note("It cites none.")),
      side("outgoing", "Outgoing", "target", found),
      side("incoming", "Incoming", "source", found),
      !found.outgoing.degree &&
        !found.incoming.degree &&
        section("Neighbours", note("It has no edges.")),
    ];
  }

  return [
    h("a.back", { href: href("graphs", { graph }) }, graph),
    heading,
    live(signal, { stamp, load, render }),
    section("History", history(graph, id, signal)),
  ];
}

// One graph: its drawing, and beside it the graph's overview, a node, an edge or a query.

import { go, href } from "../address.js";
import { ask, operate } from "../api.js";
import { fill, h } from "../dom.js";
import { live } from "../live.js";
import { Canvas } from "./canvas.js";
import { edgeInspector, nodeInspector } from "./inspector.js";
import { overview } from "./overview.js";
import { queryPanel } from "./query.js";

export function openExplorer(graph, signal) {
  const canvas = new Canvas(signal, (chosen) => go("graphs", { graph, ...chosen }));
  const panel = h("aside.panel", { "aria-label": "Details", tabindex: 0 });
  const element = h("div.explorer", {}, canvas.element, panel);
  let current;

  function narrow() {
    canvas.clear();
    go("graphs", current);
  }

  const tool = (text, label, onclick) =>
    h("button", { onclick, title: label, "aria-label": text.length === 1 && label }, text);
  canvas.element.append(
    h(
      "div.tools",
      {},
      tool("+", "Zoom in", () => canvas.zoom(1.3)),
      tool("−", "Zoom out", () => canvas.zoom(1 / 1.3)),
      tool("Fit", "Show all that is drawn", () => canvas.fit()),
      tool("Only this", "Clear what earlier steps drew", narrow),
    ),
  );

  function show(parameters, signal) {
    const { node, source, outgoing, incoming, cypher } = (current = parameters);
    const chosen = node ?? source;
    // Choosing a node adds to the drawing. Paging through its edges starts a new one, or a hub's
    // pages would pile up.
    if (chosen === undefined || outgoing || incoming) canvas.clear();
    else canvas.keepAround(chosen);
    const page = openPage(graph, canvas, signal);
    const build =
      node !== undefined
        ? nodeInspector
        : source !== undefined
          ? edgeInspector
          : cypher !== undefined
            ? queryPanel
            : overview;
    element.classList.toggle("querying", build === queryPanel);
    element.classList.toggle("undrawn", build === queryPanel);
    panel.classList.toggle("chosen", build !== overview);
    fill(panel, build(page, parameters));
    panel.scrollTop = 0;
  }

  return { graph, element, show };
}

/** What the panels of one page in a graph share. */
function openPage(graph, canvas, signal) {
  let isRefresh = false;
  const stamp = () =>
    operate("graph.info", { graph }, signal).catch((error) => {
      if (error.code === "access_denied") canvas.clear();
      throw error;
    });
  return {
    graph,
    canvas,
    signal,
    /** Returns a panel that loads again whenever the graph has changed. */
    watch: (options) => live(signal, { stamp, ...options }),
    /** Calls a route with the drawn nodes' ids, so that the gateway drops those that have gone. */
    read: (route, body) => ask(route, { graph, drawn: canvas.ids, ...body }, signal),
    draw(drawing, chosen) {
      canvas.show(drawing, { ...chosen, isRefresh });
      isRefresh = true;
    },
    /** Returns a function that makes a link to a node of this drawing, given its id. */
    links({ nodes }) {
      const drawn = new Map(nodes.map((it) => [it.id, it]));
      return (id) => {
        const { label = id, type } = drawn.get(id) ?? {};
        return h(
          "a.node",
          { href: href("graphs", { graph, node: id }) },
          h("span.dot", { "data-hue": canvas.hueOf(type) }),
          h("span.label", {}, label),
        );
      };
    },
  };
}

// One graph: its drawing, and beside it a node or else a page of nodes.

import { go, href } from "../address.js";
import { ask, operate } from "../api.js";
import { fill, h } from "../dom.js";
import { live } from "../live.js";
import { count, empty, note, title } from "../components.js";
import { Canvas } from "./canvas.js";
import { inspector, nodeLink } from "./inspector.js";

export function openExplorer(graph, signal) {
  const canvas = new Canvas(signal, (node) => go("graphs", { graph, node }));
  const panel = h("aside.panel", { "aria-label": "Details" });
  const tool = (text, label, onclick) =>
    h("button", { onclick, title: label, "aria-label": label }, text);
  const tools = h(
    "div.tools",
    {},
    tool("+", "Zoom in", () => canvas.zoom(1.3)),
    tool("−", "Zoom out", () => canvas.zoom(1 / 1.3)),
    h("button", { onclick: () => canvas.fit() }, "Fit"),
    h(
      "button",
      { onclick: () => canvas.narrow(), title: "Clear what earlier steps drew" },
      "Only this",
    ),
  );
  canvas.element.append(tools);

  function show(parameters, signal) {
    const stamp = () =>
      operate("graph.info", { graph }, signal).catch((error) => {
        if (error.code === "access_denied") canvas.clear();
        throw error;
      });
    let drawn = false;
    const draw = (drawing, centre) => {
      if (drawn) canvas.redraw(drawing, centre);
      else canvas.draw(drawing, centre);
      drawn = true;
    };
    const place = { graph, canvas, draw, stamp, signal };
    // Another page takes the place of the last, or a hub's pages would bury the drawing.
    if (parameters.node === undefined || parameters.outgoing || parameters.incoming) canvas.clear();
    fill(
      panel,
      parameters.node === undefined
        ? overview(place, parameters.after)
        : inspector(place, parameters),
    );
    panel.scrollTop = 0;
  }

  return { graph, element: h("div.explorer", {}, canvas.element, panel), show };
}

function overview({ graph, canvas, draw, stamp, signal }, cursor) {
  async function load() {
    const [info, page] = await Promise.all([stamp(), ask("overview", { graph, cursor }, signal)]);
    return { info, ...page };
  }

  function render({ info, drawing, cursor: after }) {
    draw(drawing);
    if (!info?.nodes) return empty("There are no nodes here", "They appear as agents write them.");
    return [
      note(`${count(info.nodes, "node")} · ${count(info.edges, "edge")} · version ${info.version}`),
      h("h3", {}, cursor ? "Further nodes" : after ? "Oldest nodes" : "Nodes"),
      h(
        "ul.rows",
        {},
        drawing.nodes.map((node) => h("li", {}, nodeLink(graph, canvas, node, node.type))),
      ),
      after && h("a.more", { href: href("graphs", { graph, after }) }, "Next nodes"),
    ];
  }

  return [title(2, graph), live(signal, { stamp, load, render })];
}

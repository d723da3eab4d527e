// The drawing of a graph.

import { h, fill, visible } from "../dom.js";
import { clip, count, HUES } from "../components.js";
import { themeEvents } from "../theme.js";
import cytoscape from "../vendor/cytoscape-3.35.1.esm.min.mjs";
import { arrange, placeAmong, spiral } from "./layout.js";
import { stylesheet } from "./style.js";

const LEGIBLE_ZOOM = 0.75;

// Cytoscape's ids are shared by nodes and edges, and may not be empty.
const nodeKey = (id) => JSON.stringify([id]);
const edgeKey = ({ source, target, type, key }) => JSON.stringify([source, target, type, key]);

export class Canvas {
  #surface = h("div.surface", {
    role: "img",
    "aria-label": "The drawing. The panel after it lists the same nodes.",
  });
  #legend = h("ul.legend", { "aria-label": "Types" });
  #caption = h("p.caption", {});
  #hues = new Map();
  #cy;
  #signal;
  #onChoose;

  element = h("div.canvas", {}, this.#surface, h("div.key", {}, this.#legend, this.#caption));

  /** Creates the drawing. On a click, `onChoose` gets `{node}` or `{source, target}`. */
  constructor(signal, onChoose) {
    this.#signal = signal;
    this.#onChoose = onChoose;
  }

  /** The ids of the drawn nodes, those that matter most first. */
  ids = [];

  /**
   * Draws exactly these nodes and edges. `centre` is the id of a node to highlight, and `pair` has
   * the ids of two nodes whose edges to highlight. A refresh moves no node and keeps the zoom.
   */
  show({ nodes, edges, edge_count }, { centre, pair, namesEdges, isRefresh }) {
    const cy = (this.#cy ??= this.#start());
    cy.resize(); // while search results were shown, it was off the page and measured no size
    const wanted = new Set([...nodes.map(({ id }) => nodeKey(id)), ...edges.map(edgeKey)]);
    const removed = cy
      .elements()
      .filter((it) => !wanted.has(it.id()))
      .remove();
    const before = cy.nodes();
    const origin = cy.getElementById(nodeKey(centre)).position() ?? { x: 0, y: 0 };
    cy.batch(() => {
      nodes.forEach((node, index) => this.#put(node, spiral(origin, index)));
      for (const edge of edges) this.#join(edge);
    });
    this.ids = nodes.map(({ id }) => id);
    this.#highlight(centre, pair);
    if (namesEdges) cy.edges().addClass("named");
    this.#explain(nodes.length, edges.length, edge_count);
    const added = cy.nodes().difference(before);
    if (isRefresh && before.nonempty()) {
      placeAmong(before, added);
    } else {
      if (added.nonempty() || removed.nodes().nonempty()) arrange(cy);
      this.#frame();
    }
  }

  /** Forgets the nodes that no drawn path joins to this one, before a step to it. */
  keepAround(id) {
    const node = this.#cy?.getElementById(nodeKey(id));
    if (!node?.nonempty()) return this.clear();
    const joined = node.component();
    this.ids = this.ids.filter((it) => joined.hasElementWithId(nodeKey(it)));
  }

  clear() {
    this.#cy?.elements().remove();
    this.ids = [];
    fill(this.#legend);
    fill(this.#caption);
  }

  fit() {
    const cy = this.#cy;
    if (!cy) return;
    cy.resize().fit(undefined, 44);
    if (cy.zoom() > 1.25) cy.zoom(1.25).center();
  }

  zoom(factor) {
    const cy = this.#cy;
    cy?.zoom({
      level: cy.zoom() * factor,
      renderedPosition: { x: cy.width() / 2, y: cy.height() / 2 },
    });
  }

  hueOf(type) {
    if (type && !this.#hues.has(type)) this.#hues.set(type, this.#hues.size % HUES);
    return this.#hues.get(type) ?? "none";
  }

  /** Fits the drawing in the frame. If labels would be too small, far nodes are left outside. */
  #frame() {
    const cy = this.#cy;
    const near = cy.$(".centre").closedNeighborhood().union(cy.$(".chosen").connectedNodes());
    this.fit();
    if (near.empty() || cy.zoom() >= LEGIBLE_ZOOM) return;
    cy.fit(near, 44);
    if (cy.zoom() > LEGIBLE_ZOOM) cy.zoom(LEGIBLE_ZOOM).center(near);
  }

  #start() {
    const cy = cytoscape({
      container: this.#surface,
      style: stylesheet(),
      minZoom: 0.15,
      maxZoom: 3,
      autounselectify: true,
    });
    cy.on("tap", "node", ({ target }) => this.#onChoose({ node: target.data("node") }));
    cy.on("tap", "edge", ({ target: edge }) =>
      this.#onChoose({ source: edge.source().data("node"), target: edge.target().data("node") }),
    );
    cy.on("mouseover mouseout", "node, edge", ({ type }) =>
      this.#surface.classList.toggle("pointing", type === "mouseover"),
    );
    themeEvents.addEventListener("change", () => cy.style(stylesheet()), { signal: this.#signal });
    this.#signal.addEventListener("abort", () => cy.destroy());
    return cy;
  }

  #put({ id, label, type }, position) {
    const data = {
      node: id,
      label: visible(clip(label.replace(/\s+/g, " "), 36)),
      type,
      hue: this.hueOf(type),
    };
    const drawn = this.#cy.getElementById(nodeKey(id));
    if (drawn.nonempty()) drawn.data(data);
    else this.#cy.add({ data: { id: nodeKey(id), ...data }, position });
  }

  #join(edge) {
    const [id, source, target] = [edgeKey(edge), nodeKey(edge.source), nodeKey(edge.target)];
    const has = (key) => this.#cy.hasElementWithId(key);
    if (has(id) || !has(source) || !has(target)) return;
    this.#cy.add({ data: { id, source, target, label: visible(clip(edge.type, 24)) } });
  }

  #highlight(centre, pair) {
    const node = this.#cy.getElementById(nodeKey(centre));
    const own = node.connectedEdges();
    this.#cy.elements().removeClass("centre own named far chosen");
    const [source, target] = (pair ?? []).map((id) => this.#cy.getElementById(nodeKey(id)));
    source?.edgesTo(target).addClass("chosen");
    node.addClass("centre");
    own.addClass(own.length > 16 ? "own" : "own named");
    if (node.nonempty()) this.#cy.elements().difference(node.closedNeighborhood()).addClass("far");
  }

  #explain(nodes, edges, edgeCount) {
    const among =
      edgeCount === null
        ? "too large to read with their edges"
        : edges < edgeCount
          ? `${edges} of the ${count(edgeCount, "edge")} among them`
          : count(edges, "edge");
    fill(this.#caption, nodes > 0 && `Drawn: ${count(nodes, "node")}, ${among}`);
    const types = [...new Set(this.#cy.nodes().map((node) => node.data("type")))]
      .filter(Boolean)
      .slice(0, 12);
    fill(
      this.#legend,
      types.map((type) =>
        h("li", {}, h("span.dot", { "data-hue": this.hueOf(type) }), clip(type, 24)),
      ),
    );
  }
}

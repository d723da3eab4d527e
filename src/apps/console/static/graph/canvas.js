// The drawing. It grows as nodes are visited, and forgets those seen longest ago.

import { h, fill, visible } from "../dom.js";
import { clip, HUES } from "../components.js";
import { themeEvents } from "../theme.js";
import cytoscape from "../vendor/cytoscape-3.35.1.esm.min.mjs";
import { look } from "./style.js";

const MOST_NODES = 100; // past this, labels cannot be read and a layout takes a noticeable time
const MOST_EDGES = 300;
const SPACING = 42;
const LEGIBLE_ZOOM = 0.75;
const GOLDEN_ANGLE = Math.PI * (3 - Math.sqrt(5));

// Cytoscape's ids are shared by nodes and edges, and may not be empty.
const nodeKey = (id) => JSON.stringify([id]);
const edgeKey = ({ source, target, type }) => JSON.stringify([source, target, type]);

export class Canvas {
  #surface = h("div.surface", {
    role: "img",
    "aria-label": "The drawing. The panel after it lists the same nodes.",
  });
  #legend = h("ul.legend", { "aria-label": "Types" });
  #hues = new Map();
  #drawings = 0;
  #centre;
  #cy;
  #signal;
  #onChoose;

  element = h("div.canvas", {}, this.#surface, this.#legend);

  constructor(signal, onChoose) {
    this.#signal = signal;
    this.#onChoose = onChoose;
  }

  /** Add nodes and edges. With a `centre`, they are that node's neighbourhood. */
  draw({ nodes, edges }, centre) {
    const cy = (this.#cy ??= this.#start());
    const seen = ++this.#drawings;
    const before = cy.nodes();
    const origin = cy.getElementById(nodeKey(centre)).position() ?? { x: 0, y: 0 };
    cy.batch(() => {
      nodes.forEach((node, index) => this.#put(node, seen, spiral(origin, index)));
      for (const edge of edges) this.#join(edge, seen);
    });
    this.#forget(centre);
    this.#highlight(centre);
    this.#explain();
    const grew = cy.nodes().difference(before).nonempty();
    if (grew) this.#arrange();
    if (grew || centre !== this.#centre) this.#frame();
    this.#centre = centre;
  }

  /** Remove the nodes and edges of the previous drawing that a fresh one of the same place lacks. */
  redraw(drawing, centre) {
    const kept = new Set([
      ...drawing.nodes.map(({ id }) => nodeKey(id)),
      ...drawing.edges.map(edgeKey),
    ]);
    this.#cy
      ?.elements()
      .filter((it) => it.data("seen") === this.#drawings && !kept.has(it.id()))
      .remove();
    this.draw(drawing, centre);
  }

  clear() {
    this.#cy?.elements().remove();
    fill(this.#legend);
  }

  /** Keep only the latest drawing. */
  narrow() {
    if (!this.#cy) return;
    this.#cy
      .elements()
      .filter((it) => it.data("seen") !== this.#drawings)
      .remove();
    this.#explain();
    this.#arrange();
    this.fit();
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

  /** Rather than shrink the labels out of sight, let far nodes leave the frame. */
  #frame() {
    const cy = this.#cy;
    const near = cy.$(".centre").closedNeighborhood();
    this.fit();
    if (near.empty() || cy.zoom() >= LEGIBLE_ZOOM) return;
    cy.fit(near, 44);
    if (cy.zoom() > LEGIBLE_ZOOM) cy.zoom(LEGIBLE_ZOOM).center(near);
  }

  #start() {
    const cy = cytoscape({
      container: this.#surface,
      style: look(),
      minZoom: 0.15,
      maxZoom: 3,
      autounselectify: true,
    });
    cy.on("tap", "node", ({ target }) => this.#onChoose(target.data("node")));
    cy.on("mouseover mouseout", "node", ({ type }) =>
      this.#surface.classList.toggle("pointing", type === "mouseover"),
    );
    themeEvents.addEventListener("change", () => cy.style(look()), { signal: this.#signal });
    this.#signal.addEventListener("abort", () => cy.destroy());
    return cy;
  }

  #put({ id, label, type }, seen, position) {
    const data = {
      node: id,
      label: visible(clip(label.replace(/\s+/g, " "), 36)),
      type,
      hue: this.hueOf(type),
      seen,
    };
    const drawn = this.#cy.getElementById(nodeKey(id));
    if (drawn.nonempty()) drawn.data(data);
    else this.#cy.add({ data: { id: nodeKey(id), ...data }, position });
  }

  #join(edge, seen) {
    const [source, target] = [nodeKey(edge.source), nodeKey(edge.target)];
    const drawn = this.#cy.getElementById(edgeKey(edge));
    if (drawn.nonempty()) drawn.data({ seen });
    else if (this.#cy.hasElementWithId(source) && this.#cy.hasElementWithId(target)) {
      this.#cy.add({
        data: { id: edgeKey(edge), source, target, label: visible(clip(edge.type, 24)), seen },
      });
    }
  }

  #forget(centre) {
    if (centre !== undefined) {
      const node = this.#cy.getElementById(nodeKey(centre));
      this.#cy
        .elements()
        .difference(node.nonempty() ? node.component() : node)
        .remove();
    }
    const newestFirst = (one, other) => other.data("seen") - one.data("seen");
    this.#cy.nodes().sort(newestFirst).slice(MOST_NODES).remove();
    this.#cy.edges().sort(newestFirst).slice(MOST_EDGES).remove();
  }

  #highlight(centre) {
    const node = this.#cy.getElementById(nodeKey(centre));
    const own = node.connectedEdges();
    this.#cy.elements().removeClass("centre own named far");
    node.addClass("centre");
    own.addClass(own.length > 16 ? "own" : "own named");
    if (node.nonempty()) this.#cy.elements().difference(node.closedNeighborhood()).addClass("far");
  }

  #explain() {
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

  #arrange() {
    this.#cy
      .layout({
        name: "cose",
        animate: false,
        fit: false,
        randomize: false,
        nodeDimensionsIncludeLabels: true,
        idealEdgeLength: lengthOf,
        nodeRepulsion: 20_000,
        componentSpacing: 50,
        initialTemp: 300,
        coolingFactor: 0.985,
      })
      .run();
  }
}

/** Longer at a hub, whose neighbours need room, and between hubs, which would form a knot. */
function lengthOf(edge) {
  const degrees = [edge.source().degree(), edge.target().degree()];
  return SPACING * Math.max(1, Math.sqrt(Math.max(...degrees) / 12), Math.min(...degrees) / 6);
}

/** Evenly spread places around a point, so that a layout starts from the same ones each time. */
function spiral({ x, y }, index) {
  const radius = SPACING * Math.sqrt(index);
  return {
    x: x + radius * Math.cos(index * GOLDEN_ANGLE),
    y: y + radius * Math.sin(index * GOLDEN_ANGLE),
  };
}

// Naming and linking the nodes of the intent graph.

import { href } from "./address.js";
import { h } from "./dom.js";
import { clip } from "./components.js";

export function labelOf({ attributes, key, node_type, node_id }) {
  const names = [attributes?.title, attributes?.name, attributes?.description, attributes, key];
  return clip(names.find((it) => it && typeof it === "string") ?? `${node_type} ${node_id}`, 160);
}

export const intentLink = (graph, node) =>
  h("a", { href: href("graphs", { graph, node: `@intent/${node.node_id}` }) }, labelOf(node));

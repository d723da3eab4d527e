// Naming and linking the nodes of the intent graph.

import { href } from "./address.js";
import { clip } from "./components.js";
import { h } from "./dom.js";

export const INTENT = "@intent/";

export function labelOf({ attributes, key, node_type, node_id }) {
  const names = [attributes?.title, attributes?.name, attributes?.description, attributes, key];
  return clip(names.find((it) => it && typeof it === "string") ?? `${node_type} ${node_id}`, 160);
}

export const intentLink = (graph, id, label) =>
  h("a", { href: href("graphs", { graph, node: INTENT + id }) }, label);

export const taskLink = (graph, task, label) =>
  h("a", { href: href("board", { graph, task }), dir: "auto" }, label);

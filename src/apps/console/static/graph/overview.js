// A graph as a whole: its latest changes, or a page of its nodes.

import { href } from "../address.js";
import {
  agentChip,
  badge,
  clip,
  count,
  empty,
  list,
  moment,
  note,
  tabs,
  title,
  value,
} from "../components.js";
import { h } from "../dom.js";

const WHOLE = { purged: "purged some content", cleared: "cleared the graph" };

/** The top of the panel, in each of the pages that concern the whole graph. */
export const graphHeader = (graph, current) => [
  h(
    "div.spread",
    {},
    title(1, graph),
    !graph.startsWith("channel:")
      ? h("a", { href: href("board", { graph }) }, "Board")
      : h("a", { href: href("channels", { channel: graph }) }, "Conversation"),
  ),
  tabs(
    "Parts of the graph",
    Object.entries({ Latest: {}, Nodes: { after: "" }, Query: { cypher: "" } }).map(
      ([text, parameters]) => [text, href("graphs", { graph, ...parameters }), text === current],
    ),
  ),
];

export function overview(page, { after, before }) {
  const { graph, read, draw, links, watch } = page;
  const isLatest = after === undefined;
  const load = () =>
    isLatest
      ? read("latest", { before: before ? Number(before) : null })
      : read("nodes", { cursor: after || null });

  function render({ info, drawing, events, earlier, ids, cursor }) {
    draw(drawing);
    if (!info) return empty("There is nothing here", "Nodes appear as agents write them.");
    const link = links(drawing);
    return [
      note(`${count(info.nodes, "node")} · ${count(info.edges, "edge")} · version ${info.version}`),
      isLatest
        ? list(
            "ol.history",
            events.map((it) => event(graph, it, link)),
            { "aria-label": "Latest changes" },
          )
        : list(
            "ul.rows",
            ids.map((id) => [id, link(id)]),
            { "aria-label": "Nodes, oldest first" },
          ),
      earlier &&
        h("a.more", { href: href("graphs", { graph, before: earlier }) }, "Earlier changes"),
      cursor && h("a.more", { href: href("graphs", { graph, after: cursor }) }, "Next nodes"),
    ];
  }

  return [graphHeader(graph, isLatest ? "Latest" : "Nodes"), watch({ load, render })];
}

function event(graph, { version, time, actor, cause, action, changes, cut }, link) {
  const arrow = (source, target) =>
    h(
      "a.edge",
      {
        href: href("graphs", { graph, source, target }),
        "aria-label": `The edge from ${source} to ${target}`,
      },
      "→",
    );
  const change = ({ verb, id, target }) =>
    h(
      "li",
      {},
      verb !== "wrote" && h("small", {}, WHOLE[verb] ?? verb),
      id && link(id),
      target && [arrow(id, target), link(target)],
    );
  return [
    version,
    h(
      "div.byline",
      {},
      agentChip(actor),
      action && badge(clip(action, 40).replace("_", " "), "accent"),
      h("small", {}, `v${version} · `, moment(time)),
    ),
    cause && h("p.cause", {}, value(cause)),
    h("ul.rows", {}, changes.map(change), cut && h("li", {}, h("small", {}, "and more"))),
  ];
}

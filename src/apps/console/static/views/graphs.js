// The graphs that the person may read: search them, or explore one.

import { go, href } from "../address.js";
import { ask } from "../api.js";
import { fill, h } from "../dom.js";
import { openExplorer } from "../graph/explorer.js";
import { searchResults } from "../graph/search.js";
import { prompt } from "../components.js";
import { picker } from "../picker.js";

export const name = "Graphs";

const GROUPS = {
  "team:": "Teams",
  "global:": "Global",
  "agent:": "Agents",
  "": "Other",
  "channel:": "Channels",
};

function entries(graphs) {
  const prefixOf = (graph) =>
    Object.keys(GROUPS).find((prefix) => prefix && graph.startsWith(prefix)) ?? "";
  const byPrefix = Map.groupBy(graphs, prefixOf);
  return Object.entries(GROUPS).flatMap(([prefix, group]) =>
    (byPrefix.get(prefix) ?? []).map((graph) => ({
      group,
      label: graph,
      href: href("graphs", { graph }),
    })),
  );
}

export function open(viewSignal) {
  let graph, explorer, exploring;
  async function load() {
    const { items, missing } = await ask("graphs", {}, viewSignal);
    return { entries: entries(items), missing };
  }
  const list = picker(viewSignal, {
    name: "Graphs",
    load,
    none: "There are no graphs that you may read.",
  });
  const query = h("input", { type: "search", required: true, "aria-label": "Search" });
  const search = (event) => {
    event.preventDefault();
    go("graphs", { graph, q: query.value });
  };
  const stage = h("div.stage", {});
  viewSignal.addEventListener("abort", () => exploring?.abort());

  function show(parameters, signal) {
    graph = parameters.graph || undefined;
    list.choose(href("graphs", { graph }));
    query.value = parameters.q ?? "";
    query.placeholder = `Search ${graph ?? "every graph"}`;
    if (explorer?.graph !== graph) {
      exploring?.abort();
      exploring = new AbortController();
      explorer = graph && openExplorer(graph, exploring.signal);
    }
    if (parameters.q) {
      fill(stage, searchResults(parameters.q, graph, signal));
    } else if (explorer) {
      if (!explorer.element.isConnected) fill(stage, explorer.element);
      explorer.show(parameters, signal);
    } else {
      fill(
        stage,
        prompt(
          "Search, or choose a graph",
          "Press ",
          h("kbd", {}, "/"),
          " to search all that you may read. A hit opens its neighbourhood.",
        ),
      );
    }
  }

  const bar = h("form.bar", { role: "search", onsubmit: search }, query, h("button", {}, "Search"));
  return { element: h("div.split", {}, list, h("div.detail", {}, bar, stage)), show };
}

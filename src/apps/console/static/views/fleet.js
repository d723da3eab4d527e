// The shards' health, the teams and the agents.

import { ask, firstOf } from "../api.js";
import { h } from "../dom.js";
import { live } from "../live.js";
import { agentChip, badge, empty, facts, graphLink, moment, table, title } from "../components.js";

export const name = "Fleet";

const TONES = { ok: "good", degraded: "warning", failing: "bad" };
const MOST_MEMBERS = 30;

export function open(signal) {
  const listing = (operation, columns, row, none) =>
    live(signal, {
      every: 5,
      step: 200,
      load: (limit) => firstOf(operation, {}, limit, signal),
      render: ({ items, more: cut }, more) =>
        items.length ? [table(columns, items.map(row)), cut && more()] : empty(...none),
    });
  const command = (text) => ["The operator adds one with ", h("code", {}, text), "."];
  const element = h(
    "div.page",
    {},
    title(1, "Fleet"),
    h("h2", {}, "Shards"),
    live(signal, {
      load: () => ask("shards", {}, signal),
      render: (shards) => h("ul.shards", {}, shards.map(shard)),
    }),
    h("h2", {}, "Teams"),
    listing("team.list", ["Team", "Manager", "Members"], team, [
      "No teams",
      command("epigraph teams add NAME"),
    ]),
    h("h2", {}, "Agents"),
    listing("agent.list", ["Agent", "Manager", "Teams", "Graph"], agent, [
      "No agents",
      command("epigraph agents add ID"),
    ]),
  );
  return { element, show() {} };
}

function shard({ name, status, problem }) {
  const { usage } = status ?? {};
  return h(
    "li.card",
    {},
    h(
      "div.spread",
      {},
      h("strong", {}, name),
      status ? badge(status.health, TONES[status.health]) : badge("out of reach", "bad"),
    ),
    status &&
      facts([
        ["Version", status.version],
        ["Up since", moment(status.started_at)],
        ["Connections", usage?.connections],
        [
          "In memory",
          usage &&
            `${usage.graphs_in_memory} graphs, ${(usage.graph_bytes / 2 ** 20).toFixed(1)} MiB`,
        ],
      ]),
    (usage?.problems ?? (problem ? [problem] : [])).map((it) => h("p.problem", {}, it)),
  );
}

function team({ name, manager, members }) {
  const rest = members.length - MOST_MEMBERS;
  const chips = h(
    "span.chips",
    {},
    members.slice(0, MOST_MEMBERS).map(agentChip),
    rest > 0 && `and ${rest} more`,
  );
  return [graphLink(`team:${name}`), manager ? agentChip(manager) : "–", chips];
}

function agent({ id, manager, teams }) {
  return [
    agentChip(id),
    manager ?? "–",
    h(
      "span.chips",
      {},
      teams.map((it) => badge(it)),
    ),
    graphLink(`agent:${id}`),
  ];
}

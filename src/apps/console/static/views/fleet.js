// The shards' health, who is there and what each holds, the teams, and what the graphs take.

import { href } from "../address.js";
import { ask, firstOf, operate } from "../api.js";
import {
  agentChip,
  badge,
  bytes,
  clip,
  count,
  empty,
  fields,
  omissions,
  graphLink,
  isWhole,
  list,
  moment,
  table,
  title,
} from "../components.js";
import { h } from "../dom.js";
import { taskLink } from "../intent.js";
import { live } from "../live.js";

export const name = "Fleet";

const TONES = { ok: "good", degraded: "warning", failing: "bad" };
const MOST_MEMBERS = 30;
const MOST_HELD = 10; // tasks, and patterns, in one agent's row

const diskOf = ({ history, checkpoint, index }) => history + checkpoint + index;

export function open(signal) {
  function listing({ load, columns, row, key, none, every = 5 }) {
    const render = (found, more) => [
      omissions(found),
      found.items.length
        ? table(columns, found.items.map(row), found.items.map(key))
        : isWhole(found) && empty(...none),
      found.more && more(),
    ];
    return live(signal, { load, render, every, step: 100 });
  }
  const sorted = (operation, order) => async (limit) => {
    const all = await operate(operation, {}, signal);
    return {
      items: all.toSorted(order).slice(0, limit),
      more: all.length > limit,
      missing: all.missing,
    };
  };
  const command = (text) => ["The operator adds one with ", h("code", {}, text), "."];

  const element = h(
    "div.page.fleet",
    {},
    title(1, "Fleet"),
    h("h2", {}, "Shards"),
    live(signal, {
      load: () => ask("shards", {}, signal),
      render: (all) => list("ul.shards", all.map(shard)),
    }),
    h("h2", {}, "Agents"),
    listing({
      load: sorted("presence.list", (one, other) => other.connected - one.connected),
      columns: ["Agent", "Presence", "Holds", "Manager", "Teams"],
      row: agent,
      key: (it) => it.id,
      none: ["No agents", command("epigraph agents add ID")],
    }),
    h("h2", {}, "Teams"),
    listing({
      load: async (limit) => ({ ...(await firstOf("team.list", {}, limit, signal)), missing: [] }),
      columns: ["Team", "Manager", "Members"],
      row: team,
      key: (it) => it.name,
      none: ["No teams", command("epigraph teams add NAME")],
    }),
    h("h2", {}, "Graphs, the largest first"),
    listing({
      load: sorted("store.usage", (one, other) => diskOf(other) - diskOf(one)),
      columns: ["Graph", "Memory", "Disk", "Of which"],
      row: usage,
      key: (it) => it.graph,
      none: ["No graphs"],
      every: 15,
    }),
  );
  return { element, show() {} };
}

function shard({ shard, result: status, problem }) {
  const { usage } = status ?? {};
  return [
    shard,
    h(
      "div.card",
      {},
      h(
        "div.spread",
        {},
        h("strong", {}, shard),
        status ? badge(status.health, TONES[status.health]) : badge("out of reach", "bad"),
      ),
      status &&
        fields([
          ["Version", status.version],
          ["Up since", moment(status.started_at)],
          ["Connections", usage?.connections],
          [
            "In memory",
            usage && `${count(usage.graphs_in_memory, "graph")}, ${bytes(usage.graph_bytes)}`,
          ],
        ]),
      (usage?.problems ?? (problem ? [problem] : [])).map((it) => h("p.problem", {}, it)),
    ),
  ];
}

/** Returns a list of the tasks and files that an agent holds, or false if it holds none. */
export function holdings({ tasks, files }) {
  const rest = [tasks, files].reduce((sum, it) => sum + Math.max(it.length - MOST_HELD, 0), 0);
  const task = ({ graph, id, title, state }) =>
    h(
      "li",
      {},
      taskLink(graph, id, clip(title || id, 120)),
      state === "awaiting_verification" && [" ", badge("reported", "warning")],
    );
  const file = ({ graph, pattern }) =>
    h("li", {}, h("a", { href: href("board", { graph }) }, h("code", {}, pattern)));
  return (
    tasks.length + files.length > 0 &&
    h(
      "ul.holdings",
      {},
      tasks.slice(0, MOST_HELD).map(task),
      files.slice(0, MOST_HELD).map(file),
      rest > 0 && h("li", {}, `and ${rest} more`),
    )
  );
}

function agent({ id, connected, last_seen, status, manager, teams, tasks, files }) {
  const account = id.split("~")[1] ?? id; // a session uses its account's graph
  return [
    h("a", { href: href("graphs", { graph: `agent:${account}` }) }, agentChip(id)),
    [
      connected
        ? badge("connected", "good")
        : last_seen
          ? h("small", {}, "last seen ", moment(last_seen))
          : h("small", {}, "not seen"),
      status && h("p", { dir: "auto" }, status),
    ],
    holdings({ tasks, files }) || "–",
    manager ?? "–",
    teams.length
      ? h(
          "span.chips",
          {},
          teams.map((it) => badge(it)),
        )
      : "–",
  ];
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

const usage = (it) => [
  graphLink(it.graph),
  it.memory ? bytes(it.memory) : h("small", {}, "not loaded"),
  bytes(diskOf(it)),
  h(
    "small",
    {},
    `history ${bytes(it.history)} · checkpoint ${bytes(it.checkpoint)} · index ${bytes(it.index)}`,
  ),
];

// Now, next and later, around one goal.

import { href } from "../address.js";
import { ask, operate } from "../api.js";
import { fill, h } from "../dom.js";
import { intentLink, labelOf } from "../intent.js";
import { live } from "../live.js";
import { agentChip, badge, empty, moment, note, title } from "../components.js";
import { picker } from "../picker.js";
import { survey } from "../scan.js";

export const name = "Board";

const MOST_CARDS = 1000;

const COLUMNS = {
  now: ["Now", "Claimed, or changed in the last hour"],
  next: ["Next", "Ready to be claimed"],
  later: ["Later", "Waiting on something"],
};

const entry = ({ graph, node }) => ({
  group: graph,
  label: labelOf(node),
  detail: node.node_type,
  href: href("board", { graph, root: node.node_id }),
});

export function open(viewSignal) {
  const roots = survey("boards", viewSignal);
  let chosen, first;

  function chooseFirst() {
    if (first && !chosen) location.replace(first);
  }

  async function load() {
    const entries = (await roots.load(MOST_CARDS)).map(entry);
    first = entries[0]?.href;
    chooseFirst();
    return entries;
  }

  const list = picker(viewSignal, {
    name: "Goals",
    load,
    status: roots.status,
    unfinished: roots.unfinished,
    every: 15,
    none: "No graph that you may read has open work.",
  });
  const detail = h("div.detail", {});

  function show({ graph, root, ahead }, signal) {
    chosen = graph && root;
    chooseFirst();
    list.choose(href("board", { graph, root }));
    fill(
      detail,
      chosen
        ? board(graph, root, Boolean(ahead), signal)
        : empty(
            "Choose a goal",
            "Agents add them with ",
            h("code", {}, "epigraph intent add"),
            ".",
          ),
    );
  }

  return { element: h("div.split", {}, list, detail), show };
}

function board(graph, root, ahead, signal) {
  const heading = title(2, "Board");
  const clock = (text, later) =>
    h(
      "a",
      {
        href: href("board", { graph, root, ahead: later ? 1 : null }),
        "aria-current": later === ahead && "true",
      },
      text,
    );

  async function load(limit) {
    const body = { graph, root, limit: Math.min(limit, MOST_CARDS), hours_ahead: Number(ahead) };
    const [goal, found] = await Promise.all([
      operate("intent.get", { graph, node_id: root }, signal),
      ask("board", body, signal),
    ]);
    return { goal, ...found };
  }

  function render({ goal, columns, attempts }, more) {
    fill(heading, labelOf(goal));
    const claims = new Map(attempts.map((attempt) => [attempt.node_id, attempt]));
    const column = ([key, [name, meaning]]) => {
      const { count, nodes } = columns[key];
      return h(
        "section.column",
        { "aria-label": name },
        h("h3", {}, name, " ", badge(count.toLocaleString("en"))),
        note(meaning),
        h(
          "ul",
          {},
          nodes.map((node) => card(graph, node, claims.get(node.node_id))),
        ),
        !count && h("p.vacant", {}, "Nothing"),
        count > nodes.length && nodes.length < MOST_CARDS && more(),
      );
    };
    return h("div.columns", {}, Object.entries(COLUMNS).map(column));
  }

  return h(
    "div.page.wide",
    {},
    h(
      "header.spread",
      {},
      heading,
      h(
        "nav.switch",
        { "aria-label": "Clock" },
        clock("At present", false),
        clock("In an hour", true),
      ),
    ),
    live(signal, { load, render }),
  );
}

function card(graph, node, attempt) {
  return h(
    "li.card",
    {},
    intentLink(graph, node),
    h(
      "div.byline",
      {},
      badge(node.node_type, node.node_type === "task" ? "plain" : "accent"),
      node.status !== "active" && badge(node.status, "warning"),
      h("small", {}, `priority ${node.priority} · ${node.owner}`),
    ),
    attempt && claim(attempt),
  );
}

function claim({ holder, state, expires_at }) {
  const states = {
    leased: [badge("claimed", "good"), h("small", {}, "until ", moment(expires_at))],
    reported: badge("awaits verifying", "warning"),
    failed: badge("failed a check", "bad"),
  };
  return state in states && h("div.byline.claim", {}, agentChip(holder), states[state]);
}

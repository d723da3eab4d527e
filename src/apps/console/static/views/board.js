// A graph's tasks by state, and its reserved files.

import { href } from "../address.js";
import { ask, operate, session } from "../api.js";
import {
  agentChip,
  badge,
  button,
  clip,
  prompt,
  graphLink,
  list,
  note,
  shortName,
  title,
  until,
} from "../components.js";
import { dialog } from "../dialog.js";
import { fill, h } from "../dom.js";
import { labelOf, taskLink } from "../intent.js";
import { live } from "../live.js";
import { picker } from "../picker.js";
import { MOST_CARDS, scan } from "../scan.js";
import { addTask, taskButtons } from "./task-actions.js";
import { blockers, checks, failure, lease, taskPage } from "./task.js";

export const name = "Board";

const COLUMNS = {
  ready: "Ready",
  in_progress: "In progress",
  blocked: "Blocked",
  awaiting_verification: "Awaiting verification",
  done: "Done",
  proposed: "Proposed",
  cancelled: "Cancelled",
};
const ONLY_IF_ANY = ["proposed", "cancelled"]; // they come last, so they move no other column

const entries = ({ graph, goals }) =>
  [
    { label: "All tasks" },
    ...goals.map((goal) => ({
      label: labelOf(goal),
      detail: goal.status === "completed" ? "finished" : undefined,
      root: goal.node_id,
    })),
    ...(goals.length ? [{ label: "Tasks with no goal", no_goal: 1 }] : []),
  ].map(({ label, detail, ...parameters }) => ({
    group: graph,
    label,
    detail,
    href: href("board", { graph, ...parameters }),
  }));

export function open(viewSignal) {
  const boards = scan("boards", viewSignal);
  let chosen, first;

  function chooseFirst() {
    if (first && !chosen) location.replace(first);
  }

  async function load() {
    const found = await boards.load(MOST_CARDS);
    const all = found.items.flatMap(entries);
    first = all[0]?.href;
    chooseFirst();
    return { ...found, entries: all };
  }

  const goals = picker(viewSignal, {
    name: "Goals",
    load,
    unfinished: boards.unfinished,
    every: 15,
    none: "No graph that you may read has a board.",
  });
  const detail = h("div.detail", {});

  function show({ graph, root, no_goal, task }, signal) {
    chosen = graph;
    chooseFirst();
    goals.choose(href("board", { graph, root, no_goal }));
    fill(
      detail,
      graph
        ? task
          ? taskPage(graph, task, signal)
          : board(graph, root, Boolean(no_goal), signal)
        : prompt("Choose a board", "To start one, open a graph and follow its link to the board."),
    );
  }

  return { element: h("div.split", {}, goals, detail), show };
}

function board(graph, root, no_goal, signal) {
  const heading = title(1, root ? "Goal" : no_goal ? "Tasks with no goal" : "All tasks");
  const add = button("Add task", null, () => addTask(graph, root, heading.textContent), "primary");
  add.hidden = true;
  // The graph's version cannot serve as a stamp, because a lease runs out without a write.
  const load = (limit) =>
    ask("board", { graph, root, no_goal, limit: Math.min(limit, MOST_CARDS) }, signal);

  function render({ columns, labels, reservations, rights }, more) {
    const names = new Map(Object.entries(labels));
    if (root) fill(heading, names.get(root));
    add.hidden = !rights.work;
    function column([key, name]) {
      const { tasks, cut } = columns[key];
      if (!tasks.length && ONLY_IF_ANY.includes(key)) return null;
      return h(
        `section.column.${key}`,
        { "aria-label": name },
        h("h2", {}, name, " ", badge(`${tasks.length}${cut ? "+" : ""}`)),
        list(
          "ul",
          tasks.map((task) => [task.node.node_id, card(graph, task, names, rights)]),
        ),
        !tasks.length && h("p.vacant", {}, "Nothing"),
        cut && tasks.length < MOST_CARDS && more(),
      );
    }
    return [
      h("div.columns", {}, Object.entries(COLUMNS).map(column)),
      h("h2", {}, "Reserved files"),
      list(
        "ul.cards",
        reservations.map((it) => reservation(graph, it, rights)),
        { "aria-label": "Reserved files" },
      ),
      !reservations.length && note("No agent has reserved any."),
    ];
  }

  return h(
    "div.page.wide.board",
    {},
    h("header.spread", {}, h("div", {}, graphLink(graph), heading), add),
    live(signal, { load, render }),
  );
}

function card(graph, task, names, rights) {
  const { node_id, assignee, priority, status } = task.node;
  const { holder, last_note } = task;
  const label = names.get(node_id);
  return h(
    "div.card.task",
    {},
    taskLink(graph, node_id, label),
    h("small", {}, `priority ${priority}`, assignee && ` · for ${shortName(assignee)}`),
    holder && h("div.byline", {}, agentChip(holder), lease(task)),
    blockers(graph, task, names),
    task.state === "awaiting_verification" && checks(task),
    failure(task),
    status === "active" &&
      last_note &&
      h("blockquote", {}, `${shortName(last_note.author)}: ${clip(last_note.text, 200)}`),
    h("div.actions.small", {}, taskButtons(graph, task, label, rights, { notes: false })),
  );
}

function reservation(graph, { pattern, holder, shared, reason, expires_at, repository }, rights) {
  const end = () =>
    dialog({
      verb: "End reservation",
      done: "Ended",
      subject: pattern,
      warning: `Others may then reserve these files while ${shortName(holder)} still edits them.`,
      send: (cause) =>
        operate("reservation.release", {
          graph,
          patterns: [pattern],
          holder,
          repository,
          if_held: true,
          cause,
        }),
    });
  const mayEnd = rights.authority || (rights.work && holder === session().agent);
  return [
    `${holder} ${repository} ${pattern}`,
    h(
      "div.card.spread",
      {},
      h(
        "div.byline",
        {},
        h("code", {}, pattern),
        agentChip(holder),
        shared && badge("shared"),
        h("small", {}, reason && `${reason} · `, until(holder, expires_at)),
      ),
      h("div.actions.small", {}, mayEnd && button("End", pattern, end, "danger")),
    ),
  ];
}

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
  moment,
  note,
  title,
  value,
} from "../components.js";
import { dialog, field, REQUIRED } from "../dialog.js";
import { fill, h } from "../dom.js";
import { intentLink, labelOf } from "../intent.js";
import { live } from "../live.js";
import { picker } from "../picker.js";
import { MOST_CARDS, scan } from "../scan.js";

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
const HELD = ["in_progress", "lease_expired", "awaiting_verification"];

const entries = ({ graph, goals }) =>
  [
    { label: "All tasks" },
    ...goals.map((goal) => ({ label: labelOf(goal), root: goal.node_id })),
    ...(goals.length ? [{ label: "Tasks with no goal", no_goal: 1 }] : []),
  ].map(({ label, ...place }) => ({
    group: graph,
    label,
    href: href("board", { graph, ...place }),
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

  function show({ graph, root, no_goal }, signal) {
    chosen = graph;
    chooseFirst();
    goals.choose(href("board", { graph, root, no_goal }));
    fill(
      detail,
      graph
        ? board(graph, root, Boolean(no_goal), signal)
        : prompt("Choose a board", "To start one, open a graph and follow its link to the board."),
    );
  }

  return { element: h("div.split", {}, goals, detail), show };
}

function board(graph, root, no_goal, signal) {
  const heading = title(1, root ? "Goal" : no_goal ? "Tasks with no goal" : "All tasks");
  const add = button("Add task", null, () => addTask(graph, root, heading.textContent), "primary");
  add.hidden = true;
  // No stamp: a lease runs out without a write.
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

function card(graph, { node, state, holder, attempt, blocked_by }, names, rights) {
  const { node_id, assignee, priority } = node;
  const label = names.get(node_id);
  const isOpen = node.status === "active";
  const failure = isOpen && attempt?.failure;
  const lease = {
    in_progress: () => h("small", {}, "until ", moment(attempt.expires_at)),
    lease_expired: () => [
      badge("Lease ran out", "bad"),
      h("small", {}, moment(attempt.expires_at)),
    ],
  };
  const blocker = (id) => h("li", {}, intentLink(graph, id, names.get(id) ?? id));
  const check = (criterion) => {
    const passed = attempt.verdicts.some((it) => it.criterion === criterion && it.passed);
    return h(
      "li",
      {},
      passed ? badge("passed", "good") : badge("to check", "warning"),
      " ",
      clip(criterion, 120),
    );
  };
  const takeBack = () =>
    dialog({
      verb: "Take back",
      done: "Taken back",
      subject: label,
      warning: `${holder} loses its claim, with any report and the files reserved for it.`,
      send: (cause) => operate("task.take_back", { graph, node_id, cause }),
    });

  return h(
    "div.card.task",
    {},
    intentLink(graph, node_id, label),
    h("small", {}, `priority ${priority}`, assignee && ` · for ${assignee}`),
    holder && h("div.byline", {}, agentChip(holder), lease[state]?.()),
    isOpen &&
      blocked_by.length > 0 &&
      h("div", {}, h("small", {}, "Waits for"), h("ul.blockers", {}, blocked_by.map(blocker))),
    state === "awaiting_verification" && h("ul.checks", {}, node.criteria.map(check)),
    failure &&
      h(
        "p.notice.bad",
        {},
        h("strong", {}, `Check failed: ${clip(failure.criterion, 120)}`),
        h("br", {}),
        value(`${failure.verifier}: ${failure.note || "no note"}`),
      ),
    h(
      "div.actions.small",
      {},
      isOpen &&
        rights.work &&
        (!holder || state === "lease_expired") &&
        button("Assign", label, () => assign(graph, node, label)),
      HELD.includes(state) && rights.authority && button("Take back", label, takeBack, "danger"),
    ),
  );
}

function reservation(graph, { pattern, holder, shared, reason, expires_at }, rights) {
  const end = () =>
    dialog({
      verb: "End reservation",
      done: "Ended",
      subject: pattern,
      warning: `Others may then reserve these files while ${holder} still edits them.`,
      send: (cause) =>
        operate("reservation.release", { graph, patterns: [pattern], holder, cause }),
    });
  const mayEnd = rights.authority || (rights.work && holder === session().agent);
  return [
    `${holder} ${pattern}`,
    h(
      "div.card.spread",
      {},
      h(
        "div.byline",
        {},
        h("code", {}, pattern),
        agentChip(holder),
        shared && badge("shared"),
        h("small", {}, reason && `${reason} · `, "until ", moment(expires_at)),
      ),
      h("div.actions.small", {}, mayEnd && button("End", pattern, end, "danger")),
    ),
  ];
}

const assigneeField = (value) =>
  field("Assignee", {
    value,
    hint: "Leave it empty to let anyone claim the task.",
    options: operate("presence.list", {}).then((agents) => agents.map((it) => it.id)),
  });

function assign(graph, { node_id, assignee, updated_at }, subject) {
  const agent = assigneeField(assignee ?? "");
  const send = (cause) =>
    operate("intent.update", {
      graph,
      node_id,
      amendment: { assignee: agent.read().trim() },
      if_updated_at: updated_at,
      cause,
    });
  dialog({ verb: "Assign", done: "Assigned", subject, fields: [agent], reason: "optional", send });
}

function addTask(graph, parent, goal) {
  const title = field("Title", REQUIRED);
  const priority = field("Priority", {
    type: "number",
    value: "0",
    required: true,
    hint: "Higher comes first.",
  });
  const agent = assigneeField("");
  const criteria = field("Criteria", {
    rows: 2,
    hint: "What another agent must verify, one to a line.",
  });
  const send = (cause) =>
    operate("intent.create", {
      graph,
      parent,
      cause,
      node_type: "task",
      attributes: { title: title.read().trim() },
      priority: Number(priority.read()),
      assignee: agent.read().trim() || null,
      criteria: criteria
        .read()
        .split("\n")
        .map((it) => it.trim())
        .filter(Boolean),
    });
  dialog({
    verb: "Add task",
    done: "Added",
    subject: `A task ${parent ? `of “${goal}”` : `in ${graph}`}`,
    fields: [title, agent, priority, criteria],
    reason: "optional",
    send,
  });
}

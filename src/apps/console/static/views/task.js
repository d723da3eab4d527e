// The page of one task, and the parts of it that its card on the board shows too.

import { href } from "../address.js";
import { ask } from "../api.js";
import {
  agentChip,
  badge,
  clip,
  fields,
  isObject,
  list,
  moment,
  note,
  properties,
  section,
  shortName,
  sources,
  title,
  until,
  value,
} from "../components.js";
import { fill, h } from "../dom.js";
import { intentLink } from "../intent.js";
import { live } from "../live.js";
import { taskButtons } from "./task-actions.js";

const VERBS = {
  claim: "claimed it",
  release: "gave it back",
  report: "reported it done",
  verify: "checked it",
  take_back: "took it back",
};

export function taskPage(graph, id, signal) {
  const heading = title(1, "Task");

  function render({ task, labels, notes, work, rights }) {
    const { node, state, holder, attempt, parents } = task;
    const names = new Map(Object.entries(labels));
    const { title: _, ...attributes } = isObject(node.attributes) ? node.attributes : {};
    const parent = (root) =>
      h("a", { href: href("board", { graph, root }) }, names.get(root) ?? root);
    const worker = holder ?? (state === "done" && attempt?.holder);
    fill(heading, names.get(id));
    return [
      h("div.byline", {}, badge(state.replace("_", " "), "accent"), h("code", {}, id)),
      h("div.actions", {}, taskButtons(graph, task, names.get(id), rights)),
      failure(task),
      fields([
        [
          state === "done" ? "Done by" : "Holder",
          worker && h("div.byline", {}, agentChip(worker), lease(task)),
        ],
        ["Assignee", node.assignee && agentChip(node.assignee)],
        ["Priority", node.priority],
        ["Part of", parents.length > 0 && h("span.chips", {}, parents.map(parent))],
        [
          "Verifiers",
          node.verifiers.length > 0 && h("span.chips", {}, node.verifiers.map(agentChip)),
        ],
      ]),
      properties(attributes),
      blockers(graph, task, names),
      node.criteria.length > 0 && section("Checks", checks(task)),
      attempt?.evidence.length > 0 && section("Evidence", sources(attempt.evidence)),
      section(
        "Notes",
        list("ol.history", notes.map(noteItem)),
        !notes.length && note("It has none."),
      ),
      section(
        "Claims",
        list("ol.history", work.toReversed().map(workItem)),
        !work.length && note("Nobody has claimed it."),
      ),
      h("p.more", {}, intentLink(graph, id, "Open it in the graph")),
    ];
  }

  return h(
    "div.page.chosen.task-page",
    {},
    h("a.back", { href: href("board", { graph }) }, graph),
    heading,
    live(signal, { load: () => ask("task", { graph, id }, signal), render }),
  );
}

const noteItem = ({ number, author, created_at, text }) => [
  number,
  h("div.byline", {}, agentChip(author), h("small", {}, moment(created_at))),
  value(text),
];

function workItem({ event_id, timestamp, actor, action, cause, after_state }) {
  const failed = action === "verify" && after_state?.state === "failed" && after_state.failure;
  return [
    event_id,
    h(
      "div.byline",
      {},
      agentChip(actor),
      failed ? badge("failed it", "bad") : VERBS[action],
      h("small", {}, moment(timestamp)),
    ),
    failed && h("p.cause", {}, value(`${failed.criterion}: ${failed.note || "no note"}`)),
    cause && h("p.cause", {}, value(cause)),
    action === "report" && sources(after_state?.evidence ?? []),
  ];
}

export function lease({ state, attempt }) {
  if (state === "in_progress") return h("small", {}, until(attempt.holder, attempt.expires_at));
  return (
    state === "lease_expired" && [
      badge("Lease ran out", "bad"),
      h("small", {}, moment(attempt.expires_at)),
    ]
  );
}

export function blockers(graph, { node, blocked_by }, names) {
  const item = (id) => h("li", {}, intentLink(graph, id, names.get(id) ?? id));
  return (
    node.status === "active" &&
    blocked_by.length > 0 &&
    h("div", {}, h("small", {}, "Waits for"), h("ul.blockers", {}, blocked_by.map(item)))
  );
}

export function checks({ node, attempt }) {
  function check(criterion) {
    const verdict = attempt?.verdicts.find((it) => it.criterion === criterion);
    const mark = !verdict
      ? ["to check", "warning"]
      : verdict.passed
        ? ["passed", "good"]
        : ["failed", "bad"];
    return h(
      "li",
      {},
      badge(...mark),
      " ",
      clip(criterion, 120),
      verdict && h("small", {}, ` by ${shortName(verdict.verifier)}`),
    );
  }
  return h("ul.checks", {}, node.criteria.map(check));
}

/** Returns the notice of the last failed check, while the task is open. */
export function failure({ node, attempt }) {
  const verdict = node.status === "active" && attempt?.failure;
  return (
    verdict &&
    h(
      "p.notice.bad",
      {},
      h("strong", {}, `Check failed: ${clip(verdict.criterion, 120)}`),
      h("br", {}),
      value(`${shortName(verdict.verifier)}: ${verdict.note || "no note"}`),
    )
  );
}

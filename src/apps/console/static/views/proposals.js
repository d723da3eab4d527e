// The cards of the changes to intent that policy has queued.

import { onFirstClick } from "../actions.js";
import { operate, session } from "../api.js";
import { changes, same } from "../changes.js";
import {
  agentChip,
  badge,
  button,
  fields,
  graphLink,
  isObject,
  moment,
  note,
  properties,
  shortName,
  sources,
  value,
} from "../components.js";
import { dialog } from "../dialog.js";
import { h } from "../dom.js";
import { intentLink, labelOf } from "../intent.js";

const PAST = { approved: "approved", denied: "rejected" };

const link = (graph, node) =>
  node ? intentLink(graph, node.node_id, labelOf(node)) : "a node that has been purged";

function subjectOf({ graph, proposal: { edge }, nodes: [node, other] }) {
  return [link(graph, node), edge && [" ", badge(edge.edge_type), " ", link(graph, other)]];
}

const actionOf = ({ proposal: { action, edge }, nodes: [node] }) =>
  edge || !node ? action : `${action} ${node.node_type}`;

/** Returns a list item for something that waits, with its buttons beside it. */
export const waitingCard = ({ key, content, buttons }) => [
  key,
  h("div.card.waiting", {}, h("div", {}, content), h("div.actions", {}, buttons)),
];

export function waitingProposal(item) {
  const {
    graph,
    proposal,
    nodes: [node],
    may_decide,
  } = item;
  const { proposal_id, action, proposer, created_at, reason } = proposal;
  const subject = `${action} ${node ? labelOf(node) : "a purged node"}`;
  const overwritten = node && changedSince(proposal, node);

  async function decide(ruling, cause, if_updated_at) {
    try {
      await operate("intent.decide", { graph, proposal_id, ruling, cause, if_updated_at });
    } catch (error) {
      if (error.code !== "conflict") throw error;
      const { state, decided_by } = await operate("intent.proposal", { graph, proposal_id }).catch(
        () => ({ state: "waiting" }),
      );
      if (state === "waiting") throw error;
      return { already: `Already ${PAST[state]} by ${decided_by}` };
    }
  }

  const approve = onFirstClick({ done: "Approved", subject, send: () => decide("approved") });
  const overwrite = () =>
    dialog({
      verb: "Approve anyway",
      done: "Approved",
      subject,
      about: "It replaces the change that was made after it was proposed.",
      send: (cause) => decide("approved", cause, node.updated_at),
    });
  const reject = () =>
    dialog({
      verb: "Reject",
      done: "Rejected",
      subject,
      warning: "The agent would have to propose it again.",
      send: (cause) => decide("denied", cause),
    });
  const isOwn = proposer === session().agent && proposer !== "@operator";

  return {
    key: `${graph} ${proposal_id}`,
    buttons: may_decide
      ? [
          !isOwn &&
            (overwritten
              ? button("Approve anyway", subject, overwrite)
              : button("Approve", subject, approve, "primary")),
          button("Reject", subject, reject, "danger"),
        ]
      : note("Not yours to decide"),
    content: [
      h(
        "div.byline",
        {},
        agentChip(proposer),
        "asks to",
        badge(actionOf(item), "accent"),
        "in",
        graphLink(graph),
        h("small", {}, moment(created_at)),
      ),
      h("p.subject", {}, subjectOf(item)),
      reason && h("blockquote", {}, value(reason)),
      effects(item),
      overwritten &&
        h(
          "div.notice",
          {},
          h("strong", {}, "Changed since it was proposed"),
          changes(...overwritten),
        ),
    ],
  };
}

export function decidedProposal(item) {
  const { proposal_id, action, proposer, state, decided_by, decision_reason, before, after } =
    item.proposal;
  return {
    key: `${item.graph} ${proposal_id}`,
    approved: state === "approved",
    by: decided_by,
    reason: decision_reason,
    content: [
      h("p.subject", {}, `${shortName(proposer)} asked to ${actionOf(item)}: `, subjectOf(item)),
      action === "update" && changes(flat(before), flat(after)),
    ],
  };
}

/** Returns a node's fields and attributes as one object. Clashing names are kept apart. */
function flat(state) {
  const { attributes, ...others } = state ?? {};
  if (!isObject(attributes)) return state ?? {};
  const name = (key) =>
    Object.hasOwn(others, key) ||
    ["priority", "owner", "assignee", "criteria", "verifiers"].includes(key)
      ? `attributes.${key}`
      : key;
  return {
    ...others,
    ...Object.fromEntries(Object.entries(attributes).map(([key, it]) => [name(key), it])),
  };
}

/** Returns a notice if the fields that an update would set have changed since it was proposed. */
function changedSince({ action, before, after }, node) {
  if (action !== "update" || !before || node.status !== "active") return null;
  const [then, now] = [flat(before), flat(node)];
  const keys = Object.keys({ ...then, ...flat(after) }).filter(
    (key) => key !== "status" && !same(then[key], now[key]),
  );
  const only = (state) =>
    Object.fromEntries(
      keys.filter((key) => Object.hasOwn(state, key)).map((key) => [key, state[key]]),
    );
  return keys.length > 0 && [only(then), only(now)];
}

/** Returns a description of everything that approving a proposal would change. */
function effects({ graph, proposal, nodes: [node, ...targets] }) {
  const { action, before, after, amendment, edge, edges } = proposal;
  const cited = (references) => ["Sources", references?.length > 0 && sources(references)];
  const content = (it) => (isObject(it) ? properties(it) : (it ?? null) !== null && value(it));
  if (edge) return content(edge.metadata);
  if (action !== "create") {
    // A proposal that release 0.1.0 stored has only its amendment.
    const given = Object.entries(amendment ?? {}).filter(
      ([key, it]) => it !== null && Object.hasOwn(node ?? {}, key) && key !== "source_refs",
    );
    const [old, now] = after
      ? [before, after]
      : [Object.fromEntries(given.map(([key]) => [key, node[key]])), Object.fromEntries(given)];
    return [changes(flat(old), flat(now)), fields([cited(amendment?.source_refs)])];
  }
  return (
    node && [
      content(node.attributes),
      fields([
        ["Priority", node.priority],
        ["Owner", node.owner],
        ["Assignee", node.assignee],
        ["Criteria", node.criteria.length > 0 && value(node.criteria.join("\n"))],
        ["Verifiers", node.verifiers.join(", ")],
        ...edges.map((it, index) => [it.edge_type, link(graph, targets[index])]),
        cited(node.source_refs),
      ]),
    ]
  );
}

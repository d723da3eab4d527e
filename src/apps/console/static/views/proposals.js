// The changes to intent that policy has queued.

import { operate } from "../api.js";
import { h } from "../dom.js";
import { intentLink, labelOf } from "../intent.js";
import {
  agentChip,
  badge,
  facts,
  graphLink,
  isObject,
  moment,
  properties,
  sources,
  value,
} from "../components.js";
import { queue } from "./queue.js";

export function proposals(signal, report) {
  return queue(signal, report, {
    route: "proposals",
    describe,
    none: [
      "No change waits",
      "When policy asks for approval of an agent's change, it appears here.",
    ],
  });
}

const PURGED = { node_type: "node", node_id: "", attributes: "A node that has been purged" };

function describe({ graph, proposal, nodes }) {
  const [node, other] = nodes.map((it) => it ?? PURGED);
  const { proposal_id, action, proposer, created_at, edge } = proposal;
  const subject = [
    intentLink(graph, node),
    edge && [" ", badge(edge.edge_type), " ", intentLink(graph, other)],
  ];
  const decide = (ruling) => () => operate("intent.decide", { graph, proposal_id, ruling });
  return {
    key: `${graph} ${proposal_id}`,
    label: `${action} ${labelOf(node)}`,
    choices: [
      { text: "Approve", approves: true, send: decide("approved") },
      { text: "Reject", approves: false, send: decide("denied") },
    ],
    content: [
      h(
        "div.byline",
        {},
        agentChip(proposer),
        "asks to",
        badge(edge ? action : `${action} ${node.node_type}`, "accent"),
        "in",
        graphLink(graph),
        h("small", {}, moment(created_at)),
      ),
      h("p.subject", {}, subject),
      particulars(
        action === "create"
          ? node
          : { ...proposal.amendment, attributes: edge?.metadata ?? proposal.amendment?.attributes },
      ),
    ],
  };
}

/** All that approving would put into effect. */
function particulars({ attributes, priority, owner, criteria, verifiers, source_refs }) {
  return [
    isObject(attributes)
      ? properties(attributes)
      : (attributes ?? null) !== null && value(attributes),
    facts([
      ["Priority", priority],
      ["Owner", owner],
      ["Criteria", criteria?.length > 0 && value(criteria.join("\n"))],
      ["Verifiers", verifiers?.join(", ")],
      ["Sources", source_refs?.length > 0 && sources(source_refs)],
    ]),
  ];
}

// The taxonomy's classifications that wait for review.

import { operate } from "../api.js";
import { h } from "../dom.js";
import { agentChip, badge, clip, facts, graphLink, moment, value } from "../components.js";
import { queue } from "./queue.js";

export function classifications(signal, report) {
  return queue(signal, report, {
    route: "classifications",
    describe,
    none: [
      "No classification waits",
      "A path that a taxonomy's policy does not approve appears here.",
    ],
  });
}

function describe({ graph, pending: { entry, new_nodes, problem, offered } }) {
  const { fingerprint, agent, channel, sender, confidence, text, time } = entry;
  const review = (decision, path) => () =>
    operate("taxonomy.review", { graph, fingerprint, decision, path, if_time: time });
  const added = new Set(new_nodes.map((node) => node.id));
  const steps = (ids) =>
    h(
      "span.chips.path",
      {},
      ids.map((id) => h("span", {}, added.has(id) ? badge(`${id} (new)`, "warning") : badge(id))),
    );
  const axes = (node) => [node.id, Object.keys(node.axes).length > 0 && value(node.axes)];
  return {
    key: `${graph} ${fingerprint}`,
    label: clip(text ?? fingerprint, 80),
    choices: [
      !problem && { text: "Approve", approves: true, send: review("approve") },
      offered && { text: "Use existing", approves: true, send: review("approve", offered) },
      { text: "Reject", approves: false, send: review("reject") },
    ].filter(Boolean),
    content: [
      h(
        "div.byline",
        {},
        agent ? [agentChip(agent), "classified a message in"] : "A message in",
        graphLink(graph),
        h("small", {}, moment(time)),
      ),
      h("p.subject", {}, text === null ? "Its text was not kept." : value(text)),
      facts([
        ["Path", steps(entry.path)],
        ["Existing", offered && steps(offered)],
        ...new_nodes.map(axes),
        ["Confidence", confidence !== null && `${Math.round(100 * confidence)}%`],
        ["From", [sender, channel].filter(Boolean).join(" on ")],
        ["Problem", problem && h("span.problem", {}, problem)],
      ]),
    ],
  };
}

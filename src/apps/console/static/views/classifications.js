// The cards of the taxonomy's classifications.

import { onFirstClick, report } from "../actions.js";
import { firstOf, operate } from "../api.js";
import {
  agentChip,
  badge,
  button,
  clip,
  fields,
  graphLink,
  moment,
  note,
  value,
} from "../components.js";
import { dialog, field } from "../dialog.js";
import { h } from "../dom.js";

const MOST_READ = 1000; // of a taxonomy's nodes, to suggest, and of its ledger's latest lines

const steps = (ids, added = new Set()) =>
  h(
    "span.chips.path",
    {},
    ids.map((id) => h("span", {}, added.has(id) ? badge(`${id} (new)`, "warning") : badge(id))),
  );

const textOf = ({ text }) =>
  h("p.subject", {}, text === null ? "Its text was not kept." : value(text));

export function waitingClassification({
  graph,
  pending: { entry, new_nodes, problem, offered, may_review },
}) {
  const { fingerprint, agent, channel, sender, confidence, text, time } = entry;
  const subject = clip(text ?? fingerprint, 300);

  async function review(decision, reason, corrections) {
    try {
      await operate("taxonomy.review", {
        graph,
        fingerprint,
        decision,
        reason,
        cause: reason,
        if_time: time,
        ...corrections,
      });
    } catch (error) {
      if (error.code !== "conflict") throw error;
      const { items } = await firstOf(
        "taxonomy.ledger",
        { graph, newest_first: true },
        MOST_READ,
      ).catch(() => ({ items: [] }));
      const { status, reviewer } = items.find((it) => it.fingerprint === fingerprint) ?? {};
      if (!reviewer || status === "pending") throw error;
      return { already: `Already ${status} by ${reviewer}` };
    }
  }

  const approve = (path) =>
    onFirstClick({ done: "Approved", subject, send: () => review("approve", null, { path }) });
  const reject = () =>
    dialog({
      verb: "Reject",
      done: "Rejected",
      subject,
      send: (reason) => review("reject", reason),
    });
  const correct = () =>
    correction(graph, entry, subject, review).catch((error) =>
      report("bad", "The taxonomy could not be read:", error.message),
    );
  const axes = (node) => [node.id, Object.keys(node.axes).length > 0 && value(node.axes)];

  return {
    key: `${graph} ${fingerprint} ${time}`,
    buttons: may_review
      ? [
          !problem && button("Approve", subject, approve(), "primary"),
          offered && button("Use existing", subject, approve(offered)),
          button("Correct", subject, correct),
          button("Reject", subject, reject, "danger"),
        ]
      : note("Not yours to decide"),
    content: [
      h(
        "div.byline",
        {},
        agent ? [agentChip(agent), "classified a message in"] : "A message in",
        graphLink(graph),
        h("small", {}, moment(time)),
      ),
      textOf(entry),
      fields([
        ["Path", steps(entry.path, new Set(new_nodes.map((node) => node.id)))],
        ["Existing", offered && steps(offered)],
        ...new_nodes.map(axes),
        ["Confidence", confidence !== null && `${Math.round(100 * confidence)}%`],
        ["From", [sender, channel].filter(Boolean).join(" on ")],
        ["Problem", problem && h("span.problem", {}, problem)],
      ]),
    ],
  };
}

export const decidedClassification = ({ graph, entry }) => ({
  key: `${graph} ${entry.fingerprint} ${entry.time}`,
  approved: entry.status === "approved",
  by: entry.reviewer,
  reason: entry.reason,
  content: [textOf(entry), steps(entry.path)],
});

/** Opens a dialog that asks for a node and its axes at each level of the schema. */
async function correction(graph, entry, subject, review) {
  const [{ schema }, { items: nodes }] = await Promise.all([
    operate("taxonomy.describe", { graph }),
    firstOf("taxonomy.nodes", { graph }, MOST_READ),
  ]);
  const idsOf = (level) => nodes.filter((it) => it.level === level).map((it) => it.id);
  const levels = schema.levels.map((level, depth) => {
    const id = entry.path[depth] ?? "";
    const given = new Map(Object.entries(Object.hasOwn(entry.axes, id) ? entry.axes[id] : {}));
    const axis = ({ name, values, ref_level }) => [
      name,
      field(`${name} of a new ${level.id}`, {
        value: given.get(name),
        options: values ?? (ref_level && idsOf(ref_level)),
      }),
    ];
    return {
      node: field(level.id, { value: id, required: depth === 0, options: idsOf(level.id) }),
      axes: level.axes.map(axis),
    };
  });

  function send(reason) {
    const chosen = levels.filter(({ node }) => node.read().trim());
    const path = chosen.map(({ node }) => node.read().trim());
    const filled = ({ axes }) =>
      Object.fromEntries(
        axes.map(([name, it]) => [name, it.read().trim()]).filter(([, text]) => text),
      );
    const axes = path
      .map((id, depth) => [id, filled(chosen[depth])])
      .filter(([, it]) => Object.keys(it).length);
    return review("approve", reason, { path, axes: Object.fromEntries(axes) });
  }

  const group = ({ node, axes }) =>
    h(
      "div.level",
      {},
      node.element,
      axes.map(([, it]) => it.element),
    );
  dialog({
    verb: "Correct and approve",
    done: "Approved",
    subject,
    about: "Axes count only for a node that the taxonomy lacks.",
    fields: levels.map(group),
    send,
  });
}

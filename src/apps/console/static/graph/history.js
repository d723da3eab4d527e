// Who changed a node or an edge, when, why and how. The latest change comes first.

import { firstOf, operate } from "../api.js";
import { changes } from "../changes.js";
import { agentChip, list, moment, note, value } from "../components.js";
import { h } from "../dom.js";
import { purgeButton, revertButton } from "./editing.js";

/** Returns the history panel. `subject` is `{id}` for a node, or `{id, target}` for edges. */
export function history({ graph, watch, signal }, subject) {
  async function load(limit) {
    const [page, rights] = await Promise.all([
      firstOf("history.read", { graph, ...subject, newest_first: true }, limit, signal),
      operate("graph.rights", { graph }, signal),
    ]);
    return { ...page, rights };
  }

  function render({ items, more: cut, rights }, more) {
    if (!items.length) return note("It has none.");
    const isNode = subject.target === undefined;
    const present = items[0].after;
    const seen = present ? items[0].version : 0;
    const entry = (revision, index) => {
      const { before, after, version, time, actor, cause, key } = revision;
      return [
        JSON.stringify([version, !isNode && (after ?? before).type, key]),
        h(
          "div.byline",
          {},
          agentChip(actor),
          !before ? "added it" : after ? "changed it" : "removed it",
          h("small", {}, `v${version} · `, moment(time)),
        ),
        cause && h("p.cause", {}, value(cause)),
        changes(before, after),
        h(
          "div.actions.small",
          {},
          isNode && index > 0 && after && revertButton(graph, rights, revision, present, seen),
        ),
      ];
    };
    return [
      // A node that was removed is still in the log, until it is purged.
      isNode &&
        !present &&
        h("div.actions.small", {}, purgeButton(graph, rights, subject.id, subject.id, seen)),
      list("ol.history", items.map(entry)),
      cut && more(),
    ];
  }

  return watch({ load, render, step: 25 });
}

// The buttons that correct, retract, revert and purge. Each is there only for those who may use it.
//
// A fact goes through the operations on facts, which keep its dates and its successors in step.

import { refusal } from "../actions.js";
import { ask, operate } from "../api.js";
import { same } from "../changes.js";
import { button } from "../components.js";
import { dialog, field } from "../dialog.js";
import { INTENT } from "../intent.js";

const MOST_FIELDS = 50;

/** Returns whether a node belongs to the board or the taxonomy, which take no plain writes. */
const isReserved = (id) => id.startsWith(INTENT) || id.startsWith("@taxonomy/");

const isFact = (properties) => properties.type === "Fact" && "told" in properties;

export function nodeButtons(graph, { node, fact, rights }, subject) {
  const { id, version: if_version } = node;
  const correct = () =>
    fact ? correctFact(graph, fact, if_version, subject) : correctNode(graph, node, subject);
  const retract = () =>
    dialog({
      verb: "Retract",
      done: "Retracted",
      subject,
      about: fact
        ? "It goes as if it had never been true, and what it replaced holds again. Its history keeps it."
        : "The node goes, and its history keeps it.",
      warning: !fact && "Its edges go too, and reverting the node does not bring them back.",
      send: (cause) =>
        fact
          ? operate("fact.retract", { graph, id, if_version, cause })
          : operate("node.remove", { graph, id, if_version, cause }),
    });
  return [
    rights.write &&
      !isReserved(id) && [
        Object.keys(node.properties).length > 0 && button("Correct", null, correct),
        button("Retract", null, retract, "danger"),
      ],
    purgeButton(graph, rights, id, subject, if_version),
  ];
}

export function purgeButton(graph, rights, node, subject, if_version) {
  // The board's own records, such as claims, go only with their task.
  const mayPurge = node.startsWith(INTENT)
    ? rights.authority && !node.includes("/", INTENT.length)
    : rights.full && !isReserved(node);
  const purge = () =>
    dialog({
      verb: "Purge",
      done: "Purged",
      subject,
      hidesSubject: true,
      warning:
        "It is erased from the graph, its history and every file, with its edges and the facts about it. Keep its content out of the reason.",
      send: (cause) => operate("history.purge", { graph, node, if_version, cause }),
    });
  return mayPurge && button("Purge", null, purge, "danger");
}

/**
 * Returns the button that reverts a node to one of its revisions. `present` is the node's
 * properties now, or null, and `if_version` is its version now.
 */
export function revertButton(graph, rights, { id, version, after }, present, if_version) {
  // A fact that still exists gets only its old text back, and keeps its present dates.
  const send = (cause) =>
    present && isFact(after)
      ? operate("fact.correct", { graph, id, text: after.text, if_version, cause })
      : operate("history.revert", { graph, version, node: id, if_version, cause });
  const differs = isFact(after) ? after.text !== present?.text : !same(after, present);
  const revert = () =>
    dialog({
      verb: "Revert",
      done: "Reverted",
      send,
      subject: `${isFact(after) ? after.text : id}, as at version ${version}`,
      about: "This is a new change, so the history keeps both states.",
    });
  return (
    rights.write &&
    !isReserved(id) &&
    differs &&
    button("Revert to this", `version ${version}`, revert)
  );
}

function correctFact(graph, { id, text }, if_version, subject) {
  const input = field("Text", { value: text, rows: 3, required: true });
  const send = (cause) =>
    operate("fact.correct", { graph, id, text: input.read(), if_version, cause });
  dialog({
    verb: "Correct",
    done: "Corrected",
    subject,
    id,
    about: "It keeps its subjects and its dates.",
    fields: [input],
    send,
  });
}

/**
 * Opens a dialog to edit a node's properties. Only the edited ones are sent, and the gateway keeps
 * the types of the values that they replace.
 */
function correctNode(graph, { id, properties, version: if_version }, subject) {
  const editors = Object.entries(properties).slice(0, MOST_FIELDS).map(editor);
  function send(cause) {
    const changed = editors.filter((it) => it.isChanged());
    if (!changed.length) throw refusal("Nothing has been changed.");
    const kept = changed.filter((it) => it.read() !== "");
    const unset = changed.filter((it) => it.read() === "").map((it) => it.key);
    const edited = Object.fromEntries(kept.map((it) => [it.key, it.asJson()]));
    return ask("correct", { graph, id, edited, unset, if_version, cause });
  }
  dialog({
    verb: "Correct",
    done: "Corrected",
    subject,
    id,
    about: "An empty field removes its property.",
    fields: editors,
    send,
  });
}

const isLine = (it) => typeof it === "string" && it !== "" && !/[\r\n]/.test(it);

/** Returns a field for one property. Its `asJson()` returns the edited value as JSON text. */
function editor([key, value]) {
  const form =
    typeof value === "string"
      ? { text: value, toJson: JSON.stringify }
      : Array.isArray(value) && value.length && value.every(isLine)
        ? {
            text: value.join("\n"),
            toJson: (text) => JSON.stringify(text.split("\n").filter(Boolean)),
            hint: "One item to a line.",
          }
        : { text: JSON.stringify(value), toJson: (text) => text, hint: "As JSON." };
  const rows = Math.min(form.text.split("\n").length + Math.floor(form.text.length / 60), 8);
  const input = field(key, { value: form.text, rows, hint: form.hint });
  return { ...input, key, asJson: () => form.toJson(input.read()) };
}

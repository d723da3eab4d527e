// The buttons and dialogs that change a task.

import { onFirstClick } from "../actions.js";
import { ask, operate, session } from "../api.js";
import { button, shortName } from "../components.js";
import { dialog, field, REQUIRED } from "../dialog.js";

const HELD = ["in_progress", "lease_expired", "awaiting_verification"];

/** Returns the buttons that the person may use on a task. Each sends the claim that was shown. */
export function taskButtons(
  graph,
  { node, state, holder, attempt },
  subject,
  rights,
  { notes = true, isVerifier = false } = {},
) {
  const { node_id, status, verifiers } = node;
  const { agent } = session();
  const verify = (passed, note = "") =>
    operate("task.verify", { graph, node_id, fence: attempt.fence, passed, note });
  const takeBack = () =>
    dialog({
      verb: "Take back",
      done: "Taken back",
      subject,
      warning: `${shortName(holder)} loses its claim, with any report and the files reserved for it.`,
      send: (cause) => operate("task.take_back", { graph, node_id, fence: attempt.fence, cause }),
    });
  function withText(verb, done, label, send) {
    const text = field(label, { rows: 3, required: true });
    dialog({ verb, done, subject, fields: [text], reason: "none", send: () => send(text.read()) });
  }
  const fail = () => withText("Fail", "Failed", "What is wrong", (note) => verify(false, note));
  async function leaveNote(text) {
    await operate("task.note", { graph, node_id, text });
    // The holder is already at work, and would not read the task's notes again.
    if (state !== "in_progress" || holder === agent) return;
    const message = { agent: holder, text: `A note on your task ${node_id}: ${text}` };
    return ask("start-conversation", message).catch((error) => ({
      detail: `${shortName(holder)} could not be told. ${error.message}`,
    }));
  }
  const addNote = () => withText("Add note", "Noted", "Note", leaveNote);
  const pass = onFirstClick({ done: "Passed", subject, send: () => verify(true) });

  const mayWork = status === "active" && rights.work;
  const mayVerify =
    state === "awaiting_verification" &&
    holder !== agent &&
    (isVerifier || (verifiers.length ? verifiers.includes(agent) : rights.work));
  return [
    mayVerify && [button("Pass", subject, pass, "primary"), button("Fail", subject, fail)],
    mayWork && notes && button("Add note", subject, addNote),
    mayWork &&
      (!holder || state === "lease_expired") &&
      button("Assign", subject, () => assign(graph, node, subject)),
    HELD.includes(state) && rights.authority && button("Take back", subject, takeBack, "danger"),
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

export function addTask(graph, parent, goal) {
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

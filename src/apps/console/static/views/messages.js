// The latest messages of a conversation, and earlier ones on request.

import { onFirstClick } from "../actions.js";
import { operate, session } from "../api.js";
import { dialog, field } from "../dialog.js";
import { h } from "../dom.js";
import { live, refreshAll } from "../live.js";
import {
  agentChip,
  badge,
  button,
  clip,
  empty,
  moment,
  properties,
  shortName,
  value,
} from "../components.js";

const STEP = 100;
const MOST_NEW = 1000;

export function messages(graph, { conversation, first_message: first, message_count }, signal) {
  const read = (after, limit) =>
    operate("channel.messages", { graph, conversation, after, limit }, signal);
  let [start, shownLimit] = [];

  // All are read again each time, so that a message that was purged leaves the screen too.
  async function load(limit) {
    const last =
      message_count === undefined
        ? (await operate("channel.info", { graph }, signal)).last_message
        : first + message_count - 1;
    // New messages push old ones off the page only once it is long, as someone may be reading them.
    if (limit !== shownLimit)
      start = Math.max(first - 1, Math.min(start - STEP || last, last - limit));
    start = Math.max(start, last - limit - MOST_NEW);
    shownLimit = limit;
    const items = [];
    for (let after = start; after < last;) {
      const page = await read(after, Math.min(last - after, 1000));
      items.push(...page.items);
      after = page.cursor > after ? page.cursor : last;
    }
    const { agent } = session();
    // An agent's cursor belongs to the agent, which has yet to read these itself.
    if (agent === "@operator" && items.length && !document.hidden) markRead(items.at(-1));
    return { items, originals: await originalsOf(items), earlier: start >= first };
  }

  let readUpTo = 0;
  function markRead({ id, epoch }) {
    if (id <= readUpTo) return;
    readUpTo = id;
    // If this fails, the conversation only keeps its unread mark.
    operate("channel.acknowledge", { graph, message: id, epoch }).then(refreshAll, () => {});
  }

  /** Returns the messages that these reply to, as pairs of an id and a message. */
  async function originalsOf(items) {
    const shown = new Map(items.map((it) => [it.id, it]));
    const earlier = async (id) =>
      (await operate("channel.messages", { graph, after: id - 1, limit: 1 }, signal)).items.find(
        (it) => it.id === id,
      );
    const ids = new Set(items.map((it) => it.reply_to).filter(Boolean));
    return Promise.all([...ids].map(async (id) => [id, shown.get(id) ?? (await earlier(id))]));
  }

  function render({ items, originals, earlier }, more) {
    const byId = new Map(originals);
    const isOpen = ({ id, choices, sender }) =>
      choices && !byId.has(id) && sender !== session().agent && message_count === undefined;
    const item = (it) => message(it, byId.get(it.reply_to), isOpen(it));
    return items.length
      ? [earlier && more(), h("ol.messages", {}, items.map(item))]
      : empty("Nothing has been said");
  }

  const stamp = () => operate("graph.info", { graph }, signal);
  const scroller = { role: "region", "aria-label": "Messages", tabindex: 0 };
  return h("div.scroller", scroller, live(signal, { stamp, load, render, every: 1, step: STEP }));
}

function message(it, original, isOpenQuestion) {
  const { id, sender, sent_at, at, text, data, reply_to, choices } = it;
  const quoted = original
    ? `${shortName(original.sender)}: ${clip(original.text, 160)}`
    : "a purged message";
  return h(
    "li",
    { "data-key": id },
    h(
      "div.byline",
      {},
      agentChip(sender),
      choices && badge("question", "accent"),
      h("small", {}, moment(at ?? sent_at)),
    ),
    reply_to && h("blockquote.original", { dir: "auto" }, "In reply to ", quoted),
    h("div.bubble", {}, value(text), Object.keys(data).length > 0 && properties(data)),
    isOpenQuestion && h("div.actions.small", {}, answerButtons(it)),
  );
}

/** Returns a button for each of a question's choices, and one to answer in other words. */
export function answerButtons({ channel, conversation, id, text: subject, choices }) {
  const send = (text) =>
    operate("channel.send", { graph: channel, text, conversation, reply_to: id });
  const choose = (choice) => onFirstClick({ done: "Answered", subject, send: () => send(choice) });
  function write() {
    const answer = field("Answer", { rows: 3, required: true });
    dialog({
      verb: "Answer",
      done: "Answered",
      subject,
      fields: [answer],
      reason: "none",
      send: () => send(answer.read()),
    });
  }
  return [
    choices.map((choice) => button(choice, subject, choose(choice), "choice")),
    button(
      choices.length ? "Other answer" : "Answer",
      subject,
      write,
      choices.length ? "" : "primary",
    ),
  ];
}

// Conversations: those going on, live, and the records of those that are closed.

import { attempt } from "../actions.js";
import { go, href } from "../address.js";
import { ask, operate, session } from "../api.js";
import { dialog, field, REQUIRED } from "../dialog.js";
import { fill, h } from "../dom.js";
import { live } from "../live.js";
import {
  agentChip,
  badge,
  button,
  clip,
  count,
  empty,
  prompt,
  fields,
  moment,
  shortName,
  title,
  value,
} from "../components.js";
import { picker } from "../picker.js";
import { MOST_CARDS } from "../scan.js";
import { messages } from "./messages.js";

export const name = "Channels";

const MOST_CHIPS = 20;

const channelName = (channel) =>
  channel
    .replace(/^channel:p2p:(.*)/, (_, pair) => pair.split(":").map(shortName).join(", "))
    .replace(/^channel:/, "");

export function open(viewSignal) {
  const entry = ({ channel, topic, participants, conversation, closed_at, ...latest }) => ({
    group: closed_at ? "Closed" : "Live",
    time: closed_at ?? latest.active_at,
    label: topic || channelName(channel),
    detail: participants.map(shortName).join(", "),
    preview: latest.preview,
    unread: latest.unread,
    href: href("channels", { channel, conversation }),
  });
  async function load(limit) {
    const body = { limit: Math.min(limit, MOST_CARDS) };
    const { items, missing } = await ask("conversations", body, viewSignal);
    return { entries: items.map(entry), missing };
  }
  const list = picker(viewSignal, {
    name: "Channels",
    load,
    none: "There are no conversations that you may read.",
  });
  list.prepend(button("New conversation", null, startConversation, "new"));
  const detail = h("div.detail", {});

  function show({ channel, conversation }, signal) {
    list.choose(href("channels", { channel, conversation }));
    fill(
      detail,
      channel
        ? conversationPage(channel, conversation, signal)
        : prompt(
            "Choose a conversation",
            "Live ones update as agents speak. Closed ones have a record.",
          ),
    );
  }

  return { element: h("div.split", {}, list, detail), show };
}

function startConversation() {
  const others = operate("presence.list", {}).then((all) => all.map((it) => it.id));
  const agent = field("Agent", { ...REQUIRED, options: others });
  const text = field("Message", { rows: 3, required: true });
  async function send() {
    const given = agent.read().trim();
    const named = (await others.catch(() => [])).filter((id) => shortName(id) === given);
    const id = named.length === 1 ? named[0] : given;
    go("channels", { channel: await ask("start-conversation", { agent: id, text: text.read() }) });
  }
  const subject = "A message to one agent";
  dialog({ verb: "Send", done: "Sent", subject, fields: [agent, text], reason: "none", send });
}

function conversationPage(graph, number, signal) {
  const heading = title(1, channelName(graph));
  const stamp = () => operate("graph.info", { graph }, signal);
  const transcript = h("div.transcript", {});
  let shown, following;
  const form = composer(graph, () => shown);

  async function load() {
    const info = await operate("channel.info", { graph }, signal);
    const conversation = number ? Number(number) : info.conversation;
    if (conversation === info.conversation && !info.closed) return info;
    return operate("channel.record", { graph, conversation }, signal);
  }

  function render(it) {
    const { agent } = session();
    form.hidden =
      !it || Boolean(it.closed_at) || !(agent === "@operator" || it.members.includes(agent));
    if (!it) return empty("There is no such conversation", "Choose one from the list.");
    fill(heading, clip(it.topic || channelName(graph), 200));
    if (shown !== it.conversation) {
      following?.abort();
      following = new AbortController();
      fill(transcript, messages(graph, it, AbortSignal.any([signal, following.signal])));
      shown = it.conversation;
    }
    const people = h(
      "span.chips",
      {},
      it.participants.slice(0, MOST_CHIPS).map(agentChip),
      it.participants.length > MOST_CHIPS && `of ${it.participants.length}`,
    );
    return [
      h(
        "div.byline",
        {},
        it.closed_at ? badge("Closed") : badge("Live", "good"),
        people,
        h("small", {}, "opened ", moment(it.opened_at)),
        it.conversation > 1 &&
          h(
            "a",
            { href: href("channels", { channel: graph, conversation: it.conversation - 1 }) },
            "Previous conversation",
          ),
      ),
      it.closed_at &&
        h(
          "div.card.record",
          {},
          fields([
            ["Summary", value(it.summary)],
            [
              "Closed",
              [
                moment(it.closed_at),
                ` by ${it.closed_by}, after ${count(it.message_count, "message")}`,
              ],
            ],
          ]),
        ),
    ];
  }

  const head = h("header.head", {}, heading, live(signal, { stamp, load, render }));
  return h("div.conversation.chosen", {}, head, transcript, form);
}

/**
 * Returns the message box. Enter sends, and the text stays until it is known to have been sent.
 *
 * A message goes to the conversation that was `onScreen()` when the person began to type it.
 */
function composer(graph, onScreen) {
  let conversation;
  const send = h("button.primary", {}, "Send");
  const input = h("textarea", {
    rows: 1,
    required: true,
    dir: "auto",
    "aria-label": "Message",
    placeholder: `Write as ${session().agent}`,
    oninput: () => (conversation = input.value ? (conversation ?? onScreen()) : undefined),
    onkeydown(event) {
      if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
      event.preventDefault();
      send.click();
    },
  });

  async function submit(event) {
    event.preventDefault();
    const text = input.value;
    if (!text.trim()) return;
    send.disabled = true;
    await attempt({
      done: "Sent",
      subject: text,
      async send() {
        try {
          await operate("channel.send", {
            graph,
            text,
            conversation,
            cause: "written in the console",
          });
        } catch (error) {
          // The person has now been told, so sending it again is their choice.
          if (error.code === "conflict") conversation = onScreen();
          throw error;
        }
        if (input.value.startsWith(text)) input.value = input.value.slice(text.length);
        if (!input.value) conversation = undefined;
      },
    });
    send.disabled = false;
  }

  return h("form.composer", { hidden: true, onsubmit: submit }, input, send);
}

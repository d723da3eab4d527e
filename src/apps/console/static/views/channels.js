// Conversations: those going on, live, and the records of those that are closed.

import { href } from "../address.js";
import { ask, operate } from "../api.js";
import { fill, h } from "../dom.js";
import { live } from "../live.js";
import { agentChip, badge, clip, count, empty, facts, moment, title, value } from "../components.js";
import { picker } from "../picker.js";
import { messages } from "./messages.js";

export const name = "Channels";

const MOST_CHIPS = 20;

const shortName = (channel) =>
  channel.replace(/^channel:p2p:(.*):(.*)/, "$1, $2").replace(/^channel:/, "");

export function open(viewSignal) {
  const entry = ({ channel, state, topic, participants, conversation }) => ({
    group: state === "live" ? "Live" : "Closed",
    label: topic || shortName(channel),
    detail: participants.join(", "),
    href: href("channels", { channel, conversation }),
  });
  const load = async () => (await ask("conversations", {}, viewSignal)).map(entry);
  const list = picker(viewSignal, {
    name: "Channels",
    load,
    none: "There are no conversations that you may read.",
  });
  const detail = h("div.detail", {});

  function show({ channel, conversation }, signal) {
    list.choose(href("channels", { channel, conversation }));
    fill(
      detail,
      channel
        ? talk(channel, conversation, signal)
        : empty(
            "Choose a conversation",
            "Live ones update as agents speak. Closed ones have a record.",
          ),
    );
  }

  return { element: h("div.split", {}, list, detail), show };
}

function talk(graph, number, signal) {
  const heading = title(2, shortName(graph));
  const stamp = () => operate("graph.info", { graph }, signal);
  const transcript = h("div.transcript", {});

  async function load() {
    const info = await operate("channel.info", { graph }, signal);
    const conversation = number ? Number(number) : info.conversation;
    if (conversation === info.conversation && !info.closed) return info;
    return operate("channel.record", { graph, conversation }, signal);
  }

  let shown, following;
  function render(it) {
    if (!it) return empty("There is no such conversation", "Choose one from the list.");
    fill(heading, clip(it.topic || shortName(graph), 200));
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
          facts([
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

  return [h("header.head", {}, heading, live(signal, { stamp, load, render })), transcript];
}

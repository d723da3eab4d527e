// The latest messages of a conversation, and earlier ones on request.

import { operate } from "../api.js";
import { h } from "../dom.js";
import { live } from "../live.js";
import { agentChip, empty, moment, properties, value } from "../components.js";

const STEP = 100;
const MOST_NEW = 1000;

export function messages(graph, { conversation, first_message: first }, signal) {
  const read = (after, limit) =>
    operate("channel.messages", { graph, conversation, after, limit }, signal);
  const exists = async (id) => (await read(id - 1, 1)).cursor >= id;
  let last = first - 1;
  let [start, shownLimit] = [];

  /** Ids count up, so the last is found in a few steps however long the conversation is. */
  async function findLast() {
    let stride = 1;
    for (; await exists(last + stride); stride *= 2) last += stride;
    while ((stride = Math.floor(stride / 2))) if (await exists(last + stride)) last += stride;
  }

  // Read afresh each time, so that a message that was purged leaves the screen too.
  async function load(limit) {
    await findLast();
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
    return { items, earlier: start >= first };
  }

  const render = ({ items, earlier }, more) =>
    items.length
      ? [earlier && more(), h("ol.messages", {}, items.map(message))]
      : empty("Nothing has been said");

  const stamp = () => operate("graph.info", { graph }, signal);
  const scroller = { role: "region", "aria-label": "Messages", tabindex: 0 };
  return h("div.scroller", scroller, live(signal, { stamp, load, render, every: 1, step: STEP }));
}

function message({ id, sender, sent_at, at, text, data }) {
  return h(
    "li",
    { "data-key": id },
    h("div.byline", {}, agentChip(sender), h("small", {}, moment(at ?? sent_at))),
    h("div.bubble", {}, value(text), Object.keys(data).length > 0 && properties(data)),
  );
}

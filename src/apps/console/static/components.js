// Small pieces that the views share.

import { href } from "./address.js";
import { fill, h } from "./dom.js";

export const HUES = 8; // as many as base.css has
const FOLDED_CHARS = 600;
const MOST_OMISSIONS = 3;

export const loading = () => h("p.state.loading", { role: "status" }, "Loading…");

export const empty = (title, ...hint) =>
  h("div.state", {}, h("strong", {}, title), h("p", {}, hint));

/** Returns the hint that a view shows until something is chosen in it. */
export const prompt = (title, ...hint) => h("div.state", {}, h("h1", {}, title), h("p", {}, hint));

export const note = (...words) => h("p.note", {}, words);

/** Returns notices about the shards and graphs that gave no answer, or are yet to be asked. */
export const omissions = ({ missing, progress }) => [
  missing
    .slice(0, MOST_OMISSIONS)
    .map((it) => h("p.notice", {}, h("strong", {}, "Incomplete. "), it)),
  missing.length > MOST_OMISSIONS &&
    h("p.notice", {}, `And ${missing.length - MOST_OMISSIONS} more.`),
  progress && note(progress),
];

/** Whether nothing is missing from a result. Only then may a page say that a list is empty. */
export const isWhole = ({ missing, progress }) => !missing.length && !progress;

export function failure(error, retry) {
  const titles = {
    access_denied: "Not yours to read",
    not_found: "Not found",
    invalid_request: "This was refused",
    offline: "The gateway is out of reach",
    shard_unavailable: "The daemon is out of reach",
  };
  return h(
    "div.state.failure",
    { role: "alert" },
    h("strong", {}, titles[error.code] ?? "This could not be loaded"),
    h("p", {}, error.message),
    h("button", { "data-key": "retry", onclick: retry }, "Try again"),
  );
}

/** Returns a page's heading, which takes the focus when the page is opened. */
export const title = (level, text) =>
  h(`h${level}.title`, { tabindex: -1, "data-key": "title" }, text);

export const section = (name, ...content) =>
  h("section", { "data-key": [name].flat()[0] }, h("h2", {}, name), content);

/** Returns a list of `[key, ...content]` items. A refresh tells them apart by their keys. */
export const list = (selector, items, attributes = {}) =>
  h(
    selector,
    attributes,
    items.map(([key, ...content]) => h("li", { "data-key": key }, content)),
  );

/** Returns a row of tabs, from `[text, href, isCurrent]` for each. */
export const tabs = (name, links) =>
  h(
    "nav.switch",
    { "aria-label": name },
    links.map(([text, href, isCurrent]) =>
      h("a", { href, "aria-current": isCurrent && "true" }, text),
    ),
  );

/** Returns a button. For a screen reader, `subject` tells apart buttons with the same text. */
export const button = (text, subject, onclick, kind = "") =>
  h(
    `button${kind && "."}${kind}`,
    { "data-key": text, "aria-label": subject && `${text}: ${clip(subject, 80)}`, onclick },
    text,
  );

export const badge = (text, tone = "plain") => h(`span.badge.${tone}`, {}, text);

export function hueOf(name) {
  let hash = 0;
  for (const character of name) hash = (hash * 31 + character.codePointAt(0)) % 9973;
  return hash % HUES;
}

/** Returns what an agent is called: `otter` for the session `otter~coder~shop`. */
export const shortName = (id) => id.split("~")[0];

/** Returns when a claim or a reservation ends. A session's lasts as long as the session. */
export const until = (holder, time) =>
  holder.includes("~") ? "while its session lasts" : ["until ", moment(time)];

export const agentChip = (id) =>
  h(
    "span.agent",
    { title: id.includes("~") && id },
    h("span.avatar", { "data-hue": hueOf(id), "data-initial": id.replace("@", "")[0] }),
    shortName(id),
  );

export const graphLink = (graph) => h("a", { href: href("graphs", { graph }) }, graph);

export const count = (number, noun) =>
  `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

export const clip = (text, most) =>
  text.length > most ? `${text.slice(0, most).toWellFormed()}…` : text;

export function moment(time, withDate = false) {
  const date = new Date(time);
  const isMidnight = date.getTime() === new Date(time).setHours(0, 0, 0, 0);
  const today = date.toDateString() === new Date().toDateString();
  const text = date.toLocaleString([], {
    dateStyle: today && !withDate ? undefined : "medium",
    timeStyle: withDate && isMidnight ? undefined : "short",
  });
  return h("time", { datetime: time, title: time }, text);
}

/** Returns the period in which a fact, or anything else with dates, held. */
export function period({ at, until }) {
  const ended = until && new Date(until) <= new Date();
  const date = (time) => moment(time, true);
  return (
    (at || until) &&
    h(
      "span.byline",
      {},
      ended && badge("ended", "warning"),
      h("small", {}, at && ["from ", date(at)], until && [" until ", date(until)]),
    )
  );
}

export function bytes(size) {
  const power = Math.min(Math.floor(Math.log2(size || 1) / 10), 4);
  return `${(size / 1024 ** power).toFixed(power && 1)} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

/** Returns an element that shows any value. A long one is cut, with a button to show it all. */
export function value(it) {
  const compact = typeof it === "string" ? it : JSON.stringify(it);
  const text =
    typeof it === "string" || compact.length < 40 ? compact : JSON.stringify(it, null, 2);
  const element = h(
    typeof it === "string" ? "span.text" : "code.text",
    { dir: "auto" },
    clip(text, FOLDED_CHARS),
  );
  element.source = text; // so that a refresh leaves it unfolded
  const unfold = () => {
    element.tabIndex = -1;
    fill(element, text).focus({ preventScroll: true });
  };
  if (text.length > FOLDED_CHARS) {
    element.append(
      h("button.link", { onclick: unfold }, `Show all ${count(text.length, "character")}`),
    );
  }
  return element;
}

/** Returns a definition list of `[name, content]` pairs, without those that have no content. */
export function fields(pairs) {
  const present = pairs.filter(([, content]) => content || content === 0);
  return h(
    "dl.fields",
    {},
    present.map(([name, content]) => [h("dt", {}, name), h("dd", {}, content)]),
  );
}

const MOST_PROPERTIES = 100;

export function properties(object) {
  const entries = Object.entries(object);
  const rest = entries.slice(MOST_PROPERTIES);
  return fields([
    ...entries.slice(0, MOST_PROPERTIES).map(([name, it]) => [clip(name, 80), value(it)]),
    [`${rest.length} more`, rest.length > 0 && value(Object.fromEntries(rest))],
  ]);
}

export const isObject = (it) => it?.constructor === Object;

/** Returns a list of sources. An agent wrote each locator, so it is never made a link. */
export function sources(references) {
  const cite = (it) =>
    typeof it?.locator === "string"
      ? [
          badge(clip(String(it.kind), 40)),
          " ",
          value(it.locator),
          it.excerpt && h("blockquote", {}, value(it.excerpt)),
        ]
      : value(it);
  return h(
    "ul.sources",
    {},
    references.slice(0, 256).map((it) => h("li", {}, cite(it))),
  );
}

/**
 * Returns a table. On a narrow screen each row is a block, and each cell shows its column's name.
 */
export function table(columns, rows, keys = []) {
  const header = (name) => h("th", { scope: "col" }, name);
  const cell = (content, index) => h("td", { "data-label": columns[index] }, h("div", {}, content));
  const row = (cells, index) => h("tr", { "data-key": keys[index] }, cells.map(cell));
  return h(
    "table",
    {},
    h("thead", {}, h("tr", {}, columns.map(header))),
    h("tbody", {}, rows.map(row)),
  );
}

// Small pieces that the views share.

import { href } from "./address.js";
import { fill, h } from "./dom.js";

export const HUES = 8; // as many as base.css has
const FOLDED_CHARS = 600;

export const loading = () => h("p.state.loading", { role: "status" }, "Loading…");

export const empty = (title, ...hint) =>
  h("div.state", {}, h("strong", {}, title), h("p", {}, hint));

export const note = (...words) => h("p.note", {}, words);

export function failure(error, retry) {
  const titles = { access_denied: "Not yours to read", not_found: "Not found" };
  return h(
    "div.state.failure",
    { role: "alert" },
    h("strong", {}, titles[error.code] ?? "This could not be loaded"),
    h("p", {}, error.message),
    h("button", { "data-key": "retry", onclick: retry }, "Try again"),
  );
}

/** The heading that takes the focus when its place is reached. */
export const title = (level, text) =>
  h(`h${level}.title`, { tabindex: -1, "data-key": "title" }, text);

export const section = (name, ...content) => h("section", {}, h("h3", {}, name), content);

export const badge = (text, tone = "plain") => h(`span.badge.${tone}`, {}, text);

export function hueOf(name) {
  let hash = 0;
  for (const character of name) hash = (hash * 31 + character.codePointAt(0)) % 9973;
  return hash % HUES;
}

export const agentChip = (id) =>
  h(
    "span.agent",
    {},
    h("span.avatar", { "data-hue": hueOf(id), "data-initial": id.replace("@", "")[0] }),
    id,
  );

export const graphLink = (graph) => h("a", { href: href("graphs", { graph }) }, graph);

export const count = (number, noun) =>
  `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

export const clip = (text, most) =>
  text.length > most ? `${text.slice(0, most).toWellFormed()}…` : text;

export function moment(time) {
  const date = new Date(time);
  const today = date.toDateString() === new Date().toDateString();
  const text = date.toLocaleString([], {
    dateStyle: today ? undefined : "medium",
    timeStyle: "short",
  });
  return h("time", { datetime: time, title: time }, text);
}

/** Any value. A long one is cut, and laid out whole only on request. */
export function value(it) {
  const compact = typeof it === "string" ? it : JSON.stringify(it);
  const text =
    typeof it === "string" || compact.length < 40 ? compact : JSON.stringify(it, null, 2);
  const element = h(
    typeof it === "string" ? "span.text" : "code.text",
    { dir: "auto" },
    clip(text, FOLDED_CHARS),
  );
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

/** Pairs of a name and its content. Those with no content are left out. */
export function facts(pairs) {
  const present = pairs.filter(([, content]) => content || content === 0);
  return h(
    "dl.facts",
    {},
    present.map(([name, content]) => [h("dt", {}, name), h("dd", {}, content)]),
  );
}

const MOST_PROPERTIES = 100;

export function properties(object) {
  const entries = Object.entries(object);
  const rest = entries.slice(MOST_PROPERTIES);
  return facts([
    ...entries.slice(0, MOST_PROPERTIES).map(([name, it]) => [clip(name, 80), value(it)]),
    [`${rest.length} more`, rest.length > 0 && value(Object.fromEntries(rest))],
  ]);
}

export const isObject = (it) => it?.constructor === Object;

/** A locator is an agent's text, so it is never made a link. */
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

export function table(columns, rows) {
  return h(
    "table",
    {},
    h(
      "thead",
      {},
      h(
        "tr",
        {},
        columns.map((name) => h("th", { scope: "col" }, name)),
      ),
    ),
    h(
      "tbody",
      {},
      rows.map((cells) =>
        h(
          "tr",
          {},
          cells.map((cell) => h("td", {}, cell)),
        ),
      ),
    ),
  );
}

// The list at the side of a view: a filter, and links in groups.

import { h } from "./dom.js";
import { live } from "./live.js";
import { note } from "./components.js";

/**
 * `load()` gives entries of `{group, label, detail, href}`, with each group's together.
 * `status` is shown above them. The element's `choose(href)` marks the current one.
 */
export function picker(signal, { name, load, none, status, unfinished, every = 5 }) {
  let entries, current;
  let stale = true;
  const filter = h("input", {
    type: "search",
    placeholder: "Filter",
    "aria-label": `Filter ${name.toLowerCase()}`,
    oninput: () => {
      stale = !entries;
      list.refresh();
    },
  });

  async function matching(limit) {
    if (stale) entries = await load();
    stale = true;
    const words = filter.value.trim().toLowerCase();
    const found = entries.filter((it) =>
      `${it.label} ${it.detail ?? ""}`.toLowerCase().includes(words),
    );
    return { found: found.slice(0, limit), cut: found.length > limit, any: entries.length > 0 };
  }

  const link = ({ label, detail, href }) =>
    h(
      "a",
      { href, "aria-current": href === current && "true" },
      h("span", {}, label),
      detail && h("small", {}, detail),
    );

  function render({ found, cut, any }, more) {
    if (!found.length) return note(any ? "Nothing matches the filter." : none);
    const groups = [...Map.groupBy(found, (it) => it.group)];
    return [
      groups.map(([group, members]) => [
        h("h3", {}, group),
        h(
          "ul",
          {},
          members.map((it) => h("li", {}, link(it))),
        ),
      ]),
      cut && more(),
    ];
  }

  const list = live(signal, { load: matching, render, unfinished, every, step: 100 });
  const element = h("nav.picker", { "aria-label": name }, filter, status, list);
  element.choose = (href) => {
    current = href;
    for (const it of list.querySelectorAll("a")) {
      it.ariaCurrent = it.getAttribute("href") === href ? "true" : null;
    }
  };
  return element;
}

// The list at the side of a view: a filter, and links in groups.

import { badge, omissions, isWhole, list, moment, note } from "./components.js";
import { h } from "./dom.js";
import { live } from "./live.js";

/**
 * Returns a side list with a filter. The element's `choose(href)` marks the current entry.
 *
 * `load(limit)` gives `{entries, missing, progress}`. An entry is `{group, label, href}`, and may
 * have a `detail`, a `preview`, a `time` and an `unread` mark. A group's entries come together.
 * `load` may stop after `limit` entries, which is Infinity while there is a filter.
 */
export function picker(signal, { name, load, none, unfinished, every = 5 }) {
  let loaded, loadedLimit, current;
  let onlyFilterChanged = false;
  const filter = h("input", {
    type: "search",
    placeholder: "Filter",
    "aria-label": `Filter ${name.toLowerCase()}`,
    oninput: () => {
      onlyFilterChanged = true;
      links.refresh();
    },
  });

  async function matching(limit) {
    const wanted = filter.value.trim() ? Infinity : limit + 1;
    const canReuse = onlyFilterChanged && loadedLimit >= wanted;
    onlyFilterChanged = false;
    if (!canReuse) {
      loadedLimit = 0;
      loaded = await load(wanted);
      loadedLimit = wanted;
    }
    const { entries, missing = [], progress } = loaded;
    const words = filter.value.trim().toLowerCase();
    const found = entries.filter((it) =>
      `${it.group} ${it.label} ${it.detail ?? ""}`.toLowerCase().includes(words),
    );
    // Each group has the limit to itself, or a long one would hide those after it.
    const groups = [...Map.groupBy(found, (it) => it.group)];
    return {
      groups: groups.slice(0, limit).map(([group, members]) => [group, members.slice(0, limit)]),
      cut: groups.length > limit || groups.some(([, members]) => members.length > limit),
      any: entries.length > 0,
      missing,
      progress,
    };
  }

  const link = ({ label, detail, preview, unread, time, href }) => [
    href,
    h(
      "a",
      { href, "aria-current": href === current && "true" },
      h("span", {}, unread && [badge("unread", "accent"), " "], label),
      detail && h("small", {}, detail),
      preview && h("small.preview", { dir: "auto" }, preview),
      time && h("small", {}, moment(time, true)),
    ),
  ];

  const render = (found, more) => [
    omissions(found),
    found.groups.map(([group, members]) =>
      h("section", { "data-key": group }, h("h2", {}, group), list("ul", members.map(link))),
    ),
    !found.groups.length &&
      (found.any ? note("Nothing matches the filter.") : isWhole(found) && note(none)),
    found.cut && more(),
  ];

  const links = live(signal, { load: matching, render, unfinished, every, step: 100 });
  const element = h("nav.picker", { "aria-label": name }, filter, links);
  element.choose = (href) => {
    current = href;
    for (const it of links.querySelectorAll("a")) {
      it.ariaCurrent = it.getAttribute("href") === href ? "true" : null;
    }
  };
  return element;
}

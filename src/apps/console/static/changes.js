// Two states of some properties, with what differs marked.

import { badge, clip, fields, isObject, note, value } from "./components.js";
import { h } from "./dom.js";

const MOST_KEYS = 50;
const MOST_ITEMS = 50; // of one list

export const same = (one, other) => JSON.stringify(one) === JSON.stringify(other);

const removed = (it) => h("del", {}, value(it));
const added = (it) => h("ins", {}, value(it));

/** Returns the differences between two states. One is null if it was added or removed whole. */
export function changes(before, after) {
  const pairs = [...differences(before ?? {}, after ?? {}, Boolean(after))];
  return [
    fields(pairs.slice(0, MOST_KEYS)),
    pairs.length > MOST_KEYS && note(`And ${pairs.length - MOST_KEYS} more.`),
  ];
}

function* differences(beforeObject, afterObject, marksRemovals, path = "") {
  const [before, after] = [beforeObject, afterObject].map((it) => new Map(Object.entries(it)));
  for (const key of new Set([...before.keys(), ...after.keys()])) {
    const [old, now, name] = [before.get(key), after.get(key), clip(path + key, 80)];
    if (same(old, now)) continue;
    if (isObject(old) && isObject(now)) yield* differences(old, now, marksRemovals, `${name}.`);
    else if (Array.isArray(old) && Array.isArray(now)) yield [name, listChanges(old, now)];
    else if (after.has(key)) yield [name, [before.has(key) && [removed(old), " "], added(now)]];
    else yield [name, [removed(old), marksRemovals && [" ", badge("removed", "bad")]]];
  }
}

/** Returns the items that were removed from a list or added to it, and not the rest. */
function listChanges(before, after) {
  const [gone, come] = [without(before, after), without(after, before)];
  const kept = after.length - come.length;
  const items = [...gone.map((it) => [removed, it]), ...come.map((it) => [added, it])];
  return [
    h(
      "ul.items",
      {},
      items.slice(0, MOST_ITEMS).map(([mark, it]) => h("li", {}, mark(it))),
    ),
    h(
      "small",
      {},
      items.length > MOST_ITEMS && `${items.length - MOST_ITEMS} more changed, `,
      items.length ? kept > 0 && `${kept} unchanged` : "The same items in another order",
    ),
  ];
}

function without(items, others) {
  const left = Map.groupBy(others, (it) => JSON.stringify(it));
  return items.filter((it) => !left.get(JSON.stringify(it))?.splice(-1).length);
}

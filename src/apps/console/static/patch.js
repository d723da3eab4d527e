// Bringing part of the page up to date without moving what the person is using.
//
// - An element that is still there is kept, and with it the focus, the selection and the scroll.
// - What is under the pointer, or else selected or focused, stays where it is on the screen.
// - An item that goes from under the pointer leaves a gap, so no other can slide under a click.
// - Gaps and added margins go when the pointer has left their list.

import { h } from "./dom.js";

const HANDLERS = ["onclick", "onsubmit"];

let pointed = null;
/** From an element to the function that undoes what was done to keep something in it still. */
const holds = new Map();

addEventListener("pointerover", ({ target, pointerType }) => {
  pointed = pointerType === "touch" ? null : target;
});
addEventListener("pointerout", ({ relatedTarget }) => relatedTarget || (pointed = null));
addEventListener("pointermove", ({ target }) => {
  for (const [element, release] of [...holds]) {
    if (element.isConnected && element.parentElement.contains(target)) continue;
    holds.delete(element);
    if (element.isConnected) keepingStill(release);
  }
});

/** Make an element's children like these, which are not used afterwards. */
export function patch(element, ...children) {
  const hadFocus = element.contains(document.activeElement);
  const wanted = h("div", {}, children);
  keepingStill(() => patchChildren(element, wanted));
  if (hadFocus && !element.contains(document.activeElement)) {
    element.tabIndex = -1;
    element.focus({ preventScroll: true });
  }
}

const keyOf = (node) => `${node.nodeName} ${node.dataset?.key ?? node.className ?? ""}`;
const isGap = (node) => node.classList?.contains("gap");

function patchChildren(parent, wanted) {
  const unused = Map.groupBy(
    [...parent.childNodes].filter((it) => !isGap(it)),
    keyOf,
  );
  const pairs = [...wanted.childNodes].map((node) => [unused.get(keyOf(node))?.shift(), node]);
  for (const node of [...unused.values()].flat()) remove(node);
  let next = parent.firstChild;
  for (const [old, node] of pairs) {
    while (next && isGap(next)) next = next.nextSibling;
    // Moving a node would take the focus or the selection from it, so the others move instead.
    const isAhead =
      old && next && next.compareDocumentPosition(old) & Node.DOCUMENT_POSITION_FOLLOWING;
    if (old && (old === next || (isAhead && inUse().some((it) => old.contains(it)))))
      next = old.nextSibling;
    else parent.insertBefore(old ?? node, next);
    if (old) patchNode(old, node);
  }
}

function patchNode(old, node) {
  if (!(old instanceof Element)) {
    if (old.data !== node.data) old.data = node.data;
    return;
  }
  if (old.source !== undefined && old.source === node.source) return;
  if (old.source !== undefined) return old.replaceWith(node);
  for (const name of old.getAttributeNames()) {
    if (!node.hasAttribute(name) && name !== "open" && name !== "style") old.removeAttribute(name);
  }
  for (const { name, value } of node.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  for (const name of HANDLERS) old[name] = node[name];
  patchChildren(old, node);
}

function remove(node) {
  if (node.nodeName !== "LI" || !node.contains(pointed)) return node.remove();
  const gap = h("li.gap", { "aria-hidden": "true" });
  gap.style.height = `${node.getBoundingClientRect().height}px`;
  gap.style.marginTop = getComputedStyle(node).marginTop;
  node.replaceWith(gap);
  pointed = gap;
  holds.set(gap, () => gap.remove());
}

/** What the person is pointing at, has selected, and has reached by keyboard, in that order. */
function inUse() {
  const selection = getSelection();
  return [
    pointed?.closest("a, button, li, tr, dt, dd, p"),
    !selection.isCollapsed && selection.anchorNode?.parentElement,
    document.querySelector(":focus-visible"),
  ].filter((it) => it && it.closest(".live"));
}

function keepingStill(change) {
  const topOf = (element) => element.getBoundingClientRect().top;
  // If the first is removed, its item may remain, or a gap in the item's place.
  const places = inUse()
    .flatMap((it) => [it, it.closest("li") ?? it])
    .map((it) => [it, topOf(it)]);
  const item = pointed?.closest("li");
  const itemTop = item && topOf(item);
  change();
  if (item && !item.isConnected && isGap(pointed)) places.unshift([pointed, itemTop]);
  const [anchor, top] = places.find(([it]) => it.isConnected) ?? [];
  if (!anchor) return;
  const shift = () => Math.round(topOf(anchor) - top);
  for (let it = anchor; it && shift(); it = it.parentElement) {
    if (getComputedStyle(it).overflowY !== "auto") continue;
    it.scrollTop += shift();
    // It has moved down, and there is too little below it to scroll any further.
    if (shift() > 0 && it.matches("main, .picker, .panel, .stage, .detail")) makeRoom(it, shift);
  }
  if (shift() < 0) addMargin(anchor.closest("li, .live"), shift);
}

function makeRoom(scroller, shift) {
  const room = h("div.room", {});
  scroller.append(room);
  const end = scroller.getBoundingClientRect().bottom - room.getBoundingClientRect().top;
  room.style.height = `${end + shift()}px`;
  scroller.scrollTop += shift();
  holds.set(room, () => room.remove());
}

function addMargin(element, shift) {
  const grow = () =>
    (element.style.marginTop = `${parseFloat(getComputedStyle(element).marginTop) - shift()}px`);
  grow();
  if (shift() < 0) grow(); // the first may have collapsed into a neighbour's margin
  if (!holds.has(element)) holds.set(element, () => (element.style.marginTop = ""));
}

// Updates part of the page without moving what the person is using.
//
// - An element that is still wanted is kept, with its focus, selection and scroll position.
// - What is under the pointer, or else selected or focused, stays where it is on the screen.
// - An item that is removed from under the pointer leaves a gap, so that no other item can slide
//   under a click. The gap goes when the pointer leaves the list.
// - On a touch screen we cannot know what the person is aiming at. So every visible item with a
//   button leaves a gap, which goes once it is scrolled out of view. And a tap is ignored if its
//   button has only just moved or appeared.

import { h } from "./dom.js";

const HANDLERS = ["onclick", "onsubmit"];

const REACTION_MS = 1200; // about how long it takes to notice a move and stop one's finger

let pointed = null;
let usesTouch = navigator.maxTouchPoints > 0;
/** Maps an element that keeps something still, such as a gap, to the function that undoes it. */
const holds = new Map();
/** Maps a button to the time at which an update last moved it. */
const movedAt = new WeakMap();

addEventListener("pointerover", ({ target, pointerType }) => {
  usesTouch = pointerType === "touch";
  pointed = usesTouch ? null : target;
});
addEventListener("pointerout", ({ relatedTarget }) => relatedTarget || (pointed = null));
addEventListener("pointermove", ({ target }) => {
  if (usesTouch) return;
  for (const [element, release] of [...holds]) {
    if (element.isConnected && element.parentElement.contains(target)) continue;
    holds.delete(element);
    if (element.isConnected) keepingStill(release);
  }
});

const offScreen = new IntersectionObserver((gaps) => {
  for (const { target, isIntersecting } of gaps) {
    if (isIntersecting) continue;
    offScreen.unobserve(target);
    notingMoves(() => target.remove());
  }
});

/** Returns whether a click is a tap on a button that the person cannot have aimed at. */
export function isStrayTap({ target, detail }) {
  const moved = movedAt.get(target.closest?.("button"));
  return usesTouch && detail > 0 && performance.now() - moved < REACTION_MS;
}

/** Runs `change`, and notes each button of an action that it moves or adds. */
export function notingMoves(change) {
  if (!usesTouch) return change();
  const positions = () =>
    [...document.querySelectorAll(".live .actions button")].map((button) => {
      const { x, y } = button.getBoundingClientRect();
      return [button, `${Math.round(x)} ${Math.round(y)}`];
    });
  const before = new Map(positions());
  change();
  if (!before.size) return; // there was nothing to aim at
  for (const [button, position] of positions()) {
    if (before.get(button) !== position) movedAt.set(button, performance.now());
  }
}

/** Makes an element's children look like `children`, which must not be used afterwards. */
export function patch(element, ...children) {
  const hadFocus = element.contains(document.activeElement);
  const wanted = h("div", {}, children);
  notingMoves(() => keepingStill(() => patchChildren(element, wanted)));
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
  const mayBeAimedAt = usesTouch ? node.querySelector?.(".actions button") : node.contains(pointed);
  if (node.nodeName !== "LI" || !mayBeAimedAt) return node.remove();
  const gap = h("li.gap", { "aria-hidden": "true" });
  gap.style.height = `${node.getBoundingClientRect().height}px`;
  gap.style.marginTop = getComputedStyle(node).marginTop;
  node.replaceWith(gap);
  if (usesTouch) return offScreen.observe(gap);
  pointed = gap;
  holds.set(gap, () => gap.remove());
}

/** Returns what the person points at, has selected and has focused, in that order. */
function inUse() {
  const selection = getSelection();
  // A conversation at its newest message follows new ones, even with the pointer resting on it.
  const follows = Math.abs(pointed?.closest(".scroller")?.scrollTop) < 1;
  return [
    !follows && pointed?.closest("a, button, li, tr, dt, dd, p"),
    !selection.isCollapsed && selection.anchorNode?.parentElement,
    document.querySelector(":focus-visible"),
  ].filter((it) => it && it.closest(".live"));
}

/** Runs `change`, and then scrolls or adds space so that what is in use has not moved. */
function keepingStill(change) {
  const topOf = (element) => element.getBoundingClientRect().top;
  // The element in use may be removed. Then its list item, or the item's gap, is kept still.
  const anchors = inUse()
    .flatMap((it) => [it, it.closest("li") ?? it])
    .map((it) => [it, topOf(it)]);
  const item = pointed?.closest("li");
  const itemTop = item && topOf(item);
  change();
  if (item && !item.isConnected && isGap(pointed)) anchors.unshift([pointed, itemTop]);
  const [anchor, top] = anchors.find(([it]) => it.isConnected) ?? [];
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

// Building elements. A string only ever becomes a text node, never markup.

// Control characters, and the marks that would make text read in another order than it has.
const UNSEEN = /[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g;

export function visible(text) {
  return text.replace(UNSEEN, (it) => `\\u${it.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

const absent = (value) => value === undefined || value === null || value === false;

/** Creates an element, as in `h("a.chip", {href}, "text")`. `on...` attributes are handlers. */
export function h(selector, attributes, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.className = classes.join(" ");
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element[name] = value;
    else if (!absent(value)) element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, children);
}

/** Replace an element's children. Lists are flattened, and null and false are left out. */
export function fill(element, ...children) {
  const present = children.flat(Infinity).filter((child) => !absent(child));
  element.replaceChildren(...present.map((it) => (it instanceof Node ? it : visible(String(it)))));
  return element;
}

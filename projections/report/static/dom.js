// Building elements. Strings only ever become text nodes, so nothing in the data can be markup.

import { languageOf } from "./language.js";

export const absent = (value) => value === null || value === undefined || value === false;

/**
 * `h("a.quiet", {href}, "text")`. Attributes are optional; children may be nested or absent.
 * An element is given the language of its own text.
 */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.className = classes.join(" ");
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (absent(value)) continue;
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    // The page's policy forbids style attributes, but not this.
    else if (name.startsWith("--")) element.style.setProperty(name, value);
    else element.setAttribute(name, value === true ? "" : value);
  }
  const own = children.flat(Infinity).filter((child) => typeof child === "string");
  const language = languageOf(own.join(""));
  if (language) element.lang = language;
  return fill(element, children);
}

export function fill(element, ...children) {
  element.replaceChildren();
  for (const child of children.flat(Infinity)) if (!absent(child)) element.append(child);
  return element;
}

export function joined(items, separator) {
  return items.filter(Boolean).map((item, i) => (i ? [separator, item] : item));
}

/** Say something to a screen reader. */
export function announce(text) {
  document.getElementById("announcer").textContent = text;
}

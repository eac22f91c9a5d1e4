// Finding words in text, whatever their case, accents, width or style of quotation mark.

import { h } from "./dom.js";

const ALIKE = { "'": "‘’‚ʼ′『』", '"': "“”„«»「」", "-": "‐‑–—−", ".": "。", ",": "、" };
const plainForms = new Map(
  Object.entries(ALIKE).flatMap(([plain, others]) => [...others].map((other) => [other, plain])),
);
const EXCERPT = { before: 40, after: 100 };
const MOST_MARKS = 500; // In one text. A browser is slow to lay out very many.

function plainForm(character) {
  if (!plainForms.has(character)) {
    const plain = character.normalize("NFKD").replace(/\p{M}/gu, "");
    plainForms.set(character, plain.length === character.length ? plain : character);
  }
  return plainForms.get(character);
}

/** As long as the text, so that a place in one is the same place in the other. */
export const folded = (text) => text.replace(/[^\0-\x7f]/gu, plainForm).toLowerCase();

export const wordsOf = (query) => folded(query ?? "").match(/\S+/g) ?? [];

/** The start and end of each place at which one of the words stands. */
function hits(text, words) {
  if (!words.length) return [];
  const literals = words
    .toSorted((x, y) => y.length - x.length)
    .map((word) => word.replace(/[^\w\x80-\uffff]/g, "\\$&"));
  const found = folded(text).matchAll(new RegExp(literals.join("|"), "g"));
  return Array.from(found, ({ index, 0: word }) => [index, index + word.length]);
}

/** The text around the first hit in any of the texts. */
export function excerpt(texts, words) {
  const text = texts.find((each) => hits(each, words).length);
  if (!text) return null;
  const [[start, end]] = hits(text, words);
  const [from, to] = [Math.max(0, start - EXCERPT.before), end + EXCERPT.after];
  return `${from ? "…" : ""}${text.slice(from, to).toWellFormed()}${to < text.length ? "…" : ""}`;
}

/** Mark the words wherever they stand in the element, and give the element back. */
export function withHitsMarked(element, words) {
  const walker = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
  const nodes = [];
  while (walker.nextNode()) nodes.push(walker.currentNode);
  for (const node of nodes) {
    for (const [start, end] of hits(node.data, words).slice(0, MOST_MARKS).reverse()) {
      node.splitText(end);
      const hit = node.splitText(start);
      hit.replaceWith(h("mark", hit.data));
    }
  }
  return element;
}

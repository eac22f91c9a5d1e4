// The address after `#` holds all of a view's state, so any view can be linked to.

import { drawCharts } from "./canvas.js";
import { AVERAGE, MEASURES } from "./data.js";
import { fill } from "./dom.js";
import { shortened } from "./format.js";

const scrolled = new Map();
let shown = null;

export function here() {
  const [path, ...query] = location.hash.replace(/^#\/?/, "").split("?");
  return { path, params: new URLSearchParams(query.join("?")) };
}

/** Parameters that are empty are left out. */
export function address(path, params = {}) {
  const query = new URLSearchParams(Object.entries(params).filter(([, value]) => value));
  return `#/${path}${query.size ? `?${query}` : ""}`;
}

export function addressWith(changes) {
  const { path, params } = here();
  return address(path, { ...Object.fromEntries(params), ...changes });
}

export function go(href, { replace = false } = {}) {
  if (replace) location.replace(href);
  else location.hash = href;
}

/**
 * Show the view at the present address. `resolve(path, params)` gives a view: `{title, content}`,
 * `start` if it opens at an element and not at its top, and `update(params)` if it can follow a
 * change of parameters without being built again.
 */
export function route(resolve) {
  const { path, params } = here();
  const main = document.querySelector("main");
  const before = shown;
  const staying = before?.path === path;
  const returning = history.state?.visited;
  const [focused, position] = [document.activeElement?.id, scrollY];
  if (before) scrolled.set(before.hash, position);
  else history.scrollRestoration = "manual";
  if (!returning) history.replaceState({ visited: true }, "");

  let view = before?.view;
  if (staying && view.update) {
    view.update(params);
  } else {
    view = resolve(path, params);
    fill(main, view.content);
    document.title = `${shortened(view.title, 100)} · gca report`;
  }
  shown = { path, view, hash: location.hash };
  drawCharts();

  const kept = staying && document.getElementById(focused);
  if (before) (kept || main).focus({ preventScroll: true });
  if (returning) scrollTo(0, scrolled.get(location.hash) ?? 0);
  else if (view.start) view.start.scrollIntoView({ block: "center" });
  else scrollTo(0, kept ? position : 0);
}

export const measureIn = (params) =>
  MEASURES.find((name) => name === params.get("measure")) ?? AVERAGE;

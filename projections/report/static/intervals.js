// Estimates and their intervals, drawn inside a table so that each sits beside its figures.

import { seriesColour } from "./data.js";
import { absent, h } from "./dom.js";
import { fixed, range, signed } from "./format.js";

/** A scale with round ends that holds every estimate `{value, ends}`. */
function scaleFor(estimates, { zero = false } = {}) {
  const values = estimates.flatMap(({ value, ends }) => [value ?? [], ends ?? []].flat());
  if (zero || !values.length) values.push(0);
  const [least, most] = [Math.min(...values), Math.max(...values)];
  const span = Math.max(most - least, 6, Math.abs(most) / 1e6);
  const unit = 10 ** Math.floor(Math.log10(span / 6));
  const step = unit * [1, 2, 5, 10].find((times) => unit * times >= span / 6);
  const low = Math.floor(least / step) * step;
  const steps = Math.max(1, Math.ceil((most - low) / step));
  return {
    zero,
    step,
    ticks: Array.from({ length: steps + 1 }, (_, i) => low + i * step),
    at: (value) => `${(100 * (value - low)) / (steps * step)}%`,
  };
}

function intervalAxis(scale) {
  // Where the axis is narrow, the style sheet leaves out every second label.
  const label = (tick) =>
    h(
      (tick / scale.step) % 2 ? "span.tick.minor" : "span.tick",
      { "--at": scale.at(tick) },
      fixed(tick, 0),
    );
  const ticks = scale.ticks.filter((tick) => Math.abs(tick) < 1e4).map(label);
  return [h("span.unseen", "Plot"), h("div.track.axis", { "aria-hidden": "true" }, ticks)];
}

function intervalMark(scale, { value, ends, colour, hollow }) {
  return h(
    "div.track",
    { "aria-hidden": "true", "--colour": colour },
    scale.ticks.map((tick) =>
      h(scale.zero && tick === 0 ? "i.rule.zero" : "i.rule", { "--at": scale.at(tick) }),
    ),
    ends && h("i.whisker", { "--at": scale.at(ends[0]), "--to": scale.at(ends[1]) }),
    !absent(value) && h(hollow ? "i.dot.hollow" : "i.dot", { "--at": scale.at(value) }),
  );
}

/** The columns for rows that are estimates: the figure, its interval, and both drawn. */
export function intervalColumns(label, estimates, { zero = false } = {}) {
  const scale = scaleFor(estimates, { zero });
  const format = zero ? signed : fixed;
  return [
    { label, kind: "number figure", cell: (row) => format(row.value) },
    {
      label: zero ? "Interval" : "95% interval",
      kind: "number soft",
      cell: (row) => range(row.ends, format),
    },
    { kind: "plot", head: intervalAxis(scale), cell: (row) => intervalMark(scale, row) },
  ];
}

/** `found` has `scores` and `ci95` by measure. */
export function estimateOf(evaluation, found, measure) {
  const [value, ends] = [found.scores[measure], found.ci95[measure]];
  return { evaluation, measure, value, ends, colour: evaluation.colour ?? seriesColour(0) };
}

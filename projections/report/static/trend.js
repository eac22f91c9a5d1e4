// Scores against a numeric tag, such as a checkpoint's step.

import { axis, chartFigure, resolved } from "./canvas.js";
import { measureTabs } from "./charts.js";
import { evaluationWithId, seriesColour } from "./data.js";
import { h, joined } from "./dom.js";
import { fixed, range } from "./format.js";
import { estimateOf } from "./intervals.js";
import { chooser, field, named, note, numeric, section, table } from "./parts.js";
import { addressWith, go, measureIn } from "./router.js";

const tagsOf = ({ id }) => evaluationWithId(id).results.tags;

/** Those whose tag is a number, in its order. One chart holds one scale, and only what is valid. */
function along(key, entrants) {
  const tagged = entrants
    .map((entrant) => ({ ...entrant, x: Number(tagsOf(entrant)[key] || NaN) }))
    .filter(({ x, valid }) => valid && Number.isFinite(x));
  const scales = [...Map.groupBy(tagged, ({ scale }) => scale.id).values()];
  const [commonest = []] = scales.sort((x, y) => y.length - x.length);
  return commonest.sort((a, b) => a.x - b.x);
}

const placesIn = (points) => new Set(points.map(({ x }) => x)).size;

function trendChart(key, measure, points) {
  const label = ({ dataIndex: i }) => `${fixed(points[i].value)} (${range(points[i].ends)})`;
  const title = ([point]) => point && points[point.dataIndex].evaluation.label;
  const whisker = ({ x, ends }) => [...(ends ?? []), null].map((y) => ({ x, y }));
  const plan = () => ({
    type: "scatter",
    data: {
      datasets: [
        {
          data: points.map(({ x, value }) => ({ x, y: value })),
          showLine: placesIn(points) === points.length, // Two at one place are not one series.
          backgroundColor: resolved(seriesColour(0)),
          borderColor: resolved(seriesColour(0)),
          borderWidth: 1.5,
          pointRadius: 3.5,
          pointHitRadius: 6,
        },
        {
          data: points.flatMap(whisker),
          showLine: true,
          borderColor: resolved(seriesColour(0), 0.4),
          borderWidth: 2,
          pointRadius: 0,
          pointHoverRadius: 0,
          pointHitRadius: 0,
        },
      ],
    },
    options: {
      plugins: { tooltip: { filter: (item) => !item.datasetIndex, callbacks: { title, label } } },
      scales: { x: axis(key), y: axis(measure, { ticks: { maxTicksLimit: 7 } }) },
    },
  });
  const columns = [
    { label: "Evaluation", cell: ({ evaluation }) => named(evaluation) },
    numeric(key, ({ x }) => `${x}`),
    numeric(measure, ({ value }) => fixed(value)),
    numeric("95% interval", ({ ends }) => range(ends)),
  ];
  const figures = h("details", h("summary", "The points"), table(`By ${key}`, columns, points));
  const caption = `${measure} on the shared scenes, with 95% intervals`;
  return chartFigure(caption, "Its points are in the table that follows.", plan, figures);
}

/** The tags that can be an axis. Those of whole numbers, as steps and epochs are, come first. */
function axes(entrants) {
  const counts = (key) => along(key, entrants).every(({ x }) => Number.isInteger(x));
  return [...new Set(entrants.flatMap((entrant) => Object.keys(tagsOf(entrant))))]
    .filter((key) => placesIn(along(key, entrants)) > 1)
    .sort((x, y) => counts(y) - counts(x));
}

export function trendSection({ evaluations: entrants }, params) {
  const keys = axes(entrants);
  if (!keys.length) return null;
  const key = keys.find((each) => each === params.get("axis")) ?? keys[0];
  const measure = measureIn(params);
  const points = along(key, entrants).map((entrant) => ({
    ...entrant,
    ...estimateOf(evaluationWithId(entrant.id), entrant, measure),
  }));
  const others = entrants.filter(({ id }) => !points.some((point) => point.id === id));
  const options = keys.map((each) => [each, each]);
  const choose = (chosen) => go(addressWith({ axis: chosen }));
  return section(
    `Scores by ${key}`,
    h("div.toolbar", measureTabs("trend", measure)),
    h(
      "div.broad",
      trendChart(key, measure, points),
      keys.length > 1 && field("Axis", chooser("axis", options, key, choose)),
    ),
    others.length > 0 &&
      note(
        "Left out, as without this tag, not valid, or on another scale: ",
        joined(
          others.map(({ id }) => named(evaluationWithId(id))),
          ", ",
        ),
        ".",
      ),
  );
}

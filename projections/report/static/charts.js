// The charts of scores, flaws and length. Each has its figures in text beside it.

import { axis, chartFigure, resolved } from "./canvas.js";
import { AVERAGE, DIMENSIONS, FEW, MEASURES, SEVERAL, seriesColour } from "./data.js";
import { absent, h } from "./dom.js";
import { asShown, counted, fixed, percent, shortened, whole } from "./format.js";
import { chooser, field, named, note, section, table } from "./parts.js";
import { address, addressWith, go, measureIn } from "./router.js";

const SCORE_BIN = 10;
const SCORE_BINS = 11;
const FLAW_BINS = 16;
const POINT_STYLES = ["circle", "triangle", "rect"];

const sharesCharts = (series) => FEW || series.length === 1;
const colourOf = (evaluation) => evaluation.colour ?? seriesColour(0);

/** A row for each evaluation, where there are too many for bars side by side. */
function shadedRows(title, across, labels, bars) {
  const most = Math.max(...bars.flatMap(({ counts, total }) => counts.map((n) => n / total)));
  const shade = ({ counts, total }, bin) =>
    counts[bin] > 0 &&
    h(
      "span.shade",
      { "--depth": counts[bin] / total / most, title: counted(counts[bin], "session") },
      fixed((100 * counts[bin]) / total, 0),
    );
  const columns = [
    { label: across, cell: (row) => named(row.evaluation) },
    ...labels.map((label, bin) => ({ label, kind: "count", cell: (row) => shade(row, bin) })),
  ];
  return h(
    "figure.broad",
    h("figcaption", title, h("span.soft", ", in % of each evaluation's sessions")),
    table(title, columns, bars, "board.shaded"),
  );
}

/** `binOf(session)` is a place in `labels`. Anything beyond the last label falls under it. */
function histogram(title, across, labels, series, binOf) {
  const bars = series.map(({ evaluation, scored }) => {
    const counts = labels.map(() => 0);
    for (const session of scored) counts[Math.min(binOf(session), labels.length - 1)] += 1;
    return { evaluation, counts, total: scored.length };
  });
  return (sharesCharts(series) ? barChart : shadedRows)(title, across, labels, bars);
}

function barChart(title, across, labels, bars) {
  const label = ({ datasetIndex, dataIndex }) => {
    const { evaluation, counts } = bars[datasetIndex];
    return `${evaluation.label}: ${counted(counts[dataIndex], "session")}`;
  };
  const plan = () => ({
    type: "bar",
    data: {
      labels,
      datasets: bars.map(({ evaluation, counts, total }) => ({
        data: counts.map((count) => count / total),
        backgroundColor: resolved(colourOf(evaluation)),
        barPercentage: 0.94,
      })),
    },
    options: {
      interaction: { mode: "index", intersect: false },
      plugins: { tooltip: { callbacks: { label } } },
      scales: {
        x: axis(across, { lines: false }),
        y: axis("Share of sessions", {
          ticks: { maxTicksLimit: 6, callback: (share) => percent(share, 0) },
        }),
      },
    },
  });
  const columns = [
    { label: across, cell: (bin) => labels[bin] },
    ...bars.map(({ evaluation, counts }) => ({
      kind: "count",
      head: named(evaluation),
      cell: (bin) => whole(counts[bin]),
    })),
  ];
  const counts = h(
    "details",
    h("summary", "Sessions in each bar"),
    table(title, columns, [...labels.keys()]),
  );
  return chartFigure(title, "A histogram. Its counts are in the table that follows.", plan, counts);
}

function scoreChart(series, measure) {
  const labels = Array.from({ length: SCORE_BINS }, (_, i) =>
    i < SCORE_BINS - 1 ? `${i * SCORE_BIN}–${(i + 1) * SCORE_BIN}` : `${i * SCORE_BIN}+`,
  );
  const binOf = (session) => Math.floor(asShown(session.score(measure)) / SCORE_BIN);
  return histogram("Distribution of scores", measure, labels, series, binOf);
}

function flawChart(series, measure) {
  const all = measure === AVERAGE;
  const flaws = (session) => (all ? session.rows("flaws").length : session.part(measure).flaws);
  const width = all ? DIMENSIONS.length : 1;
  const binOf = (session) => Math.floor(flaws(session) / width);
  const last = series
    .flatMap(({ scored }) => scored)
    .reduce((most, s) => Math.max(most, binOf(s)), 0);
  const labels = Array.from({ length: Math.min(last + 1, FLAW_BINS) }, (_, i) => {
    if (i === FLAW_BINS - 1) return `${i * width}+`;
    return all ? `${i * width}–${(i + 1) * width - 1}` : `${i}`;
  });
  const across = `Flaws in ${all ? "all four dimensions" : measure}`;
  return histogram("Flaws in a session", across, labels, series, binOf);
}

/** Among many, one evaluation is picked out, and the others' sessions stand behind it in grey. */
function pointGroups(series, picked) {
  const group = ({ evaluation, scored }) => ({
    label: evaluation.label,
    colour: colourOf(evaluation),
    scored,
  });
  if (sharesCharts(series)) return series.map(group);
  const others = series.filter((each) => each !== picked).flatMap(({ scored }) => scored);
  return [group(picked), { label: "The others", colour: "var(--line)", scored: others }];
}

function lengthChart(series, measure, params) {
  const picked = series.find(({ evaluation }) => evaluation.id === params.get("pick")) ?? series[0];
  const groups = pointGroups(series, picked);
  // Lengths are whole numbers, so without a nudge one group's points would hide another's.
  const nudge = (i) => (0.5 * (i - (groups.length - 1) / 2)) / groups.length;
  const sessionAt = ({ datasetIndex, index }) => groups[datasetIndex].scored[index];
  const label = ({ datasetIndex, dataIndex }) => {
    const session = sessionAt({ datasetIndex, index: dataIndex });
    return `${shortened(session.scene, 28)}: ${fixed(session.score(measure))}`;
  };
  const title = ([{ datasetIndex, dataIndex }]) =>
    sessionAt({ datasetIndex, index: dataIndex }).evaluation.label;
  const plan = () => ({
    type: "scatter",
    data: {
      datasets: groups.map(({ label, colour, scored }, i) => ({
        label,
        data: scored.map((session) => ({
          x: session.rounds + nudge(i),
          y: session.score(measure),
        })),
        backgroundColor: resolved(colour, scored.length > 200 ? 0.45 : 0.75),
        borderWidth: 0,
        pointStyle: POINT_STYLES[i],
        pointRadius: i ? 3.6 : 3,
      })),
    },
    options: {
      // The chart cannot be destroyed while it is handling the click; the hash changes later.
      onClick: (_, [point]) => point && go(sessionAt(point).href),
      plugins: { tooltip: { callbacks: { title, label } }, legend: { display: groups.length > 1 } },
      scales: {
        x: axis("Lines by characters (R)", { ticks: { precision: 0 } }),
        y: axis(measure, { suggestedMin: 0, suggestedMax: 100, ticks: { maxTicksLimit: 7 } }),
      },
    },
  });
  const only = series.length === 1 && SEVERAL && series[0].evaluation.id;
  const href = address("sessions", { evaluation: only, sort: "rounds" });
  const alternative = note(
    "Each point opens its session. ",
    h("a", { href }, "List them by length"),
  );
  const chart = chartFigure("Score against length", "A point for each session.", plan, alternative);
  if (sharesCharts(series)) return chart;
  const options = series.map(({ evaluation }) => [evaluation.id, evaluation.label]);
  const pick = (id) => go(addressWith({ pick: id }));
  return h(
    "div.broad",
    chart,
    field("Pick out", chooser("pick", options, picked.evaluation.id, pick)),
  );
}

/** `place` keeps the links' ids apart, so that the one that was pressed keeps the focus. */
export function measureTabs(place, measure) {
  const tab = (name, i) => {
    const href = addressWith({ measure: name !== AVERAGE && name });
    return h("a", { id: `${place}-${i}`, href, "aria-current": name === measure && "true" }, name);
  };
  return h("nav.tabs", { "aria-label": "Measure" }, MEASURES.map(tab));
}

export function chartsSection(evaluations, params) {
  const measure = measureIn(params);
  const series = evaluations
    .map((evaluation) => ({
      evaluation,
      scored: evaluation.sessions.filter((s) => !absent(s.average)),
    }))
    .filter(({ scored }) => scored.length);
  if (!series.length) return null;
  return section(
    "Across all scored sessions",
    h(
      "div.toolbar",
      measureTabs("spread", measure),
      FEW &&
        evaluations.length > 1 &&
        h(
          "p.legend",
          series.map(({ evaluation }) => named(evaluation)),
        ),
    ),
    h(
      "div.charts",
      [scoreChart, flawChart, lengthChart].map((chart) => chart(series, measure, params)),
    ),
  );
}

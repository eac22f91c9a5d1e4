// Two evaluations of the comparison: their verdict, their scores and the gaps between them.

import { AVERAGE, DATA, DIMENSIONS, MEASURES, evaluationWithId, seriesColour } from "./data.js";
import { h } from "./dom.js";
import { counted, fixed, percent, whole } from "./format.js";
import { estimateOf, intervalColumns } from "./intervals.js";
import { named, note, numeric, prose, section, table } from "./parts.js";

/** By the ids of its evaluations, in either order. */
export function pairOf(...ids) {
  const { evaluations: entrants, pairs } = DATA.comparison;
  const names = entrants.filter(({ id }) => ids.includes(id)).map(({ name }) => name);
  return pairs.find(({ a, b }) => names.includes(a) && names.includes(b));
}

/** The pair's two entrants, each with its `evaluation`, which has a colour even among many. */
export function sidesOf(pair) {
  return [pair.a, pair.b].map((name, side) => {
    const entrant = DATA.comparison.evaluations.find((each) => each.name === name);
    const evaluation = evaluationWithId(entrant.id);
    return {
      ...entrant,
      evaluation: { ...evaluation, colour: evaluation.colour ?? seriesColour(side) },
    };
  });
}

export const verdict = (pair) => h("p.verdict", prose(pair.verdict));

function scoresSection(sides, scenes) {
  const rows = MEASURES.flatMap((measure) =>
    sides.map((side, i) => ({ ...estimateOf(side.evaluation, side, measure), first: !i })),
  );
  const who = (row) => [
    h(row.first ? "span.group" : "span.unseen", row.measure, " "),
    named(row.evaluation),
  ];
  const columns = [{ label: "Measure", cell: who }, ...intervalColumns("Score", rows)];
  return section(
    `Scores on the ${counted(scenes, "shared scene")}`,
    table("Scores on the shared scenes", columns, rows, "estimates.grouped"),
  );
}

function judgesTable({ judges }, a, b) {
  const columns = [
    { label: "Dimension", cell: (dimension) => dimension },
    numeric("Severity ratio", (dimension) => fixed(judges[dimension].severity_ratio)),
    numeric("Flaws", (dimension) => judges[dimension].flaws.map((n) => fixed(n)).join(" and ")),
    numeric("Rank agreement", (dimension) => fixed(judges[dimension].rank_agreement)),
  ];
  return [
    h("h3", "Both judged the same transcripts"),
    table("Agreement of the judges", columns, DIMENSIONS, "stacked"),
    note("The ratio is the severities of ", named(b), " over those of ", named(a), "."),
  ];
}

function tally(pair, a, b) {
  const shares = [
    [pair.wins, a.colour],
    [pair.ties, "var(--line)"],
    [pair.losses, b.colour],
  ];
  return [
    h(
      "div.tally",
      { "aria-hidden": "true" },
      shares.map(
        ([count, colour]) => count > 0 && h("i", { "--share": count, "--colour": colour }),
      ),
    ),
    h(
      "p",
      `Ahead in ${whole(pair.wins)} of ${counted(pair.scenes, "scene")}, level in ${whole(pair.ties)}, `,
      `behind in ${whole(pair.losses)}: a win rate of ${percent(pair.win_rate, 0)}.`,
    ),
  ];
}

function pairPart(pair, a, b) {
  const rows = MEASURES.map((measure) => {
    const { mean, ci95, distinct } = pair.differences[measure];
    return { measure, value: mean, ends: ci95, hollow: !distinct, colour: "var(--ink)" };
  });
  const columns = [
    {
      label: "Measure",
      cell: (row) => [row.measure, !row.hollow && h("span.unseen", " (told apart)")],
    },
    ...intervalColumns("Gap", rows, { zero: true }),
  ];
  return h(
    "div.pair",
    h("h3", named(a), h("span.soft", " minus "), named(b)),
    table("Paired differences", columns, rows, "estimates.led"),
    pair.about === "judges" ? judgesTable(pair, a, b) : pair.comparable && tally(pair, a, b),
  );
}

/** Its intervals are as wide as the whole comparison's number of pairs makes them. */
function confidenceNote({ differences }) {
  const [overall, each] = [AVERAGE, DIMENSIONS[0]].map((name) => differences[name].confidence);
  const level = (share) => `${Number((share * 100).toPrecision(6))}%`;
  const { tested } = DATA.comparison;
  return (
    overall &&
    note(
      `A filled dot is a gap whose interval leaves out 0. The Average's interval is ${level(overall)}, `,
      `and a dimension's ${level(each)}, as there are four`,
      tested > 1 ? ` for each of ${tested} pairs.` : ".",
    )
  );
}

export function pairColumns(pair) {
  const sides = sidesOf(pair);
  const [a, b] = sides.map((side) => side.evaluation);
  return h(
    "div.columns.plots",
    scoresSection(sides, pair.scenes),
    section("Paired differences", pairPart(pair, a, b), confidenceNote(pair)),
  );
}

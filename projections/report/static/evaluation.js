// The overview of one evaluation.

import { chartsSection } from "./charts.js";
import { DIMENSIONS, MEASURES, PROTOCOL } from "./data.js";
import { h } from "./dom.js";
import { counted, fixed, percent, signed, whole } from "./format.js";
import { estimateOf, intervalColumns } from "./intervals.js";
import {
  MOST_LISTED,
  measuredSection,
  replayBadge,
  sessionCounts,
  standingSection,
} from "./measured.js";
import {
  command,
  facts,
  heading,
  inStore,
  marks,
  note,
  numeric,
  overlap,
  section,
  table,
} from "./parts.js";

function scoresSection(evaluation) {
  const { results } = evaluation;
  if (!results.sessions.complete) {
    const remedy = results.design.judged
      ? ["No session is complete. To go on: ", command(inStore(`gca resume ${evaluation.id}`))]
      : [
          "The sessions were not judged. To score them: ",
          command(inStore(`gca rejudge ${evaluation.id}`)),
        ];
    return section("No scores", h("p.empty", remedy));
  }
  const rows = MEASURES.map((measure) => estimateOf(evaluation, results, measure));
  const columns = [
    { label: "Measure", cell: (row) => row.measure },
    ...intervalColumns("Score", rows),
  ];
  return section(
    "Scores",
    table("Scores", columns, rows, "estimates.led"),
    note(
      `Means of ${counted(results.sessions.complete, "session")}, with intervals from resampling scenes. `,
      `Overlap with the book: ${overlap(results, evaluation.sessions)}.`,
    ),
  );
}

function breakdownSection({ results: { gca, rules, sessions, upperClipped } }) {
  if (!sessions.complete) return null;
  const parts = (groups, prefix) => {
    const found = Object.entries(groups).map(([name, group]) => ({
      ...group,
      name: `${prefix} ${name}`,
    }));
    return found.length > 1 ? found : [];
  };
  const runs = parts(gca.runs.means, "Run");
  const allRules = {
    upperClipped: { sessions: sessions.complete, scores: upperClipped },
    ...rules,
  };
  const rows = [
    ...parts(gca.splits, "Split"),
    ...runs.slice(0, MOST_LISTED),
    ...(runs.length ? [{ name: `SD of the ${runs.length} runs`, scores: gca.runs.sd }] : []),
    ...Object.entries(allRules).map(([name, group]) => ({ ...group, name: `Rule ${name}` })),
  ];
  const columns = [
    { label: "Group", cell: (row) => row.name },
    numeric("Sessions", (row) => whole(row.sessions)),
    ...MEASURES.map((measure) => numeric(measure, (row) => fixed(row.scores[measure]))),
  ];
  return section("By split, run and rule", table("Scores by group", columns, rows, "stacked"));
}

function diagnosisSection({ diagnosis }) {
  if (!diagnosis.sessions) return null;
  const { meanings, run_spread: spread } = diagnosis;
  const rows = [
    ["Sessions at 0", "at_floor", whole],
    ["Sessions above 100", "above_100", whole],
    ["Flaws in a session", "mean_flaws", fixed, meanings.flaw_counts],
    [`${PROTOCOL.manyFlaws} or more flaws`, "many_flaws_share", percent],
    ["Slope against length", "slope_with_bonus", signed],
    ["Slope without the bonus", "slope_without_bonus", signed],
  ];
  const columns = [
    { label: "Check", cell: ([name, key, , meaning]) => [name, note(meaning ?? meanings[key])] },
    ...DIMENSIONS.map((d) => numeric(d, ([, key, format]) => format(diagnosis.dimensions[d][key]))),
  ];
  const bonus = `${fixed(diagnosis.bonus_points)} points, ${percent(diagnosis.bonus_share, 0)} of the Average`;
  const runs = spread.scenes
    ? `median range ${fixed(spread.median_range)}, SD ${fixed(spread.sd)}`
    : "it takes two runs to tell";
  const smallest = diagnosis.detectable_basis
    ? `${fixed(diagnosis.detectable_difference)} points, from ${diagnosis.detectable_basis}`
    : "it takes two scenes to tell";
  return section(
    "How far the scores can be leaned on",
    table("Diagnosis", columns, rows, "stacked"),
    facts([
      ["Length bonus", [bonus, note(meanings.bonus_share)]],
      ["Runs of a scene", [runs, note(meanings.run_spread)]],
      ["Detectable gap", [smallest, note(meanings.detectable_difference)]],
    ]),
  );
}

export function evaluationView(evaluation, params) {
  const { results } = evaluation;
  return {
    title: evaluation.label,
    content: [
      heading(
        [h("bdi", evaluation.name), marks(evaluation)],
        results.protocol,
        counted(results.scenes, "scene"),
        sessionCounts(evaluation),
        ["replay ", replayBadge(evaluation)],
      ),
      scoresSection(evaluation),
      chartsSection([evaluation], params),
      h("div.columns", measuredSection(evaluation), standingSection(evaluation)),
      breakdownSection(evaluation),
      diagnosisSection(evaluation),
    ],
  };
}

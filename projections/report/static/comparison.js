// The overview of several evaluations.

import { caveats, unrankedPart } from "./caveats.js";
import { chartsSection } from "./charts.js";
import { AVERAGE, DATA, EVALUATIONS } from "./data.js";
import { h, joined } from "./dom.js";
import { fixed, range, spent } from "./format.js";
import { gapsSection, leaderboardSection } from "./leaderboard.js";
import { replayBadge, sessionCounts } from "./measured.js";
import { pairColumns, verdict } from "./pair.js";
import { facts, heading, named, numeric, rowMarks, section, table } from "./parts.js";
import { trendSection } from "./trend.js";

function comparedPart({ comparison, uncompared }, params) {
  if (!comparison) return [h("p.verdict", "No comparison."), caveats(uncompared)];
  const { pairs, notes, unranked } = comparison;
  const cautions = [caveats([...uncompared, ...notes], comparison), unrankedPart(unranked)];
  return pairs.length === 1
    ? [verdict(pairs[0]), cautions, pairColumns(pairs[0])]
    : [
        cautions,
        trendSection(comparison, params),
        leaderboardSection(comparison),
        gapsSection(comparison),
      ];
}

const SETTINGS = {
  Judge: ({ judge, design }) => judge ?? (design.judged ? "not recorded" : "none"),
  Scale: ({ scale }) => scale.id,
  Protocol: ({ protocol }) => protocol,
};

/** A setting that all have in common is said once, beneath the table. */
function evaluationsSection() {
  const { varied = [], common = [] } = Object.groupBy(Object.entries(SETTINGS), ([, of]) =>
    new Set(EVALUATIONS.map(({ results }) => of(results))).size > 1 ? "varied" : "common",
  );
  const columns = [
    {
      label: "Evaluation",
      kind: "wide",
      cell: (e) => [named(e, { link: true, text: e.name }), rowMarks(e)],
    },
    numeric("Average", (e) => fixed(e.results.scores[AVERAGE])),
    numeric("95% interval", (e) => range(e.results.ci95[AVERAGE])),
    { label: "Sessions", kind: "unbroken", cell: sessionCounts },
    ...varied.map(([label, of]) => ({ label, kind: "brief", cell: (e) => of(e.results) })),
    { label: "Cost", kind: "brief", cell: (e) => spent(e.results.cost) },
    { label: "Replay", cell: replayBadge },
  ];
  return section(
    "Each evaluation, on all of its own scenes",
    table("Evaluations", columns, EVALUATIONS, "stacked"),
    facts(common.map(([label, of]) => [label, of(EVALUATIONS[0].results)])),
  );
}

export function comparisonView(params) {
  const names = EVALUATIONS.map((evaluation) => h("bdi", evaluation.label));
  const title =
    names.length === 2 ? joined(names, h("span.soft", " and ")) : `${names.length} evaluations`;
  return {
    title: "Comparison",
    content: [
      heading(title, "A comparison paired by scene"),
      comparedPart(DATA, params),
      chartsSection(EVALUATIONS, params),
      evaluationsSection(),
    ],
  };
}

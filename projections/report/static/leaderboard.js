// Three or more evaluations: their scores and ranks, and the gap of every pair.

import { AVERAGE, DIMENSIONS, evaluationWithId } from "./data.js";
import { h } from "./dom.js";
import { NOTHING, counted, fixed, range, signed } from "./format.js";
import { estimateOf, intervalColumns } from "./intervals.js";
import { named, note, numeric, prose, rowMarks, section, table } from "./parts.js";
import { whyAddress } from "./why.js";

/** With more evaluations, a cell of the gaps has room for one short figure. */
const MOST_ROOMY = 7;

const nameOf = (entrant) => named(evaluationWithId(entrant.id));
const rankOf = ({ ranks }) => (ranks ? [...new Set(ranks)].join("–") : NOTHING);

export function leaderboardSection({ evaluations: entrants, pairs, scenes }) {
  const ranked = entrants.some((entrant) => entrant.ranks);
  const mixed = new Set(entrants.map((entrant) => entrant.scale.id)).size > 1;
  const rows = entrants.map((e) => ({ ...e, ...estimateOf(evaluationWithId(e.id), e, AVERAGE) }));
  const columns = [
    {
      label: "Evaluation",
      cell: ({ evaluation }) => [named(evaluation, { link: true }), rowMarks(evaluation)],
    },
    mixed && { label: "Scale", kind: "unbroken", cell: (e) => h("code", e.scale.id) },
    ranked && numeric("Rank", rankOf),
    ...intervalColumns(AVERAGE, rows),
    ...DIMENSIONS.map((name) =>
      numeric(name, (e) =>
        h("span", { title: `95% interval ${range(e.ci95[name])}` }, fixed(e.scores[name])),
      ),
    ),
  ];
  return section(
    `Scores on the ${counted(scenes, "shared scene")}`,
    table("Leaderboard", columns, rows, "board"),
    note(
      ranked
        ? "A rank is the range that the gaps below leave open."
        : ["There are no ranks. ", prose(pairs.find((pair) => !pair.comparable).verdict)],
    ),
  );
}

function gapCell(pair, href, dense) {
  const { mean, ci95, distinct } = pair.differences[AVERAGE];
  const link = (...children) => h("a", { href, title: pair.verdict }, children);
  if (!pair.comparable) return link(h("span.soft", dense ? NOTHING : "no verdict"));
  return link(
    h(distinct ? "strong" : "span", dense ? fixed(mean, 1) : signed(mean)),
    distinct && h("span.unseen", " (told apart)"),
    !dense && h("small", range(ci95, signed)),
  );
}

export function gapsSection({ evaluations: entrants, pairs, tested }) {
  const dense = entrants.length > MOST_ROOMY;
  const cell = (a, b) => {
    const pair = pairs.find((each) => each.a === a.name && each.b === b.name);
    return pair && gapCell(pair, whyAddress(a.id, b.id), dense);
  };
  const on = (side) => entrants.filter(({ name }) => pairs.some((pair) => pair[side] === name));
  const columns = [
    { label: "Evaluation", cell: nameOf },
    ...on("b").map((b) => ({ ...numeric(b.name, (a) => cell(a, b)), head: nameOf(b) })),
  ];
  return section(
    "Gaps in the Average, row minus column",
    table("Gaps between all pairs", columns, on("a"), `board.matrix${dense ? ".dense" : ""}`),
    note(
      tested > 0 && [
        "A shaded gap's interval leaves out 0. The intervals are widened to hold together with ",
        `95%, over the ${counted(tested, "pair")} tested. `,
      ],
      "Each gap opens its pair.",
    ),
  );
}

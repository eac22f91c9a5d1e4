// Why one evaluation scores less than another, or what a lone one loses its points on.

import { caveats } from "./caveats.js";
import { AVERAGE, DATA, evaluationWithId } from "./data.js";
import { h } from "./dom.js";
import { explanationOf, explanationParts } from "./explanation.js";
import { pairColumns, pairOf, sidesOf, verdict } from "./pair.js";
import { chooser, command, field, heading, inStore, marks, named, note } from "./parts.js";
import { address, go } from "./router.js";

const SIDES = ["a", "b"];

/** By id. A lone evaluation has no `b`. */
export const whyAddress = (a, b) => address("why", { a, b });

/** A menu for each side. Neither offers what the other has chosen. */
function menus(ids, among) {
  const options = among.map(({ id }) => [id, evaluationWithId(id).label]);
  const menu = (id, side) => {
    const others = options.filter(([each]) => each === id || !ids.includes(each));
    const choose = (chosen) => go(whyAddress(...ids.with(side, chosen)));
    return field(side ? "Against" : "Evaluation", chooser(`why-${side}`, others, id, choose));
  };
  return among.length > ids.length && h("div.filters", ids.map(menu));
}

function loneView(params) {
  const explanation = explanationOf(params.get("a")) ?? DATA.explanations[0];
  const evaluation = evaluationWithId(explanation.evaluations[0].id);
  const among = DATA.explanations.flatMap((each) => each.evaluations);
  return {
    title: `${evaluation.label} · why`,
    content: [
      menus([evaluation.id], among),
      heading("Where the points go", [named(evaluation, { link: true }), marks(evaluation)]),
      explanationParts(explanation, [evaluation]),
    ],
  };
}

function pairView(params) {
  const { evaluations: entrants, pairs, tested } = DATA.comparison;
  const wanted = SIDES.map((side) => params.get(side));
  const pair = pairOf(...wanted) ?? pairs[0];
  const sides = sidesOf(pair).map((side) => side.evaluation);
  const ids = sides.map(({ id }) => id);
  const explanation = explanationOf(...ids);
  const strict = tested > 1 && pair.differences[AVERAGE].ci95;
  const stricter =
    `This verdict allows for the ${tested} pairs that the report tests. ` +
    "`gca explain` tests these two alone, and so may tell them apart where it does not.";
  const unexplained = () =>
    h(
      "p.empty",
      "This report explains each evaluation against the highest. For this pair: ",
      command(inStore(`gca explain ${ids.join(" ")}`)),
    );
  return {
    title: `${sides.map(({ label }) => label).join(" and ")} · why`,
    content: [
      menus(pairOf(...wanted) ? wanted : ids, entrants),
      heading(
        "Where the gap comes from",
        ...sides.map((side) => [named(side, { link: true }), marks(side)]),
      ),
      verdict(pair),
      caveats([...(strict ? [stricter] : []), ...pair.warnings]),
      explanation?.scenes > pair.scenes &&
        note(
          `The verdict is on the ${pair.scenes} scenes that all share, and what follows on all that these two do.`,
        ),
      explanation ? explanationParts(explanation, sides) : unexplained(),
      pairs.length > 1 && pairColumns(pair),
    ],
  };
}

export const whyView = (params) => (DATA.comparison ? pairView : loneView)(params);

// The judge's flaws, and the sum that leads from them to each score.

import { AVERAGE, DIMENSIONS, MEASURES } from "./data.js";
import { absent, h } from "./dom.js";
import { fixed } from "./format.js";
import { note, section } from "./parts.js";

const filled = ({ formula }, S, R) => formula.replace("{S}", S).replace("{R}", R);

function working(evaluation, part, flaws) {
  const terms = flaws.map((flaw) => fixed(flaw.severity, 0));
  const severity = fixed(part.severity, 0);
  return h(
    "div.working",
    h(
      "p",
      "S = ",
      terms.length > 1 && `${terms.join(" + ")} = `,
      `${severity}, R = ${part.rounds}`,
    ),
    h("p", `${filled(evaluation, severity, part.rounds)} = `, h("b", fixed(part.score))),
  );
}

export function flawItem({ severity, severity_given: given, type, instance }, ...more) {
  const weight = Math.min(5, Math.max(0, severity));
  return h(
    "li",
    h("span.severity", { "--weight": weight }, h("span.unseen", "Severity "), fixed(severity, 0)),
    h(
      "div",
      type && [h("b", type), " "],
      instance ? h("p.instance", { dir: "auto" }, instance) : h("p.soft", "No description."),
      given &&
        note(
          given === "null"
            ? "The judge gave no severity."
            : `The judge gave the severity as ${given}.`,
        ),
      more,
    ),
  );
}

export function dimensionCritique(session, dimension) {
  const part = session.part(dimension);
  const flaws = session.rows("flaws").filter((flaw) => flaw.dimension === dimension);
  if (!part && !flaws.length) return null;
  return h(
    "article.critique",
    h("h3", dimension, h("span", part ? fixed(part.score) : "no score")),
    part && working(session.evaluation, part, flaws),
    flaws.length
      ? h(
          "ul.flaws",
          flaws.map((flaw) => flawItem(flaw)),
        )
      : note("The judge found no flaw."),
  );
}

export function scoringKey(evaluation) {
  return note(
    `A score is ${filled(evaluation, "S", "R")}, `,
    "where S is the sum of the severities and R is the number of lines that are not Environment's.",
  );
}

export function critiqueSection(session) {
  const scores = DIMENSIONS.map((dimension) => fixed(session.score(dimension)));
  const summary = absent(session.average)
    ? h("p.empty", `This session is ${session.status}, so it has no score.`)
    : [
        scoringKey(session.evaluation),
        h(
          "p.working",
          `${AVERAGE} = (${scores.join(" + ")}) ÷ ${scores.length} = `,
          h("b", fixed(session.average)),
        ),
      ];
  const critiques = DIMENSIONS.map((dimension) => dimensionCritique(session, dimension));
  return section("The judge's flaws", summary, h("div.columns", critiques));
}

export function scoreStrip(session) {
  if (absent(session.average)) return null;
  const score = (measure) => h("div", h("dt", measure), h("dd", fixed(session.score(measure))));
  return h("dl.strip", MEASURES.map(score));
}

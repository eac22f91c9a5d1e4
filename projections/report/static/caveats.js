// What a reader must know beside a verdict, and why the figures are no official ranking.

import { EVALUATIONS, PROTOCOL } from "./data.js";
import { h, joined } from "./dom.js";
import { bullets, command, note, prose } from "./parts.js";

const ANCHOR =
  "nothing ranks until GPT-4o, run again, scores as it does in the CoSER paper. " +
  "That is the anchor test, and it has not been passed";

/** Sentences that differ only in the evaluation that they begin with become one. */
function merged(sentences) {
  const longestFirst = EVALUATIONS.toSorted((x, y) => y.name.length - x.name.length);
  const parsed = sentences.map((text) => {
    const who = longestFirst.find(({ name }) => [" ", ":"].some((c) => text.startsWith(name + c)));
    return { who, rest: text.slice(who?.name.length) };
  });
  return Array.from(
    Map.groupBy(parsed, ({ rest }) => rest),
    ([rest, same]) => [subject(same.map(({ who }) => who).filter(Boolean)), prose(rest)],
  );
}

function subject(evaluations) {
  const names = evaluations.map((evaluation) => h("bdi", evaluation.label));
  if (names.length < 2) return names;
  if (names.length === EVALUATIONS.length) return "Each evaluation";
  return ["Each of ", joined(names.slice(0, -1), ", "), " and ", names.at(-1)];
}

/** A comparison may have a command that would bring the evaluations onto one scale. */
export function caveats(sentences, { rejudge, compare_instead: instead } = {}) {
  const items = merged(sentences);
  if (rejudge) items.push(["Only the judges differ. For a verdict: ", command(rejudge)]);
  if (instead) items.push(["The store holds rejudges on one scale: ", command(instead)]);
  return items.length > 0 && h("div.caveats.warn", { role: "note" }, bullets(items));
}

export function unrankedReasons(reasons) {
  return bullets(reasons.map((reason) => (reason === PROTOCOL.anchorPending ? ANCHOR : reason)));
}

export function unrankedPart(reasons) {
  return (
    reasons.length > 0 &&
    h(
      "details",
      h("summary", "This is not an official ranking. Why?"),
      note("Each of these holds for at least one evaluation:"),
      unrankedReasons(reasons),
    )
  );
}

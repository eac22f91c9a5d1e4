// What an evaluation measured, and how far that can be trusted.

import { unrankedReasons } from "./caveats.js";
import { SESSION_BY_KEY, SEVERAL } from "./data.js";
import { absent, h, joined } from "./dom.js";
import { ROLE_NAMES, counted, fixed, percent, spent, whole } from "./format.js";
import { badge, bullets, facts, note, prose, section } from "./parts.js";
import { address } from "./router.js";

const KINDS = {
  run: "Played",
  rejudge: "Transcripts judged again",
  original: "The book's own dialogue, judged",
  import: "Imported",
  submission: "Submitted",
};
export const MOST_LISTED = 10;

function firstOf(items) {
  const more = items.length - MOST_LISTED;
  return bullets([
    ...items.slice(0, MOST_LISTED),
    ...(more > 0 ? [`and ${whole(more)} more`] : []),
  ]);
}

function listLink(evaluation, filters, text) {
  return h(
    "a",
    { href: address("sessions", { evaluation: SEVERAL && evaluation.id, ...filters }) },
    text,
  );
}

export function sessionCounts(evaluation) {
  const counts = Object.entries(evaluation.results.sessions).filter(([, count]) => count);
  const link = ([status, count]) => listLink(evaluation, { status }, `${whole(count)} ${status}`);
  return joined(counts.map(link), ", ");
}

export function replayBadge({ replay }) {
  return replay.mismatches.length ? badge("did not match", "bad") : badge("matched", "good");
}

function modelFact({ design, served }, role) {
  const model = design.models[role];
  if (!model)
    return design.kind === "import" && (role !== "judge" || design.judged) ? "not recorded" : null;
  const names = new Set((served[role] ?? []).map((entry) => entry.model));
  const others = [...names].filter((name) => name && name !== model.model);
  const details = [
    model.extra !== "{}" && model.extra,
    model.provider !== "unknown" && `via ${model.pin ?? model.provider}`,
    model.url,
    others.length > 0 && `answered as ${others.slice(0, MOST_LISTED).join(", ")}`,
  ];
  return [h("bdi", model.model), " ", h("span.soft", joined(details, " · "))];
}

function costFact({ cost }) {
  if (!cost.calls) return spent(cost);
  const tokens = `${whole(cost.input_tokens)} tokens in, ${whole(cost.output_tokens)} out`;
  const roles = Object.entries(cost.roles).map(
    ([role, part]) => `${ROLE_NAMES[role]} ${spent(part)}`,
  );
  return [
    `${spent(cost)} for ${counted(cost.calls, "call")}`,
    note(tokens),
    cost.known_usd > 0 && note(roles.join(" · ")),
  ];
}

export function measuredSection(evaluation) {
  const { results } = evaluation;
  const { design } = results;
  const tags = Object.entries(results.tags);
  const created = `${results.created.slice(0, 10)} at ${results.created.slice(11, 16)} UTC`;
  return section(
    "What was measured",
    facts([
      ...Object.entries(ROLE_NAMES).map(([role, name]) => [name, modelFact(results, role)]),
      ["Protocol", [results.protocol, results.off_protocol.map((reason) => note(reason))]],
      [
        "Prompts",
        [design.prompts_name, " ", design.prompts && h("code.soft", design.prompts.slice(0, 12))],
      ],
      ["Scale", [h("code", results.scale.id), " ", h("bdi.soft", results.scale.summary)]],
      ["Scenes", `${whole(results.scenes)} (${design.scenes_name})`],
      ["Tags", tags.length > 0 && tags.map(([key, value]) => `${key}=${value}`).join(", ")],
      ["Origin", `${KINDS[results.kind]} on ${created}`],
      ["Source", design.source && `${design.source.name} (${design.source.id})`],
      ["Cost", costFact(results)],
      ["Digest", h("code", results.digest)],
    ]),
  );
}

function linesFact(evaluation) {
  const { total, ...kinds } = evaluation.results.gca.lines;
  const parts = Object.entries(kinds).map(([has, count]) => {
    const text = absent(count) ? `${has} unknown` : `${whole(count)} ${has}`;
    return count ? listLink(evaluation, { has }, text) : text;
  });
  return [`${whole(total)} in all: `, joined(parts, ", ")];
}

function replayFact(evaluation) {
  const { replay } = evaluation;
  const compared = Object.entries(replay.compared).filter(([, count]) => count);
  const counts = compared.map(([what, count]) => `${whole(count)} ${what.replaceAll("_", " ")}`);
  return [
    replayBadge(evaluation),
    " when this page was made",
    counts.length > 0 && note(`Compared ${counts.join(", ")}.`),
    replay.notes.map((text) => note(text)),
    firstOf(replay.mismatches),
  ];
}

/** Each reason once, with the sessions that failed for it. */
function failuresFact(evaluation) {
  const link = ({ session }) =>
    h("a", { href: SESSION_BY_KEY.get(`${evaluation.id}/${session}`).href }, `${session}`);
  const item = ([reason, same]) => {
    const more = same.length - MOST_LISTED;
    return [
      same.length > 1 ? "Sessions " : "Session ",
      joined(same.slice(0, MOST_LISTED).map(link), ", "),
      more > 0 && ` and ${whole(more)} more`,
      `: ${reason}`,
    ];
  };
  return firstOf([...Map.groupBy(evaluation.results.failures, ({ reason }) => reason)].map(item));
}

export function standingSection(evaluation) {
  const { gca, ranking, notes, stopped, partial, mended } = evaluation.results;
  const mends = Object.entries(mended).map(([kind, count]) => `${whole(count)} ${kind}`);
  const played = !absent(gca.rounds.mean);
  return section(
    "How it went",
    facts([
      ["Sessions", [sessionCounts(evaluation), partial && [" ", badge("partial", "warn")]]],
      ["Stopped", stopped && prose(stopped)],
      ["Failures", failuresFact(evaluation)],
      ["Lines", linesFact(evaluation)],
      ["Mended", mends.length > 0 && mends.join(", ")],
      [
        "Length (R)",
        played && `mean ${fixed(gca.rounds.mean)}, median ${whole(gca.rounds.median)}`,
      ],
      ["Ended early", played && `${percent(gca.early_end_rate)} of sessions`],
      ["Fallbacks", played && `${percent(gca.nsp_fallback_rate)} of the choices of speaker`],
      ["Notes", bullets(notes.map(prose))],
      ["Replay", replayFact(evaluation)],
      [
        "Ranking",
        [
          ranking.eligible ? "Eligible" : "Not eligible for an official ranking",
          unrankedReasons(ranking.reasons),
        ],
      ],
    ]),
  );
}

// A conversation, set like a play.

import { PROTOCOL } from "./data.js";
import { h, joined } from "./dom.js";
import { shortened } from "./format.js";
import { languageOf } from "./language.js";
import { badge, missing } from "./parts.js";
import { address } from "./router.js";

// Neither kind of bracket can be inside the match, so no character is scanned twice.
const ACTION = /(\([^()]*\)|（[^（）]*）)/;

// A browser is slow to lay out a paragraph of very many spans. A reply has far fewer characters.
const LONGEST_MARKED = 20_000;

function withActions(text) {
  return text.split(ACTION).map((piece, i) => (i % 2 ? h("i.action", piece) : piece));
}

/** The pieces without blank lines at either end, or the name that begins a `named` line. */
function trimmed({ speaker, text: [first, ...rest] }, named) {
  const name = named && [`${speaker}:`, `${speaker}：`].find((each) => first.startsWith(each));
  const pieces = [name ? first.slice(name.length).replace(/^ +/, "") : first, ...rest];
  pieces[0] = pieces[0].replace(/^\s*\n/, "");
  return pieces.with(-1, pieces.at(-1).trimEnd());
}

/** Every second piece is a thought. One that stands alone takes the space after it when hidden. */
function withThoughts(pieces) {
  const spaceAfter = (i) =>
    i > 0 && !pieces[i - 1].at(-1)?.trim() ? (pieces[i + 1]?.match(/^\s*/)[0] ?? "") : "";
  return pieces.map((piece, i) =>
    i % 2
      ? h("span.unheard", h("span.thought", piece), spaceAfter(i))
      : withActions(piece.slice(spaceAfter(i - 1).length)),
  );
}

/** A line's `text` is in pieces: what the judge reads and what it does not, in turn. */
function speech(line, named, ...remarks) {
  const { speaker, round } = line;
  const pieces = trimmed(line, named);
  const said = pieces.join("");
  const scenery = speaker === PROTOCOL.environment;
  const long = said.length > LONGEST_MARKED;
  if (long) remarks.push("Too long for its thoughts and actions to be marked or hidden.");
  return h(
    scenery ? "li.scenery" : "li",
    { "data-line": round + 1 },
    h("b.speaker", h("bdi", speaker)),
    h("p", { dir: "auto", lang: languageOf(said) }, long ? said : withThoughts(pieces)),
    remarks.some(Boolean) && h("div.remarks", joined(remarks, " ")),
  );
}

export function fallbackText({ nsp_answer: answer, next_speaker: speaker }) {
  const answered = answer ? `was “${shortened(answer, 80)}”` : "was empty";
  return `The answer to who speaks next ${answered}, so ${speaker ?? "a speaker"} was drawn.`;
}

export function transcript(session) {
  const lines = session.rows("lines");
  if (!lines.length) return missing(session, "lines", "No line was recorded.");
  const given = session.evaluation.results.design.continue_from;
  const spoken = (line) =>
    speech(
      line,
      session.evaluation.namesLines,
      line.round < given && badge("from the book"),
      ...["empty", "truncated", "refused"].map((mark) => line[mark] && badge(mark, "warn")),
      line.next_reason === "fallback" && [badge("fallback"), " ", fallbackText(line)],
    );
  return h("ol.play", lines.map(spoken));
}

export function quotedLines(session, rounds) {
  const lines = session.rows("lines").filter(({ round }) => rounds.includes(round));
  return h(
    "ol.play.quoted",
    lines.map((line) => speech(line, session.evaluation.namesLines)),
  );
}

/** The session, with these rounds pointed out. The address counts lines from 1, as the page does. */
export function linesAddress(session, rounds) {
  return address(`session/${session.key}`, { lines: rounds.map((round) => round + 1).join(",") });
}

/** Mark the lines that the address names, and give the first. */
export function pointOut(played, params) {
  const wanted = params.get("lines")?.split(",") ?? [];
  const lines = [...played.children].filter(({ dataset }) => wanted.includes(dataset.line));
  for (const line of lines) line.classList.add("pointed");
  return lines[0];
}

export function bookDialogue({ dialogue }) {
  return h(
    "ol.play",
    dialogue.map((line, round) => speech({ ...line, round }, true)),
  );
}

/** The scene's circumstances, and the key to the type. */
export function stageSetting({ scenario }) {
  const { classList } = document.body;
  const toggle = h("input", {
    type: "checkbox",
    checked: !classList.contains("thoughtless"),
    onchange: () => classList.toggle("thoughtless", !toggle.checked),
  });
  return [
    h("p.scenario", { dir: "auto" }, scenario),
    h(
      "div.toolbar.key",
      h(
        "span",
        "Speech, ",
        h("i.action", "(action)"),
        " and ",
        h("span.thought", "[thought]"),
        ".",
      ),
      h("label", toggle, " Show thoughts, which the judge does not read"),
    ),
  ];
}

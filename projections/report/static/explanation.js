// The figures of `gca explain`: points by kind of flaw, books and scenes, and examples.

import { flawItem } from "./critique.js";
import { DATA, SESSION_BY_KEY } from "./data.js";
import { h, joined } from "./dom.js";
import { counted, fixed, percent, shortened, signed, whole } from "./format.js";
import { intervalColumns } from "./intervals.js";
import { named, note, numeric, prose, section, table } from "./parts.js";
import { linesAddress, quotedLines } from "./play.js";

const SESSIONS_LINKED = 3;

/** By the ids of its one or two evaluations, the higher first. */
export function explanationOf(...ids) {
  return DATA.explanations.find(({ evaluations }) =>
    evaluations.every(({ id }, i) => id === ids[i]),
  );
}

const sessionOf = (id, number) => SESSION_BY_KEY.get(`${id}/${number}`);
const sideColumns = (sides, cell) =>
  sides.map((side, i) => ({ ...numeric(side.label, (row) => cell(row, i)), head: named(side) }));

function pointsSection({ dimensions, average, scenes }, sides) {
  const paired = sides.length > 1;
  const rows = [...dimensions.flatMap((each) => [each, ...each.parts]), average].map((row) => ({
    ...row,
    value: row.cause && row.cause !== "start" ? (row.gap ?? row.points[0]).exact : null,
    ends: row.ci95,
    hollow: paired && !row.distinct,
    colour: "var(--ink)",
  }));
  const tested = rows.some((row) => row.ci95);
  const name = ({ name, cause, spellings, distinct }) => [
    cause ? h("span.part", { title: spellings.join("\n") || null }, name) : h("b.sum", name),
    distinct && h("span.unseen", " (more than noise)"),
  ];
  const columns = [
    { label: "Points a session", kind: "term", cell: name },
    ...sideColumns(sides, (row, i) => fixed(row.points[i].rounded)),
    paired && numeric("Gap", (row) => h(row.distinct ? "strong" : "span", signed(row.gap.rounded))),
    numeric("On the Average", (row) => (paired ? signed : fixed)(row.on_average.rounded)),
    intervalColumns("Gap", rows, { zero: true }).at(-1),
  ];
  return section(
    `Points by kind of flaw, on ${counted(scenes, paired ? "shared scene" : "scene")}`,
    table("Points by kind of flaw", columns, rows, "board.points"),
    note(
      "Each dimension is the sum of its parts, and a quarter of the Average. ",
      tested &&
        "The plot is of the gaps. One that is shaded, with a filled dot, is more than noise, at 95% over all of this pair's parts.",
    ),
  );
}

function placesSection(noun, places, sides) {
  const links = ({ sessions }, i) => [
    joined(
      sessions[i]
        .slice(0, SESSIONS_LINKED)
        .map((number) => h("a", { href: sessionOf(sides[i].id, number).href }, `${number}`)),
      ", ",
    ),
    sessions[i].length > SESSIONS_LINKED && ", …",
  ];
  const columns = [
    { label: noun, kind: "term", cell: ({ name }) => h("bdi", shortened(name, 100)) },
    ...sideColumns(sides, (place, i) => [
      fixed(place.averages[i]),
      h("small", "no. ", links(place, i)),
    ]),
    sides.length > 1 && numeric("Gap", (place) => signed(place.gap)),
  ];
  const title = `${noun}s that ${sides.length > 1 ? "differ" : "pull it down"} most`;
  return places.length > 0 && section(title, table(title, columns, places, "board"));
}

function exampleItem(example, sides) {
  const { lines, speakers, kind, dimension, severity, text } = example;
  const session = sessionOf(example.evaluation, example.session);
  const link = (text, rounds) => h("a", { href: linesAddress(session, rounds) }, text);
  const ofLine = (round) => link(`line ${round + 1}`, [round]);
  const ofSpeaker = (name) =>
    link(
      name,
      session.rows("lines").flatMap(({ speaker, round }) => (speaker === name ? [round] : [])),
    );
  return flawItem(
    { severity, type: kind === dimension ? kind : `${kind} · ${dimension}`, instance: text },
    note(
      joined(
        [
          named(sides.find(({ id }) => id === example.evaluation)),
          h("a", { href: session.href }, shortened(session.scene, 100)),
          lines.length > 0 && ["quotes ", joined(lines.map(ofLine), ", ")],
          speakers.length > 0 && ["names ", joined(speakers.map(ofSpeaker), ", ")],
        ],
        " · ",
      ),
    ),
    lines.length > 0 && quotedLines(session, lines),
  );
}

function linkedNote({ linked: { flaws, to_either, to_line, to_speaker } }, side) {
  const share = (count) => percent(count / flaws, 0);
  return (
    flaws > 0 &&
    note(
      `Of the ${whole(flaws)} flaws of `,
      h("bdi", side.label),
      `, ${share(to_either)} could be linked: ${share(to_line)} quote a line, `,
      `and ${share(to_speaker)} name a speaker.`,
    )
  );
}

/** `sides` are its evaluations, as data.js has them. */
export function explanationParts(explanation, sides) {
  const { reason, books, worst_scenes: scenes, examples, evaluations } = explanation;
  return [
    reason && h("p.verdict", prose(reason)),
    pointsSection(explanation, sides),
    h("div.columns", placesSection("Book", books, sides), placesSection("Scene", scenes, sides)),
    examples.length > 0 &&
      section(
        "The heaviest flaws of the weightiest kinds",
        h(
          "ul.flaws.examples",
          examples.map((example) => exampleItem(example, sides)),
        ),
        evaluations.map((each, i) => linkedNote(each, sides[i])),
      ),
  ];
}

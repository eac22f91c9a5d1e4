// The JSON that content.py wrote, as objects. Fields keep the names of the tables' columns.

import { folded } from "./search.js";

export const DATA = JSON.parse(document.getElementById("data").textContent);
export const PROTOCOL = DATA.protocol;
export const DIMENSIONS = PROTOCOL.dimensions;
export const AVERAGE = PROTOCOL.average;
export const MEASURES = [AVERAGE, ...DIMENSIONS];

/** Few enough to have a colour each, and to share a chart. More are told apart by name. */
export const FEW = DATA.evaluations.length <= 3;
export const seriesColour = (place) => `var(--series-${place})`;

function record(tableName, row) {
  return Object.fromEntries(DATA.columns[tableName].map((column, i) => [column, row[i]]));
}

const SCENES = DATA.scenes.map((row) => record("scenes", row));

class Session {
  #tables;
  #read = {};
  #searched;

  constructor(evaluation, { row, scene, cost, tables }) {
    Object.assign(this, record("sessions", row), { evaluation, cost, setting: SCENES[scene] });
    this.#tables = tables;
    this.key = `${evaluation.id}/${this.session}`;
    this.href = `#/session/${this.key}`;
    this.title = this.setting.topic || this.scene;
  }

  /** Rows become objects when first needed, so that a large page opens quickly. */
  rows(tableName) {
    return (this.#read[tableName] ??= this.#tables[tableName].map((row) => record(tableName, row)));
  }

  /** A dimension's row of `scores`, if the session has one. */
  part(dimension) {
    return this.rows("scores").find((row) => row.dimension === dimension);
  }

  score(measure) {
    return measure === AVERAGE ? this.average : (this.part(measure)?.score ?? null);
  }

  lineCount(kind) {
    return this.rows("gca_lines")[0]?.[kind] ?? 0;
  }

  /** The texts that a search looks through, besides those that name the scene. */
  get passages() {
    return [
      this.reason,
      ...this.rows("lines").map((line) => line.text.join("")),
      ...this.rows("flaws").flatMap((flaw) => [flaw.instance, flaw.type]),
    ].filter(Boolean);
  }

  get searched() {
    const all = () => [this.scene, this.setting.book, this.title, ...this.passages];
    return (this.#searched ??= folded(all().join("\n")));
  }
}

export const EVALUATIONS = DATA.evaluations.map(({ sessions, ...figures }, i) => {
  const { id, name } = figures.results;
  const namesakes = DATA.evaluations.filter((other) => other.results.name === name);
  const evaluation = { id, ...figures };
  return Object.assign(evaluation, {
    name: namesakes.length > 1 ? `${name} (${id})` : name,
    href: `#/evaluation/${id}`,
    colour: FEW ? seriesColour(i) : null,
    sessions: sessions.map((session) => new Session(evaluation, session)),
  });
});

export const SEVERAL = EVALUATIONS.length > 1;
export const SESSIONS = EVALUATIONS.flatMap((evaluation) => evaluation.sessions);
export const SESSION_BY_KEY = new Map(SESSIONS.map((session) => [session.key, session]));
export const evaluationWithId = (id) => EVALUATIONS.find((evaluation) => evaluation.id === id);

const begun = (session) => session.status !== "pending";

/** The sessions of each scene that was played more than once, by any evaluations. */
export const TAKES = new Map(
  [...Map.groupBy(SESSIONS.filter(begun), (s) => s.scene)].filter(([, same]) => same.length > 1),
);

/** What may have happened in a session, and how to count it. */
export const INCIDENTS = {
  retry: { noun: "retried call", count: (s) => s.retries },
  rerun: { noun: "rerun", count: (s) => s.reruns },
  refused: { noun: "refused line", count: (s) => s.lineCount("refused") },
  blocked: {
    noun: "blocked call",
    count: (s) => s.rows("calls").filter((call) => call.outcome === "blocked").length,
  },
  truncated: { noun: "truncated line", count: (s) => s.lineCount("truncated") },
  empty: { noun: "empty line", count: (s) => s.lineCount("empty") },
  fallback: { noun: "fallback", count: (s) => s.fallbacks },
};

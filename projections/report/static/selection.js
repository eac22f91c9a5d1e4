// Which sessions an address chooses, and in what order. The list and each session's page share it.

import {
  AVERAGE,
  DIMENSIONS,
  EVALUATIONS,
  INCIDENTS,
  MEASURES,
  SESSIONS,
  SEVERAL,
} from "./data.js";
import { absent } from "./dom.js";
import { asShown } from "./format.js";
import { address, measureIn } from "./router.js";
import { wordsOf } from "./search.js";

export const PAGE_SIZE = 50;
const collator = new Intl.Collator("en", { numeric: true });

function choicesOf(valueOf) {
  const values = [...new Set(SESSIONS.map(valueOf))].filter(Boolean).sort(collator.compare);
  return values.map((value) => [value, value]);
}

function byValue(label, valueOf) {
  return { label, choices: () => choicesOf(valueOf), test: (value) => (s) => valueOf(s) === value };
}

/** Scores are compared as they are shown, since 47 may be stored as 46.99999999999999. */
function byScore(label, holds) {
  const test = (limit, params) => {
    const measure = measureIn(params);
    return (s) =>
      !absent(s.score(measure)) && holds(asShown(s.score(measure)), asShown(Number(limit)));
  };
  return { label, type: "number", test };
}

/** By parameter. One with `choices` is a menu; `test(value, params)` gives the sessions' test. */
export const FILTERS = {
  q: {
    label: "Search",
    type: "search",
    placeholder: "Scenes, lines and flaws",
    test: (query) => {
      const words = wordsOf(query);
      return (s) => words.every((word) => s.searched.includes(word));
    },
  },
  ...(SEVERAL && {
    evaluation: {
      ...byValue("Evaluation", (s) => s.evaluation.id),
      choices: () => EVALUATIONS.map(({ id, label }) => [id, label]),
    },
  }),
  book: byValue("Book", (s) => s.setting.book),
  split: byValue("Split", (s) => s.setting.split),
  // The results count a damaged session among the failed.
  status: byValue("Status", (s) => (s.status === "damaged" ? "failed" : s.status)),
  has: {
    label: "Incident",
    choices: () => Object.entries(INCIDENTS).map(([key, { noun }]) => [key, noun]),
    test: (key) => (s) => Object.hasOwn(INCIDENTS, key) && INCIDENTS[key].count(s) > 0,
  },
  measure: {
    label: "Score in",
    unset: AVERAGE,
    choices: () => DIMENSIONS.map((name) => [name, name]),
    test: () => () => true,
  },
  min: byScore("From", (score, limit) => score >= limit),
  max: byScore("To", (score, limit) => score <= limit),
};

export const sortKey = (measure) => measure.toLowerCase().replace(" ", "-");

/** By the parameter `sort`, which has a `-` in front for the highest first. */
const ORDERS = new Map([
  ["scene", (s) => s.scene],
  ["evaluation", (s) => s.evaluation.name],
  ["session", (s) => s.session],
  ...MEASURES.map((measure) => [sortKey(measure), (s) => s.score(measure)]),
  ["rounds", (s) => s.rounds],
  ["incidents", (s) => Object.values(INCIDENTS).reduce((sum, { count }) => sum + count(s), 0)],
]);

export function chosenSessions(params) {
  const tests = Object.entries(FILTERS)
    .filter(([name]) => params.get(name))
    .map(([name, { test }]) => test(params.get(name), params));
  const found = SESSIONS.filter((session) => tests.every((test) => test(session)));
  const sort = params.get("sort") ?? "";
  const valueOf = ORDERS.get(sort.replace(/^-/, ""));
  if (!valueOf) return found;
  const direction = sort.startsWith("-") ? -1 : 1;
  const order = ([x], [y]) => {
    if (absent(x) || absent(y)) return absent(x) - absent(y); // No score is not a low score.
    return direction * (typeof x === "string" ? collator.compare(x, y) : x - y);
  };
  return found
    .map((s) => [valueOf(s), s])
    .sort(order)
    .map(([, s]) => s);
}

/** The list's filters and order, out of all that an address holds. */
function ofTheList(params) {
  return Object.fromEntries([...Object.keys(FILTERS), "sort"].map((key) => [key, params.get(key)]));
}

/** A session's address holds its list, which so outlasts a reload. */
export function sessionAddress(session, params) {
  return address(`session/${session.key}`, ofTheList(params));
}

/** The page of the list on which this place is. */
export function listAddress(params, place) {
  const page = Math.floor(place / PAGE_SIZE) + 1;
  return address("sessions", { ...ofTheList(params), page: page > 1 && page });
}

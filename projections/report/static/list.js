// The list of sessions: search, filters, order and pages.

import { AVERAGE, MEASURES, SESSIONS, SEVERAL } from "./data.js";
import { fill, h, joined } from "./dom.js";
import { counted, fixed, shortened, whole } from "./format.js";
import {
  chooser,
  field,
  heading,
  incidentsOf,
  named,
  note,
  numeric,
  statusBadge,
  stepper,
  table,
} from "./parts.js";
import { address, addressWith, go, here } from "./router.js";
import { excerpt, withHitsMarked, wordsOf } from "./search.js";
import { FILTERS, PAGE_SIZE, chosenSessions, sessionAddress, sortKey } from "./selection.js";

function sceneCell(session, params) {
  const { scene, setting, run } = session;
  const words = wordsOf(params.get("q"));
  const found = excerpt(session.passages, words);
  const facts = [shortened(scene, 100), setting.split && shortened(setting.split, 30)];
  const cell = h(
    "div",
    h("a", { href: sessionAddress(session, params) }, shortened(session.title, 160)),
    note(joined([...facts, `run\u00a0${run}`], " · ")),
    found && h("p.note.excerpt", { dir: "auto" }, found),
  );
  return withHitsMarked(cell, words);
}

/** A `key` is the value of `sort` that orders by the column. */
const listColumns = (params) =>
  [
    { key: "scene", label: "Scene", kind: "scene", cell: (s) => sceneCell(s, params) },
    SEVERAL && {
      key: "evaluation",
      label: "Evaluation",
      kind: "who",
      cell: (s) => named(s.evaluation),
    },
    { key: "session", ...numeric("No.", (s) => `${s.session}`) },
    ...MEASURES.map((measure) => ({
      key: sortKey(measure),
      label: measure,
      kind: measure === AVERAGE ? "number figure" : "number",
      cell: (s) => fixed(s.score(measure), measure === AVERAGE ? 2 : 1),
    })),
    { key: "rounds", ...numeric("Length", (s) => whole(s.rounds)) },
    {
      key: "incidents",
      label: "Incidents",
      kind: "incidents",
      cell: (s) =>
        joined(
          [
            statusBadge(s),
            joined(
              incidentsOf(s).map((text) => h("span.whole", text)),
              ", ",
            ),
          ],
          " ",
        ),
    },
  ].filter(Boolean);

function filterControl(name, { choices, unset = "Any", type, placeholder }) {
  const id = `filter-${name}`;
  const set = (value, options) => go(addressWith({ [name]: value, page: null }), options);
  if (choices) return chooser(id, [["", unset], ...choices()], "", set);
  // One entry in the history for a word, not one for each of its letters.
  const oninput = ({ target, isComposing }) =>
    isComposing || set(target.value, { replace: here().params.has(name) });
  return h("input", {
    id,
    type,
    placeholder,
    step: type === "number" && "any",
    autocomplete: "off",
    oninput,
    oncompositionend: oninput, // Chinese is searched once its characters are chosen.
  });
}

function sortable(column, sort) {
  const state = { [column.key]: "ascending", [`-${column.key}`]: "descending" }[sort];
  const href = addressWith({
    sort: state === "ascending" ? `-${column.key}` : column.key,
    page: null,
  });
  return { ...column, sort: state, head: h("a", { id: `sort-${column.key}`, href }, column.label) };
}

function listPage(sessions, params) {
  if (!sessions.length) return h("p.empty", "No session fits these filters.");
  const pages = Math.ceil(sessions.length / PAGE_SIZE);
  const page = Math.min(pages, Math.max(1, parseInt(params.get("page"), 10) || 1));
  const columns = listColumns(params).map((column) => sortable(column, params.get("sort")));
  const turn = (to) => to >= 1 && to <= pages && addressWith({ page: to > 1 && to });
  const pager = h(
    "nav.toolbar",
    { "aria-label": "Pages" },
    `Page ${page} of ${pages}`,
    stepper("page", turn(page - 1), turn(page + 1)),
  );
  const rows = sessions.slice((page - 1) * PAGE_SIZE, page * PAGE_SIZE);
  return [table("Sessions", columns, rows, "stacked.sessions"), pages > 1 && pager];
}

export function listView(params) {
  const controls = Object.entries(FILTERS).map(([name, filter]) => [
    name,
    filterControl(name, filter),
  ]);
  const [count, results] = [h("span", { role: "status" }), h("div.results")];
  const clear = h("a", { href: address("sessions") }, "Clear the filters");

  function update(params) {
    for (const [name, control] of controls) {
      const value = params.get(name) ?? "";
      if (control.value !== value) control.value = value;
    }
    const sessions = chosenSessions(params);
    count.textContent = `${whole(sessions.length)} of ${counted(SESSIONS.length, "session")}`;
    clear.hidden = !controls.some(([name]) => params.has(name));
    fill(results, listPage(sessions, params));
  }

  update(params);
  const fields = controls.map(([name, control]) => field(FILTERS[name].label, control));
  return {
    title: "Sessions",
    update,
    content: [
      heading("Sessions", [count, " ", clear]),
      h("div.filters", { role: "search" }, fields),
      results,
    ],
  };
}

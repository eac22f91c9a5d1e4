// Small pieces that several views share.

import { DATA, EVALUATIONS, INCIDENTS } from "./data.js";
import { absent, announce, h, joined } from "./dom.js";
import { counted, fixed, shortened, whole } from "./format.js";

export const badge = (text, kind = "plain") => h(`span.badge.${kind}`, text);
export const note = (...children) => h("p.note", children);
export const bullets = (items) =>
  items.length > 0 &&
  h(
    "ul.bullets",
    items.map((item) => h("li", item)),
  );
export const section = (title, ...children) =>
  h("section", h("h2", { tabindex: -1 }, title), children);

export function heading(title, ...beneath) {
  return h("header.heading", h("h1", title), h("p.byline", joined(beneath, " · ")));
}

/** An evaluation's short name, with its colour if it has one. */
export function named({ name, label, href, colour }, { link = false, text = label } = {}) {
  const attributes = { href: link && href, title: name, "--colour": colour };
  return h(`${link ? "a" : "span"}.named${colour ? ".keyed" : ""}`, attributes, h("bdi", text));
}

/** A command line for the store that this report is about. */
export const inStore = (line) => `${line} --db ${DATA.db}`;

/** The text with labels for long names. Where one name begins another, the longer wins. */
function withLabels(text) {
  const long = EVALUATIONS.filter(({ name, label }) => name !== label && text.includes(name));
  const [found] = long.sort((x, y) => y.name.length - x.name.length);
  if (!found) return text;
  const label = () => h("bdi", { title: found.name }, found.label);
  return text.split(found.name).map((piece, i) => [i > 0 && label(), withLabels(piece)]);
}

/** One of gca's messages. It puts code in backticks, and a command there may name an evaluation. */
export function prose(text) {
  const runnable = (code) => (/^gca \w+ /.test(code) ? inStore(code) : code);
  const pieces = text.split(/`([^`]+)`/);
  return pieces.map((piece, i) => (i % 2 ? h("code", runnable(piece)) : withLabels(piece)));
}

export function marks({ results }, except = []) {
  const holds = {
    "not valid": !results.valid,
    simulated: results.simulated,
    partial: results.partial,
    "stopped early": results.stopped_early,
  };
  return Object.keys(holds)
    .filter((mark) => holds[mark] && !except.includes(mark))
    .map((mark) => [" ", badge(mark, mark === "not valid" ? "bad" : "warn")]);
}

/** For a row of a table. If all are simulated, the banner says so, and no row repeats it. */
export function rowMarks(evaluation) {
  const all = EVALUATIONS.every(({ results }) => results.simulated);
  return marks(evaluation, all ? ["simulated"] : []);
}

export function statusBadge({ status }) {
  if (status === "complete") return null;
  return badge(status, ["failed", "damaged"].includes(status) ? "bad" : "warn");
}

export function sceneFacts({ setting, scene }) {
  return [h("cite", setting.book), scene, setting.split && `split ${setting.split}`];
}

/** BLEU and ROUGE-L of one session, or their means over several. */
export function overlap({ bleu, rouge_l: rouge }, sessions) {
  const measured = sessions.filter((s) => !absent(s.bleu));
  const chinese = measured.filter((s) => s.evaluation.chineseScenes.includes(s.scene)).length;
  const some = `in the Chinese sessions (${whole(chinese)} of ${whole(measured.length)})`;
  const unit = `, by character ${chinese < measured.length ? some : "for Chinese"}`;
  return `BLEU ${fixed(bleu)}, ROUGE-L ${fixed(rouge)}${chinese ? unit : ""}`;
}

export function trouble(session) {
  const status = statusBadge(session);
  return status && h("p.trouble", status, " ", session.reason);
}

/** In the place of rows that a session lacks. A damaged one may well have had them. */
export function missing({ status }, what, otherwise) {
  const damaged = `The log of this session is damaged, so its ${what} cannot be shown.`;
  return h("p.empty", status === "damaged" ? damaged : otherwise);
}

export function incidentsOf(session) {
  return Object.values(INCIDENTS).flatMap(({ noun, count }) =>
    count(session) ? [counted(count(session), noun)] : [],
  );
}

/** Pairs of a term and its value. A pair without a value is left out. */
export function facts(pairs) {
  const given = pairs.filter(([, value]) => !absent(value));
  return h(
    "dl.facts",
    given.map(([term, value]) => [h("dt", term), h("dd", value)]),
  );
}

/**
 * A column is `{label, cell(row), kind, head, sort}`. `kind` is a class for its cells, and `head`
 * stands in for the label. The first column heads its row. On a narrow screen, a table of the
 * kind `stacked` sets each row as a block, and any other scrolls sideways.
 */
export function table(label, columns, rows, kind = "plain") {
  const present = columns.filter(Boolean);
  const head = present.map(({ label, kind, head, sort }) =>
    h("th", { scope: "col", class: kind, "aria-sort": sort }, head ?? label),
  );
  const cells = (row) =>
    present.map(({ label, kind, cell }, i) =>
      h(i ? "td" : "th", { scope: !i && "row", class: kind, "data-label": label }, [cell(row)]),
    );
  const body = h(
    "tbody",
    rows.map((row) => h("tr", cells(row))),
  );
  return h(
    "div.scroll",
    h(`table.${kind}`, { "aria-label": label }, h("thead", h("tr", head)), body),
  );
}

export const numeric = (label, cell) => ({ label, cell, kind: "number" });

export function field(label, control) {
  return h("div.field", h("label", { for: control.id }, label), control);
}

/** `options` are pairs of a value and its text. */
export function chooser(id, options, chosen, choose) {
  const select = h(
    "select",
    { id, onchange: () => choose(select.value) },
    options.map(([value, text]) => h("option", { value }, shortened(text, 110))),
  );
  select.value = chosen;
  return select;
}

/** A command line that is copied when pressed. */
export function command(text) {
  const button = h("button.command", { type: "button", title: "Copy", onclick: copy }, text);
  async function copy() {
    getSelection().selectAllChildren(button);
    try {
      await navigator.clipboard.writeText(text);
      announce("Copied.");
      button.classList.add("copied");
      button.addEventListener("blur", () => button.classList.remove("copied"), { once: true });
    } catch {
      announce("Selected. This browser does not let the page copy it.");
    }
  }
  return button;
}

/** Links to the items before and after. The keys K and J follow them. */
export function stepper(noun, before, after) {
  const step = (rel, text, href) =>
    h(href ? "a.button" : "span.button", { rel: href && rel, href }, text);
  return h(
    "span.stepper",
    step("prev", `← Previous ${noun}`, before),
    step("next", `Next ${noun} →`, after),
  );
}

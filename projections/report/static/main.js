// Starting the page: which view each address shows, the menu and the keys.

import { comparisonView } from "./comparison.js";
import {
  DATA,
  EVALUATIONS,
  FEW,
  SESSION_BY_KEY,
  SEVERAL,
  TAKES,
  evaluationWithId,
} from "./data.js";
import { fill, h } from "./dom.js";
import { evaluationView } from "./evaluation.js";
import { listView } from "./list.js";
import { heading, named } from "./parts.js";
import { address, here, route } from "./router.js";
import { sessionView } from "./session.js";
import { takesView } from "./takes.js";
import { followTheme } from "./theme.js";
import { whyView } from "./why.js";

const KEYS = { "/": "#filter-q", j: "a[rel=next]", k: "a[rel=prev]" };

function viewAt(path, params) {
  const [kind, id] = path.split("/");
  const session = SESSION_BY_KEY.get(path.slice("session/".length));
  if (path === "") return SEVERAL ? comparisonView(params) : evaluationView(EVALUATIONS[0], params);
  if (kind === "evaluation" && evaluationWithId(id))
    return evaluationView(evaluationWithId(id), params);
  if (path === "why" && DATA.explanations.length) return whyView(params);
  if (path === "sessions") return listView(params);
  if (kind === "session" && session) return sessionView(session, params);
  if (path === "takes" && TAKES.size) return takesView(params);
  return {
    title: "Not in this report",
    content: heading("Not in this report", h("a", { href: address("") }, "Go to the overview")),
  };
}

function showMenu() {
  const { path } = here();
  const item = (text, href, current) => h("a", { href, "aria-current": current && "page" }, text);
  // The comparison links to every evaluation, so a long menu of them is not needed.
  const own = SEVERAL && FEW ? EVALUATIONS : [];
  fill(
    document.querySelector(".masthead nav"),
    item(
      SEVERAL ? "Comparison" : "Overview",
      address(""),
      !path || (!own.length && path.startsWith("evaluation/")),
    ),
    DATA.explanations.length > 0 && item("Why", address("why"), path === "why"),
    item("Sessions", address("sessions"), path.startsWith("session")),
    TAKES.size > 0 && item("Side by side", address("takes"), path === "takes"),
    own.map((e) => item(named(e), e.href, path === `evaluation/${e.id}`)),
  );
}

function onKey(event) {
  const typing = event.target.matches("[type=search]");
  if (typing || event.ctrlKey || event.metaKey || event.altKey || !KEYS[event.key]) return;
  event.preventDefault(); // A menu that has the focus would take the letter as a choice.
  const target = document.querySelector(KEYS[event.key]);
  if (target?.href) target.click();
  else target?.focus();
}

function show() {
  route(viewAt);
  showMenu();
}

document
  .getElementById("skip")
  .addEventListener("click", () => document.querySelector("main").focus());
addEventListener("keydown", onKey);
addEventListener("hashchange", show);
followTheme();
show();

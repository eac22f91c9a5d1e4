// One session's page.

import { critiqueSection, scoreStrip } from "./critique.js";
import { TAKES } from "./data.js";
import { absent, h, joined } from "./dom.js";
import { counted, whole } from "./format.js";
import {
  heading,
  incidentsOf,
  marks,
  named,
  note,
  overlap,
  sceneFacts,
  section,
  stepper,
  trouble,
} from "./parts.js";
import { bookDialogue, pointOut, stageSetting, transcript } from "./play.js";
import { withHitsMarked, wordsOf } from "./search.js";
import { chosenSessions, listAddress, sessionAddress } from "./selection.js";
import { takesAddress } from "./takes.js";
import { timelineSection } from "./timeline.js";

/** A button, because a link to a place in the page would replace the view's address. */
function jumpTo(text, target) {
  const onclick = () => {
    target.querySelector("h2").focus({ preventScroll: true });
    target.scrollIntoView();
  };
  return h("button.button", { type: "button", onclick }, text);
}

/** Its place in the list that `params` choose, or in the whole list if they leave it out. */
function listToolbar(session, params) {
  const sessions = chosenSessions(params);
  const place = sessions.indexOf(session);
  if (place < 0) return listToolbar(session, new URLSearchParams());
  const step = (by) => sessions[place + by] && sessionAddress(sessions[place + by], params);
  return h(
    "nav.toolbar",
    { "aria-label": "Sessions" },
    h(
      "span",
      h("a", { href: listAddress(params, place) }, "Sessions"),
      ` · ${whole(place + 1)} of ${whole(sessions.length)}`,
    ),
    stepper("session", step(-1), step(1)),
  );
}

export function sessionView(session, params) {
  const { evaluation, setting } = session;
  const words = wordsOf(params.get("q"));
  const book = section("The book", bookDialogue(setting));
  const [critique, timeline] = [critiqueSection(session), timelineSection(session)];
  const played = withHitsMarked(transcript(session), words);
  for (const flaws of critique.querySelectorAll(".flaws")) withHitsMarked(flaws, words);
  const details = [
    counted(session.lineCount("total"), "line"),
    !absent(session.bleu) && overlap(session, [session]),
    ...incidentsOf(session),
  ];
  return {
    title: `${session.title} · ${evaluation.label}`,
    start: pointOut(played, params),
    content: [
      listToolbar(session, params),
      heading(
        session.title,
        [named(evaluation, { link: true }), marks(evaluation)],
        `session ${session.session}, run ${session.run}`,
        ...sceneFacts(session),
      ),
      trouble(session),
      scoreStrip(session),
      h(
        "div.toolbar",
        note(joined(details, " · ")),
        h(
          "span.stepper",
          jumpTo("Book", book),
          jumpTo("Flaws", critique),
          jumpTo("Calls", timeline),
          TAKES.get(session.scene)?.includes(session) &&
            h("a.button", { href: takesAddress(session) }, "Beside another take"),
        ),
      ),
      stageSetting(setting),
      h("div.columns", section("As played", played), book),
      critique,
      timeline,
    ],
  };
}

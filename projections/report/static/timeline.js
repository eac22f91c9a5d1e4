// A session's calls in the order they were sent.

import { absent, h, joined } from "./dom.js";
import {
  NOTHING,
  ROLE_NAMES,
  counted,
  dollars,
  duration,
  shortened,
  spent,
  whole,
} from "./format.js";
import { badge, command, inStore, missing, note, numeric, section, table } from "./parts.js";
import { fallbackText } from "./play.js";

/** The line whose next speaker each call settled: the last of a run of next-speaker calls does. */
function choicesSettled(session) {
  const [calls, lines] = [session.rows("calls"), session.rows("lines")];
  const last = calls.filter((call, i) => call.role === "nsp" && calls[i + 1]?.role !== "nsp");
  const given = session.evaluation.results.design.continue_from;
  return new Map(last.map((call, i) => [call, lines[given + i]]));
}

function callOutcome(call, settled) {
  const details = [
    call.detail,
    !absent(call.wait) && `Tried again after ${duration(call.wait)}.`,
    settled?.next_reason === "fallback" && fallbackText(settled),
  ];
  return [
    call.outcome === "reply" ? "reply" : badge(call.outcome, "warn"),
    settled?.next_reason === "fallback" && [" ", badge("fallback")],
    details.map((text) => text && note(text)),
  ];
}

function callSubject({ role, about, attempt, repair, temperature }) {
  const again = [
    repair && "repair",
    attempt > 1 && `attempt ${attempt}`,
    temperature > 0 && `temperature ${temperature}`,
  ];
  return [
    ROLE_NAMES[role],
    ["actor", "judge"].includes(role) && h("span.soft", " ", h("bdi", shortened(about, 60))),
    again.some(Boolean) && note(joined(again, ", ")),
  ];
}

export function timelineSection(session) {
  const calls = session.rows("calls");
  if (!calls.length) {
    const imported = session.evaluation.results.kind === "import";
    const reason = imported
      ? "Imported results have no record of their calls."
      : "No call was made.";
    return section("Calls", missing(session, "calls", reason));
  }
  const start = calls.reduce((first, call) => Math.min(first, call.sent_at), Infinity);
  const length = calls.reduce(
    (last, c) => Math.max(last, c.sent_at - start + c.seconds + c.wait),
    0,
  );
  const share = (seconds) => `${(100 * seconds) / (length || 1)}%`;
  const bar = (call) =>
    h(
      "div.track",
      { "aria-hidden": "true", "--at": share(call.sent_at - start), "--took": share(call.seconds) },
      h(call.outcome === "reply" ? "i.took" : "i.took.failed"),
      call.wait > 0 && h("i.waited", { "--waited": share(call.wait) }),
    );
  const settled = choicesSettled(session);
  const show = `gca show ${session.evaluation.id} ${session.session}`;
  const tokens = (call) =>
    absent(call.input_tokens)
      ? NOTHING
      : `${whole(call.input_tokens)} → ${whole(call.output_tokens)}`;
  // If the cost of the session is known, a call without one was not charged.
  const cost = (call) =>
    absent(call.cost) && !absent(session.cost.usd) ? NOTHING : dollars(call.cost);
  const columns = [
    { label: "Call", kind: "subject", cell: callSubject },
    { label: "Outcome", kind: "outcome", cell: (call) => callOutcome(call, settled.get(call)) },
    { kind: "plot", head: "Timeline", cell: bar },
    numeric("Sent at", (call) => duration(call.sent_at - start)),
    numeric("Took", (call) => duration(call.seconds)),
    numeric("Tokens", tokens),
    numeric("Cost", cost),
    {
      kind: "request",
      head: "Print the exact request",
      cell: (call) => command(inStore(`${show} --request ${call.event}`)),
    },
  ];
  return section(
    "Calls",
    note(
      `${counted(calls.length, "call")} over ${duration(length)}. Cost: ${spent(session.cost)}. `,
      "Press a command to copy it. Write ",
      h("code", "--response"),
      " in the place of ",
      h("code", "--request"),
      " to print what came back.",
    ),
    table("Calls", columns, calls, "stacked.calls"),
  );
}

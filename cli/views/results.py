"""`gca results` and `gca list`."""

import shlex
from collections.abc import Sequence

from gca.api import Results, Summary
from gca.cli.terminal import dollars, facts, interval, number, plain, say, table, title
from gca.engine.secrets import REDACTED
from gca.projections.results import model_label
from gca.projections.spending import Spending

_FAILURES_SHOWN = 5
_SPARKS = " ▁▂▃▄▅▆▇█"


def histogram(counts: dict[int, int]) -> str:
    """From the least value to the greatest, in 40 bars at most."""
    if not counts:
        return "-"
    low, high = min(counts), max(counts)
    bars = [0] * min(40, high - low + 1)
    for value, count in counts.items():
        bars[(value - low) * len(bars) // (high - low + 1)] += count
    return f"{low} {''.join(_SPARKS[-(-8 * bar // max(bars))] for bar in bars)} {high}"


def _sessions(found: Summary) -> str:
    return ", ".join(f"{count} {status}" for status, count in found.sessions if count) or "none"


def _spent(spending: Spending) -> str:
    if spending.usd is None and spending.known_usd:
        return f"{dollars(spending.known_usd)} and {spending.unknown_calls} calls of unknown cost"
    return dollars(spending.usd)


def print_results(found: Results) -> None:
    design, counters = found.design, found.gca
    title(found.name, simulated=found.simulated, partial=found.partial, after=f" ({found.id})")
    scenes = f"{found.scenes} scene{'s' * (found.scenes != 1)}"
    material = f"{scenes} ({design.scenes_name}), prompts {design.prompts_name}"
    facts(
        [
            ("Protocol", f"{found.protocol}, {material}"),
            *(
                (role.upper() if role == "nsp" else role.title(), model_label(model))
                for role, model in design.models.items()
            ),
            ("Sessions", _sessions(found)),
        ]
    )
    if found.sessions.complete:
        say()
        _print_scores(found)
    elif found.sessions.unjudged:
        say(f"Not judged. To score it: gca rejudge {found.id} --judge MODEL")
    say()
    lines, rounds = counters.lines, counters.rounds
    rates = (
        f"{number(counters.nsp_fallback_rate, '.1%')} of speakers drawn by fallback, "
        f"{number(counters.early_end_rate, '.1%')} of sessions ended early"
    )
    by_role = ", ".join(f"{role} {_spent(cost)}" for role, cost in found.cost.roles.items())
    cost = f"{_spent(found.cost)} for {found.cost.calls:,} call{'s' * (found.cost.calls != 1)}"
    overlap = f"BLEU {number(found.bleu)}, ROUGE-L {number(found.rouge_l)}"
    if found.limits and found.limits.budget is not None:
        cost += f", under a budget of {dollars(found.limits.budget)}"
    played = rounds.mean is not None
    facts(
        [
            (
                "Overlap",
                None if found.bleu is None else overlap,
            ),
            (
                "Lines",
                ", ".join(f"{count:,} {kind}" for kind, count in lines),
            ),
            (
                "R",
                f"mean {number(rounds.mean)}, from {histogram(rounds.counts)}" if played else None,
            ),
            ("Turns", rates if played else None),
            (
                "Cost",
                cost + (f" ({by_role})" if found.cost.known_usd else "")
                if found.cost.calls
                else None,
            ),
            ("Digest", found.digest),
            *(("Note", note) for note in found.notes),
            *(
                (
                    "Failed",
                    plain(f"session {failure.session} ({failure.scene}): {failure.reason}", "red"),
                )
                for failure in found.failures[:_FAILURES_SHOWN]
            ),
            (
                "Failed",
                "and more, which --json lists" if found.failures[_FAILURES_SHOWN:] else None,
            ),
            ("Stopped", plain(found.stopped, "yellow") if found.stopped else None),
            ("Ranking", "eligible" if found.ranking.eligible else "not eligible:"),
            *(("", f"- {reason}") for reason in found.ranking.reasons),
        ]
    )


def _print_scores(found: Results) -> None:
    groups = {name: rule for name, rule in found.rules.items() if name != "upperClipped"}
    if len(found.gca.splits) > 1:
        groups |= dict(list(found.gca.splits.items())[:4])
    runs = found.gca.runs
    several = len(runs.means) > 1
    table(
        ["", "Score", "95% interval", "upperClipped", *groups, *["SD of runs"] * several],
        [
            [
                measure,
                plain(number(score), "bold"),
                interval(found.ci95[measure]),
                number(found.upper_clipped[measure]),
                *(number(group.scores[measure]) for group in groups.values()),
                *[number(runs.sd[measure])] * several,
            ]
            for measure, score in found.scores.items()
        ],
    )
    if several:
        averages = [number(run.scores["Average"]) for run in runs.means.values()]
        say("Average of each run: ", ", ".join(averages[:10]), ", ..." * (len(averages) > 10))
    for name, rule in found.rules.items():
        if rule.sessions != found.sessions.complete:
            say(f"{name} covers only {rule.sessions} sessions. Rescore to cover the rest.")


def print_how_to_resume(found: Results, db: str | None, config: str | None) -> None:
    words = ["gca", "resume", found.id, *(["--db", db] if db else [])]
    limits = found.limits
    in_url = any(REDACTED in model.url for model in found.design.models.values())
    # A resume remembers all but secrets. A file that is read again must not change the budget.
    if limits and config and (in_url or any(a.headers for a in limits.access.values())):
        words += ["--config", config]
        words += [] if limits.budget is None else ["--budget", f"{limits.budget:g}"]
    if found.stopped:
        say(found.stopped, style="yellow", stderr=True)
    left = f"Unfinished sessions: {found.sessions.unfinished} of {found.sessions.total}. "
    say(left, "To go on: ", plain(shlex.join(words), "bold"), stderr=True)
    if not found.gca.lines.total:
        say("If the model, URL or a request field was wrong, run anew instead.", stderr=True)


def print_list(summaries: Sequence[Summary]) -> None:
    table(
        ["Id", "Name", "Created (UTC)", "Sessions", "Average", "Marks"],
        [
            [
                found.id,
                found.name,
                f"{found.created:%Y-%m-%d %H:%M}",
                f"{found.sessions.total - found.sessions.unfinished}/{found.sessions.total}",
                number(found.scores["Average"]),
                ", ".join(
                    ["simulated"] * found.simulated
                    + ["partial"] * found.partial
                    + ["unofficial"] * found.protocol.endswith("unofficial")
                    + [found.kind] * (found.kind != "run")
                ),
            ]
            for found in summaries
        ],
        left=(0, 1, 2, 5),
    )
